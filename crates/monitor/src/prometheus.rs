//! The model in Prometheus's text format. No label holds a user's text.

use std::fmt::Write;

use firesteel_engine::JobStatus;

use crate::model::{Executor, Model};

pub(crate) fn render(model: &Model) -> String {
    let mut text = String::new();
    let mut metric = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP firesteel_{name} {help}\n# TYPE firesteel_{name} {kind}");
        samples
            .iter()
            .for_each(|(labels, value)| _ = writeln!(text, "firesteel_{name}{labels} {value}"));
    };
    let one = |value: u64| vec![(String::new(), value as f64)];
    let by_outcome = |counts: [(&str, u64); 3]| {
        Vec::from(
            counts.map(|(outcome, count)| (format!("{{outcome=\"{outcome}\"}}"), count as f64)),
        )
    };
    let by_executor = |value: fn(&Executor) -> u64| {
        Vec::from_iter(
            model
                .live_executors()
                .map(|(id, each)| (format!("{{executor=\"{id}\"}}"), value(each) as f64)),
        )
    };
    let jobs = |status| model.ended_jobs.get(&status).copied().unwrap_or(0);
    let running_jobs = model.jobs.values().filter(|job| job.status == JobStatus::Running).count();
    let cached = model
        .cache
        .values()
        .flat_map(|rdd| rdd.bytes.values())
        .fold(0, |sum: u64, &bytes| sum.saturating_add(bytes));
    let (tasks, amounts) = (model.tally, model.tally.amounts);

    metric("jobs_running", "Jobs that are running.", one(running_jobs as u64));
    let ended = [
        ("succeeded", JobStatus::Succeeded),
        ("failed", JobStatus::Failed),
        ("cancelled", JobStatus::Cancelled),
    ];
    metric(
        "jobs_total",
        "Jobs that have ended.",
        by_outcome(ended.map(|(name, status)| (name, jobs(status)))),
    );
    metric("tasks_running", "Tasks that are running.", one(tasks.running));
    let ended =
        [("succeeded", tasks.succeeded), ("failed", tasks.failed), ("killed", tasks.killed)];
    metric("tasks_total", "Attempts at tasks that have ended.", by_outcome(ended));
    metric(
        "task_seconds_total",
        "Time of successful tasks.",
        vec![(String::new(), amounts.micros as f64 / 1e6)],
    );
    metric("records_total", "Records that they read.", one(amounts.records));
    metric("shuffle_read_bytes_total", "Shuffle blocks that they read.", one(amounts.read_bytes));
    metric(
        "written_bytes_total",
        "Map outputs and results that they wrote.",
        one(amounts.written_bytes),
    );
    metric("spilled_bytes_total", "What they spilled to disk.", one(amounts.spilled_bytes));
    metric("cached_bytes", "Cached partitions.", one(cached));
    metric("findings", "Findings on what makes jobs slow.", one(model.findings.all.len() as u64));
    metric(
        "executor_slots",
        "Slots of an executor.",
        by_executor(|executor| executor.slots.into()),
    );
    metric(
        "executor_budget_bytes",
        "Its memory budget.",
        by_executor(|executor| executor.budget_bytes),
    );
    metric(
        "executor_memory_bytes",
        "What it used of that as its latest task ended.",
        by_executor(|executor| executor.memory_bytes),
    );
    text
}
