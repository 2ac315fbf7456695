// The graph of a job's stages, the timeline of its tasks, and the histogram of their times.

const CARD = { width: 236, head: 40, row: 24, foot: 14, across: 72, down: 18, rows: 9 };
const HUES = [255, 175, 305, 220, 280, 145];
const hue = (stage) => `--hue:${HUES[stage % HUES.length]}`;

function operatorRows(operators, most) {
  const row = ({ name, caching }) => h("li", null, call(name),
    caching !== "never" && h("span.tag", { kind: caching }, caching === "reads" ? "cached" : "caches"));
  if (operators.length <= most) return operators.map(row);
  const [first, last] = [operators.slice(0, 3), operators.slice(4 - most)];
  return [...first.map(row), h("li.faint", null, `${operators.length - most + 1} more`), ...last.map(row)];
}

// Each stage stands as far to the right as its children allow, level with them where there is room.
function layOut(stages) {
  const places = new Map(stages.map((stage) => [stage.id, { stage, children: [] }]));
  for (const place of places.values()) {
    place.stage.parents.forEach((parent) => places.get(parent).children.push(place));
    place.height = CARD.head + CARD.foot + CARD.row * Math.min(place.stage.operators.length, CARD.rows);
  }
  const depth = (place) => {
    if (place.depth === undefined) {
      place.depth = 0;
      place.depth = Math.max(-1, ...place.children.map(depth)) + 1;
    }
    return place.depth;
  };
  const all = [...places.values()].sort((a, b) => depth(a) - depth(b) || a.stage.id - b.stage.id);
  const [deepest, floors] = [Math.max(...all.map(depth)), []];
  for (const place of all) {
    place.x = (deepest - place.depth) * (CARD.width + CARD.across);
    place.y = Math.max(floors[place.depth] ?? 0, place.children[0]?.y ?? 0);
    floors[place.depth] = place.y + place.height + CARD.down;
  }
  return all;
}

function graph(app, stages) {
  const places = layOut(stages);
  const width = Math.max(...places.map(({ x }) => x)) + CARD.width;
  const height = Math.max(...places.map(({ y, height }) => y + height));
  const edge = (from, to) => {
    const [x1, y1] = [from.x + CARD.width, from.y + from.height - CARD.foot - CARD.row / 2];
    const [x2, y2, bend] = [to.x - 12, to.y + CARD.head + CARD.row / 2, CARD.across / 2];
    const curve = `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}h10`;
    return h("path", { kind: from.stage.state, d: `${curve}m-5 -4l5 4l-5 4` });
  };
  const card = ({ stage, x, y, height }) => h("a.stage", {
    kind: stage.state,
    href: `#/stages/${stage.id}`,
    style: `${hue(stage.id)};left:${x}px;top:${y}px;width:${CARD.width}px;height:${height}px`,
  },
    h("header", null, h("b", null, h("i.swatch"), `Stage ${stage.id}`), badge(stateOf(app, stage))),
    h("ol", null, operatorRows(stage.operators, CARD.rows)),
    meter(["done", percent(stage.tally.done, stage.tally.tasks)]));
  return h("div.card.scrolls.canvas", null, h("div.graph", { style: `width:${width}px;height:${height}px` },
    h("svg", { width, height }, places.map((from) => from.children.map((to) => edge(from, to)))),
    places.map(card)));
}

function axis(span) {
  const unit = 10 ** Math.floor(Math.log10(span / 4));
  const step = [1, 2, 5, 10].map((times) => times * unit).find((step) => span / step <= 8);
  const marks = Array.from({ length: Math.ceil((0.96 * span) / step) }, (_, place) => place * step);
  return h("div.axis", null, marks.map((at) => h("span", { style: `left:${percent(at, span)}` }, at ? time(at) : "0")));
}

function timeline({ started, ended, lanes, is_partial }) {
  if (!lanes.length) return empty(is_partial ? "Its tasks are no longer remembered." : "No task has run.");
  const span = Math.max(ended - started, 10);
  const bar = ({ stage, partition, attempt, outcome, count: tasks, ...own }) => {
    const what = tasks > 1 ? counted(tasks, "task") : `partition ${partition}, attempt ${attempt + 1}`;
    return h("a.bar", {
      kind: attempt > 0 ? `${outcome} retry` : outcome,
      href: `#/stages/${stage}`,
      tabindex: -1,
      title: `Stage ${stage}, ${what}: ${outcome}, ${time(own.ended - own.started)}`,
      style: `${hue(stage)};left:${percent(own.started - started, span)};width:${percent(own.ended - own.started, span)}`,
    });
  };
  const executors = [...Map.groupBy(lanes, (lane) => lane.executor)].map(([id, own]) => h("div.executor", null,
    h("div.name", null, h("b", null, `Executor ${id}`), h("span.faint", null, own[0].host)),
    h("div.lanes", null, own.map((lane) => h("div.lane", null, lane.bars.map(bar))))));
  const key = ["succeeded", "running", "retry", "failed", "killed"].map((kind) =>
    h("span", null, h("i.bar", { kind, style: hue(0) }), kind));
  return h("div.card.timeline", { kind: lanes.length > 16 && "dense" }, executors, axis(span),
    h("div.key", null, is_partial && h("span", null, "Only some of the tasks are shown."), key));
}

function histogram({ histogram: bins, quartiles }) {
  const [tallest, longest] = [Math.max(...bins), quartiles[4].micros];
  const column = (tasks, place) => h("i", {
    kind: tasks > 0 && "some",
    style: `height:${percent(tasks, tallest)}`,
    title: `${counted(tasks, "task")} of up to ${time((longest * (place + 1)) / bins.length)}`,
  });
  return h("div.card.histogram", null, h("div.bins", null, bins.map(column)), axis(Math.max(longest, 10)));
}
