// Each page names the answers that it needs, and draws them.

const heading = (...children) => h("div.heading", null, children);

function stageTable(app, stages) {
  return table(stages, [
    ["Stage", (stage) => link("stages", stage.id, stage.id), "id"],
    ["Ends in", (stage) => link("stages", stage.id, call(stage.name))],
    ["State", (stage) => badge(stateOf(app, stage))],
    ["Tasks", (stage) => progress(stage.tally)],
    ["Time", (stage) => orDash(time)(duration(app, stage)), "number"],
    ...amountColumns((stage) => stage.tally),
  ], "No stage has run yet.");
}

function jobsPage(app, jobs, findings) {
  const ended = (state) => app.ended_jobs[state] ?? 0;
  const name = (job) => [
    link("jobs", job.id, call(job.name)),
    (job.description || job.group) && h("div.aside", null, job.description || job.group),
    job.state === "failed" && h("div.aside.bad", null, job.error.split("\n")[0]),
  ];
  return [
    figures(
      ["Running", count(jobs.filter((job) => stateOf(app, job) === "running").length)],
      ["Succeeded", count(ended("succeeded"))],
      ["Failed", h("span", { kind: ended("failed") > 0 && "bad" }, count(ended("failed")))],
      ["Tasks", count(app.tally.succeeded)],
      ["Records", count(app.tally.records)],
      ["Busy slots", `${app.state === "running" ? app.tally.running : 0} of ${app.slots}`]),
    findings.length > 0 && h("a.notice", { href: "#/findings" },
      h("b", null, `${counted(findings.length, "finding")}: `), [...new Set(findings.map(({ title }) => title))].join(" · ")),
    section("Jobs", table(jobs, [
      ["Job", (job) => link("jobs", job.id, job.id), "id"],
      ["Action", name],
      ["State", (job) => badge(stateOf(app, job))],
      ["Tasks", (job) => progress(job.tally)],
      ["Stages", (job) => job.stage_count, "number"],
      ["Started", (job) => clock(app, job.started), "number"],
      ["Time", (job) => time(duration(app, job)), "number"],
      ["", (job) => cancelButton(app, job), "number"],
    ], "No job has run yet. The first action starts one.")),
  ];
}

function jobPage(app, job) {
  const hidden = job.stage_count - job.stages.length;
  return [
    heading(h("h1", null, `Job ${job.id}`), call(job.name), badge(stateOf(app, job)),
      h("span.faint", null, job.description || job.group), cancelButton(app, job)),
    job.state === "failed" && failure(job.error),
    figures(["Time", time(duration(app, job))], ["Tasks", `${count(job.tally.done)} / ${count(job.tally.tasks)}`],
      ...amountFigures(job.tally)),
    job.findings.map(finding),
    job.stages.length > 0 && [
      section(hidden > 0 ? `The last ${job.stages.length} stages` : "Stages", graph(app, job.stages)),
      section("Timeline", timeline(job.timeline)),
      section("Stages in figures", stageTable(app, job.stages)),
    ],
  ];
}

function spreadTable({ quartiles }) {
  const titles = ["Least", "25%", "Median", "75%", "Most"];
  return table([["Time", "micros", time], ...AMOUNTS], [
    ["For each task", ([title]) => title],
    ...titles.map((title, place) => [title, ([, name, format]) => orDash(format)(quartiles[place][name]), "number"]),
  ]);
}

function functionTable(functions) {
  const share = ({ native, interpreted }) => native / (native + interpreted || 1);
  const words = (own) => (share(own) === 0 ? "CPython" : `${brief(Math.floor(share(own) * 1000) / 10)}% native`);
  return table(functions, [
    ["Function of", (own) => call(own.name)],
    ["Runs in", (own) => h("span.progress", null, meter(["done", percent(share(own), 1)]), words(own))],
    ["In CPython, since it", (own) => (own.interpreted > 0 && own.reason) || h("span.faint", null, "–"), "wraps"],
  ]);
}

