//! Stages as JSON.

use firesteel_engine::{Caching, Label, RddId, StageId};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::{merged, timeline};
use crate::model::{Model, Stage, StageState};

pub(super) fn summary(model: &Model, id: StageId, stage: &Stage) -> Value {
    let mut tally = stage.tally;
    if stage.state == StageState::Running {
        tally.amounts.records = model.records_of(id, stage);
    }
    json!({
        "id": id,
        "job": stage.job,
        "name": stage.name,
        "state": stage.state,
        "attempt": stage.attempt,
        "started": stage.started,
        "ended": stage.ended,
        "tally": tally,
    })
}

/// Each stage with its operators, and with those among the others whose shuffles it reads.
pub(super) fn with_edges(model: &Model, stages: &[(StageId, &Stage)]) -> Value {
    let writers: HashMap<RddId, StageId> = stages
        .iter()
        .filter_map(|(id, stage)| Some((stage.graph.operators.last()?.rdd, *id)))
        .collect();
    Value::from_iter(stages.iter().map(|&(id, stage)| {
        let shuffles = stage.graph.operators.iter().flat_map(|vertex| &vertex.shuffles);
        let parents = Vec::from_iter(shuffles.filter_map(|shuffle| writers.get(shuffle)));
        merged(
            summary(model, id, stage),
            json!({"parents": parents, "operators": operators(stage)}),
        )
    }))
}

pub(super) fn in_full(model: &Model, id: StageId) -> Option<Value> {
    let stage = model.stages.get(&id)?;
    let functions = stage.functions.iter().filter_map(|(&(rdd, step), usage)| {
        Some(merged(json!(usage), json!({"name": stage.label_of(rdd, step)?.to_string()})))
    });
    let failures = stage
        .failures
        .iter()
        .map(|(attempt, error)| merged(json!(attempt), json!({"error": error})));
    let span = stage.started.unwrap_or(model.now)..stage.ended.unwrap_or(model.now);
    let details = json!({
        "operators": operators(stage),
        "spread": stage.spread(),
        "functions": Vec::from_iter(functions),
        "failures": Vec::from_iter(failures),
        "timeline": timeline::of(model, [(id, stage)].into_iter(), span),
        "findings": Vec::from_iter(model.findings.all.iter().filter(|finding| finding.stage == id)),
    });
    Some(merged(summary(model, id, stage), details))
}

/// The user's calls in order. One call may have made several nodes, and one node several calls.
fn operators(stage: &Stage) -> Value {
    let mut calls: Vec<(&Label, Caching)> = Vec::new();
    for vertex in &stage.graph.operators {
        let steps = vertex.steps.iter().map(|step| &step.label);
        for label in steps.chain(vertex.steps.is_empty().then_some(&vertex.label)) {
            if calls.last().is_none_or(|&(last, _)| last != label) {
                calls.push((label, Caching::Never));
            }
        }
        if let Some((_, caching)) = calls.last_mut().filter(|_| vertex.caching != Caching::Never) {
            *caching = vertex.caching;
        }
    }
    calls
        .into_iter()
        .map(|(label, caching)| json!({"name": label.to_string(), "caching": caching}))
        .collect()
}
