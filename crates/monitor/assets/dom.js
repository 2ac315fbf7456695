// Builds elements. A string is always text, so nothing that a user wrote can become markup.

const SHAPES = new Set(["svg", "path"]);

function h(description, attributes, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const { kind, ...others } = attributes ?? {};
  if (kind) classes.push(kind);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(others)) {
    if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// Changes only what differs, so that scrolling, selections and tooltips outlive a refresh.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType === Node.TEXT_NODE) {
    return old.replaceWith(fresh);
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [ours, theirs] = [[...old.childNodes], [...fresh.childNodes]];
  theirs.forEach((child, place) => (ours[place] ? patch(ours[place], child) : old.append(child)));
  ours.slice(theirs.length).forEach((child) => child.remove());
}
