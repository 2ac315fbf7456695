// Asks for the answers of the page that the address names, and keeps it fresh.

const REFRESH_MILLISECONDS = 500;
const SAVED = JSON.parse(document.getElementById("answers").textContent);
const API = `${location.pathname.replace(/\/$/, "")}/api/`;
let latestVisit = 0;

async function ask(path) {
  if (SAVED) return SAVED[path];
  const response = await fetch(API + path);
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function frame(app, tab, content) {
  const spark = h("svg", { viewBox: "0 0 24 24" }, h("path", { d: "M12 1l2.6 8.4L23 12l-8.4 2.6L12 23l-2.6-8.4L1 12l8.4-2.6z" }));
  const entry = (name) => h("a", { href: `#/${name}`, "aria-current": name === tab ? "page" : null },
    name, name === "findings" && app.findings > 0 && h("span.pip", null, app.findings));
  return h("div", { id: "app" },
    h("header.top", null, h("div", null,
      h("a.brand", { href: "#/jobs" }, spark, "firesteel"),
      h("nav", null, Object.keys(TABS).map(entry)),
      h("span.application", null, h("b", null, app.name), h("span.faint", null, time(app.now)), badge(app.state)))),
    h("main", null, content));
}

async function show() {
  const visit = ++latestVisit;
  const [, name, id] = location.hash.split("/");
  const tab = Object.hasOwn(TABS, name) ? name : "jobs";
  const [listPaths, listPage, itemPage] = TABS[tab];
  const [paths, page] = id && itemPage ? [[`${tab}/${Number(id)}`], itemPage] : [listPaths, listPage];
  const answers = await Promise.all(["application", ...paths].map(ask)).catch(() => null);
  if (visit !== latestVisit) return;
  document.body.classList.toggle("gone", !answers);
  if (answers) {
    const [app, first] = answers;
    const content = first === undefined ? empty("It is not known, or no longer remembered.") : page(...answers);
    patch(document.getElementById("app"), frame(app, tab, content));
    document.title = `${app.name} · firesteel`;
  }
  if (!SAVED && answers?.[0].state === "running") {
    setTimeout(() => visit === latestVisit && show(), REFRESH_MILLISECONDS);
  }
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
addEventListener("click", ({ target }) => {
  const job = target.closest("[data-cancel]")?.dataset.cancel;
  if (job && confirm(`Cancel job ${job}?`)) {
    fetch(`${API}jobs/${job}/cancel`, { method: "POST" }).finally(show);
  }
});
show();
