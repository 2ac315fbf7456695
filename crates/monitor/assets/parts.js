// Figures in words, and the parts that pages are made of.

const count = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const brief = (number) => String(Number(number.toPrecision(3)));
const percent = (part, whole) => `${whole ? Math.min(100, (100 * part) / whole) : 0}%`;
const orDash = (format) => (number) => (number ? format(number) : h("span.faint", null, "–"));

function bytes(number) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(number, 1) * 1.024) / 10));
  return `${brief(number / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function time(micros) {
  const seconds = Math.floor(micros / 1e6);
  if (micros < 1000) return `${Math.round(micros)} µs`;
  if (seconds < 1) return `${brief(micros / 1000)} ms`;
  if (seconds < 60) return `${brief(micros / 1e6)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

const clock = (app, micros) => new Date(app.started_unix_ms + micros / 1000).toLocaleTimeString("en-GB");
const duration = (app, { started, ended }) => (started === null ? 0 : (ended ?? app.now) - started);

const AMOUNTS = [
  ["Records", "records", count],
  ["Shuffle read", "read_bytes", bytes],
  ["Written", "written_bytes", bytes],
  ["Spilled", "spilled_bytes", bytes],
];

// `map at /long/path/etl.py:7`, as the operator and `etl.py:7`.
function call(name) {
  const [, operator, place] = name.match(/^(\S+) at (?:.*\/)?(.*)$/s) ?? [name, name, ""];
  return h("span.call", { title: name }, h("b", null, operator), " ", h("code", null, place));
}

// What was still running where a log was cut off is running no longer.
const stateOf = (app, { state }) => (state === "running" && app.state === "cut_off" ? "unfinished" : state);
const badge = (state) => h("span.badge", { kind: state }, state.replace("_", " "));
const link = (page, id, ...children) => h("a", { href: `#/${page}/${id}` }, children);
const empty = (words) => h("p.empty", null, words);
const section = (title, ...children) => h("section", null, h("h2", null, title), children);

function meter(...parts) {
  return h("span.meter", null, parts.map(([kind, width]) => h("i", { kind, style: `width:${width}` })));
}

function progress({ tasks, done, running, failed }) {
  if (!tasks) return h("span.faint", null, "–");
  return h("span.progress", null,
    meter(["done", percent(done, tasks)], ["running", percent(running, tasks)]),
    h("span", null, `${count(done)} / ${count(tasks)}`),
    failed > 0 && h("span.bad", null, `${count(failed)} failed`));
}

// A column is a heading, a function from a row to its cell, and perhaps a class.
function table(rows, columns, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { kind }, cell(row)));
  return h("div.card.scrolls", null, h("table", null,
    h("thead", null, h("tr", null, columns.map(([title, , kind]) => h("th", { kind }, title)))),
    h("tbody", null, rows.map((row) => h("tr", null, cells(row))))));
}

const amountColumns = (pick) =>
  AMOUNTS.map(([title, name, format]) => [title, (row) => orDash(format)(pick(row)[name]), "number"]);

function figures(...pairs) {
  const figure = ([title, value]) => h("div", null, h("dt", null, title), h("dd", null, value));
  return h("dl.figures.card", null, pairs.map(figure));
}

const amountFigures = (tally) => AMOUNTS.map(([title, name, format]) => [title, orDash(format)(tally[name])]);

function finding({ title, detail, remedy, stage, stages }) {
  return h("article.finding.card", null,
    link("stages", stage, `Stage ${stage}`, stages > 1 && `, and ${count(stages - 1)} before it`),
    h("h3", null, title),
    h("p", null, detail),
    h("p", null, h("b", null, "Try: "), remedy));
}

function failure(text) {
  const [first, ...rest] = text.split("\n");
  return h("div.failure.card", null, h("h3", null, first), rest.length > 0 && h("pre", null, rest.join("\n")));
}

function cancelButton(app, job) {
  const canCancel = job.state === "running" && app.state === "running";
  return canCancel && h("button", { "data-cancel": job.id, "aria-label": `Cancel job ${job.id}` }, "Cancel");
}
