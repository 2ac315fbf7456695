//! Attempts as bars in lanes. However many there are, the bars are few enough to draw.

use std::ops::Range;

use firesteel_engine::StageId;
use foldhash::HashSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Attempt, Micros, Model, Outcome, Stage};

const MAX_LANES: usize = 256;
/// Attempts that are narrower than the width of so many bars in all lanes together are joined.
const TARGET_BARS: u64 = 1500;
const MAX_BARS_IN_A_LANE: u64 = 250;

/// An attempt, or some short ones in a row that ended alike. The first of them stands for all.
#[derive(Serialize)]
struct Bar {
    stage: StageId,
    partition: u32,
    attempt: u32,
    outcome: Outcome,
    started: Micros,
    ended: Micros,
    count: u64,
}

pub(super) fn of<'a>(
    model: &Model,
    stages: impl Iterator<Item = (StageId, &'a Stage)>,
    span: Range<Micros>,
) -> Value {
    let (mut ids, mut attempts, mut is_partial) =
        (HashSet::default(), Vec::<&Attempt>::new(), false);
    for (id, stage) in stages {
        ids.insert(id);
        attempts.extend(&stage.attempts);
        is_partial |= (stage.attempts.len() as u64) < stage.tally.succeeded;
    }
    attempts.extend(model.running.values().filter(|attempt| ids.contains(&attempt.stage)));
    attempts.sort_by_key(|attempt| (attempt.executor, attempt.lane, attempt.started));
    let lanes =
        Vec::from_iter(attempts.chunk_by(|a, b| (a.executor, a.lane) == (b.executor, b.lane)));
    is_partial |= lanes.len() > MAX_LANES;

    let bars_in_a_lane =
        (TARGET_BARS / lanes.len().clamp(1, MAX_LANES) as u64).min(MAX_BARS_IN_A_LANE);
    let width = span.end.saturating_sub(span.start) / bars_in_a_lane;
    let lanes = lanes.into_iter().take(MAX_LANES).map(|lane| {
        let executor = lane[0].executor;
        let host = model.executors.get(&executor).map(|executor| &executor.host);
        json!({"executor": executor, "host": host, "bars": bars(lane, model.now, width)})
    });
    json!({"started": span.start, "ended": span.end, "lanes": Vec::from_iter(lanes), "is_partial": is_partial})
}

fn bars(lane: &[&Attempt], now: Micros, width: Micros) -> Vec<Bar> {
    let mut bars: Vec<Bar> = Vec::new();
    for &&Attempt { stage, partition, attempt, outcome, started, amounts, .. } in lane {
        let ended =
            if outcome == Outcome::Running { now } else { started.saturating_add(amounts.micros) };
        let is_near = |bar: &&mut Bar| ended.saturating_sub(bar.started) <= width;
        let is_alike =
            |bar: &&mut Bar| bar.outcome == outcome && (bar.attempt == 0) == (attempt == 0);
        // Failures may alternate with successes, so a bar may be some way back.
        match bars.iter_mut().rev().take_while(is_near).find(is_alike) {
            Some(bar) => (bar.ended, bar.count) = (ended, bar.count + 1),
            None => bars.push(Bar { stage, partition, attempt, outcome, started, ended, count: 1 }),
        }
    }
    bars
}
