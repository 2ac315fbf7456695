//! The model as JSON, for the UI and for programs. `docs/monitoring.md` lists the answers.

mod stages;
mod timeline;

use std::collections::BTreeSet;

use firesteel_engine::{ExecutorId, JobId, StageId};
use serde_json::{Map, Value, json};

use crate::feed::Feed;
use crate::model::{Job, Model};

/// A job with more is described by its latest.
const MAX_STAGES: usize = 200;
const LISTS: [&str; 7] =
    ["application", "jobs", "stages", "executors", "cache", "findings", "settings"];

pub(crate) fn answer(feed: &Feed, path: &str) -> Option<Value> {
    let model = &*feed.model();
    Some(match path.split_once('/') {
        Some(("jobs", id)) => job_in_full(model, JobId(id.parse().ok()?))?,
        Some(("stages", id)) => stages::in_full(model, StageId(id.parse().ok()?))?,
        _ => match path {
            "application" => application(model, feed.is_live()),
            "jobs" => model.jobs.iter().rev().map(|(&id, each)| job(model, id, each)).collect(),
            "stages" => model
                .stages
                .iter()
                .rev()
                .map(|(&id, each)| stages::summary(model, id, each))
                .collect(),
            "executors" => executors(model),
            "cache" => cache(model),
            "findings" => json!(Vec::from_iter(model.findings.all.iter().rev())),
            "settings" => json!(model.header.settings),
            _ => return None,
        },
    })
}

/// All answers, by their paths.
pub(crate) fn everything(feed: &Feed) -> Value {
    let mut paths = Vec::from(LISTS.map(str::to_owned));
    paths.extend(feed.model().jobs.keys().map(|id| format!("jobs/{id}")));
    paths.extend(feed.model().stages.keys().map(|id| format!("stages/{id}")));
    Map::from_iter(paths.into_iter().filter_map(|path| Some((path.clone(), answer(feed, &path)?))))
        .into()
}

/// One object with the fields of two.
fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut first, second) {
        fields.extend(more);
    }
    first
}

fn application(model: &Model, is_live: bool) -> Value {
    let state = match (model.has_ended, is_live) {
        (true, _) => "ended",
        (false, true) => "running",
        (false, false) => "cut_off",
    };
    json!({
        "name": model.header.name,
        "started_unix_ms": model.header.started,
        "now": model.now,
        "state": state,
        "slots": model.slots(),
        "ended_jobs": model.ended_jobs,
        "tally": model.tally,
        "findings": model.findings.all.len(),
    })
}

fn job(model: &Model, id: JobId, job: &Job) -> Value {
    json!({
        "id": id,
        "name": job.name,
        "group": job.group,
        "description": job.description,
        "state": job.status,
        "started": job.started,
        "ended": job.ended,
        "error": job.error,
        "stage_count": job.stages.len(),
        "tally": model.tally_of(job),
    })
}

fn job_in_full(model: &Model, id: JobId) -> Option<Value> {
    let own = model.jobs.get(&id)?;
    let mut shown = Vec::from_iter(model.stages_of(own).rev().take(MAX_STAGES));
    shown.reverse();
    let details = json!({
        "stages": stages::with_edges(model, &shown),
        "timeline": timeline::of(model, model.stages_of(own), own.started..own.ended.unwrap_or(model.now)),
        "findings": Vec::from_iter(model.findings.all.iter().filter(|finding| finding.job == id)),
    });
    Some(merged(job(model, id, own), details))
}

fn executors(model: &Model) -> Value {
    let mut cached = foldhash::HashMap::<ExecutorId, u64>::default();
    for (&(_, holder), &bytes) in model.cache.values().flat_map(|rdd| &rdd.bytes) {
        let sum = cached.entry(holder).or_default();
        *sum = sum.saturating_add(bytes);
    }
    let one = |(id, executor)| {
        merged(json!(executor), json!({"id": id, "cached_bytes": cached.get(id).unwrap_or(&0)}))
    };
    model.executors.iter().map(one).collect()
}

fn cache(model: &Model) -> Value {
    let held = model.cache.iter().filter(|(_, rdd)| !rdd.bytes.is_empty());
    Value::from_iter(held.map(|(id, rdd)| {
        json!({
            "rdd": id,
            "name": rdd.label.to_string(),
            "partitions": BTreeSet::from_iter(rdd.bytes.keys().map(|(partition, _)| partition)).len(),
            "executors": BTreeSet::from_iter(rdd.bytes.keys().map(|(_, executor)| executor)).len(),
            "bytes": rdd.bytes.values().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes)),
        })
    }))
}