function stagePage(app, stage) {
  const attempt = ({ partition, attempt, executor }) => `Partition ${partition}, attempt ${attempt + 1}, on executor ${executor}`;
  return [
    heading(h("h1", null, `Stage ${stage.id}`), call(stage.name), badge(stateOf(app, stage)),
      link("jobs", stage.job, `Job ${stage.job}`), stage.attempt > 0 && h("span.faint", null, `attempt ${stage.attempt + 1}`)),
    figures(["Time", orDash(time)(duration(app, stage))], ["Tasks", `${count(stage.tally.done)} / ${count(stage.tally.tasks)}`],
      ...amountFigures(stage.tally)),
    stage.findings.map(finding),
    stage.failures.length > 0 &&
      section("Latest failures", stage.failures.map((own) => [h("p.faint", null, attempt(own)), failure(own.error)])),
    section("Operators", h("ol.chain", null, operatorRows(stage.operators, 40))),
    stage.functions.length > 0 && section("Python functions", functionTable(stage.functions)),
    stage.spread && h("div.halves", null,
      section("Spread", spreadTable(stage.spread)), section("Tasks by their time", histogram(stage.spread))),
    section("Timeline", timeline(stage.timeline)),
    stage.spread && section("Slowest tasks", table(stage.spread.slowest, [
      ["Partition", (task) => task.partition, "id"],
      ["Executor", (task) => task.executor],
      ["Time", (task) => time(task.micros), "number"],
      ...amountColumns((task) => task),
    ])),
  ];
}

function executorsPage(app, executors, cache) {
  const state = (own) => (own.loss !== null ? "lost" : app.state === "running" ? "alive" : "ended");
  const remarks = (own) => own.loss ?? (own.exclusions > 0 && `set aside ${counted(own.exclusions, "time")}`);
  const memory = ({ memory_bytes, peak_memory_bytes, budget_bytes }) => h("span.progress", null,
    meter(["done", percent(memory_bytes, budget_bytes)], ["running", percent(peak_memory_bytes - memory_bytes, budget_bytes)]),
    `${bytes(memory_bytes)} of ${bytes(budget_bytes)}`);
  return [
    section("Executors", table(executors, [
      ["Executor", (own) => own.id, "id"],
      ["Host", (own) => [own.host, remarks(own) && h("div.aside.bad", null, remarks(own))]],
      ["State", (own) => badge(state(own))],
      ["Memory", memory],
      ["Peak", (own) => orDash(bytes)(own.peak_memory_bytes), "number"],
      ["Cached", (own) => orDash(bytes)(own.cached_bytes), "number"],
      ["Busy slots", (own) => `${own.tally.running} of ${own.slots}`, "number"],
      ["Tasks", (own) => count(own.tally.succeeded), "number"],
      ["Failed", (own) => orDash(count)(own.tally.failed), "number"],
      ["Task time", (own) => orDash(time)(own.tally.micros), "number"],
    ], "No executor has joined yet.")),
    section("Cache", table(cache, [
      ["RDD", (rdd) => call(rdd.name)],
      ["Partitions", (rdd) => count(rdd.partitions), "number"],
      ["Executors", (rdd) => count(rdd.executors), "number"],
      ["Size", (rdd) => bytes(rdd.bytes), "number"],
    ], "Nothing is cached.")),
  ];
}

const findingsPage = (app, findings) => section("Findings", findings.length ? findings.map(finding)
  : empty("No stage has shown a skewed key, heavy spilling, an RDD that wants caching, or idle cores."));

const settingsPage = (app, settings) => section("Settings", table(Object.entries(settings), [
  ["Name", ([name]) => h("code", null, name)],
  ["Value", ([, value]) => h("code", null, value), "wraps"],
], "All settings have their defaults."));

// By tab: the list's answers and page, and the page of one item.
const TABS = {
  jobs: [["jobs", "findings"], jobsPage, jobPage],
  stages: [["stages"], (app, stages) => section("Stages", stageTable(app, stages)), stagePage],
  findings: [["findings"], findingsPage],
  executors: [["executors", "cache"], executorsPage],
  settings: [["settings"], settingsPage],
};
