//! Looks at each stage that has ended for the usual reasons why a job is slow.

use std::collections::BTreeMap;

use firesteel_engine::{Caching, JobId, Label, RddId, StageId, Vertex};
use foldhash::HashSet;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use super::stage::{Stage, StageState};
use crate::words::short;

/// A key is skewed at so many times the records of the average other task.
const SKEW: u64 = 3;
const HEAVY_SPILL_BYTES: u64 = 16 << 20;
/// An RDD is worth caching once it has been computed so often, by stages that took so long.
const REPEATS: u32 = 3;
const REPEATS_MICROS: u64 = 500_000;
/// Idle cores matter once a task takes so long.
const LONG_TASK_MICROS: u64 = 1_000_000;
const MAX_FINDINGS: usize = 100;
const MAX_WATCHED: usize = 4096;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Skew,
    Spill,
    Recomputation,
    FewPartitions,
}

struct Observation {
    kind: Kind,
    place: String,
    title: &'static str,
    detail: String,
    remedy: String,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    kind: Kind,
    /// The user's call.
    place: String,
    title: &'static str,
    detail: String,
    remedy: String,
    /// The latest stage with it, and how many have had it.
    pub(crate) job: JobId,
    pub(crate) stage: StageId,
    stages: u64,
}

/// An RDD as the user knows it: a node, or one step of the nodes that are made for each job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Node(RddId),
    Step(u64),
}

#[derive(Default)]
struct Computations {
    count: u32,
    micros: u64,
    latest: StageId,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// One of each kind for each call, the latest last.
    pub(crate) all: Vec<Finding>,
    computed: BTreeMap<Identity, Computations>,
}

impl Findings {
    pub(crate) fn review(&mut self, id: StageId, stage: &Stage, slots: u64) {
        // `take` and its like ask for few partitions on purpose.
        let is_whole = stage.state == StageState::Succeeded
            && stage.tally.tasks == u64::from(stage.graph.partitions);
        let observations = [
            skew(stage),
            spill(stage),
            is_whole.then(|| few_partitions(stage, slots)).flatten(),
            is_whole.then(|| self.recomputation(id, stage)).flatten(),
        ];
        for Observation { kind, place, title, detail, remedy } in observations.into_iter().flatten()
        {
            let earlier =
                self.all.extract_if(.., |old| old.kind == kind && old.place == place).next();
            let stages = earlier.map_or(1, |earlier| earlier.stages + 1);
            self.all.push(Finding {
                kind,
                place,
                title,
                detail,
                remedy,
                job: stage.job,
                stage: id,
                stages,
            });
        }
        self.all.drain(..self.all.len().saturating_sub(MAX_FINDINGS));
    }

    /// Names the last RDD of the stage that keeps being computed: caching that one saves the most.
    fn recomputation(&mut self, id: StageId, stage: &Stage) -> Option<Observation> {
        let mut found = None;
        for (identity, label) in uncached(&stage.graph.operators) {
            let seen = self.computed.entry(identity).or_default();
            if seen.count == 0 || seen.latest != id {
                seen.count = seen.count.saturating_add(1);
                (seen.micros, seen.latest) =
                    (seen.micros.saturating_add(stage.tally.amounts.micros), id);
            }
            let is_in_memory = ["parallelize", "range"].contains(&&*label.operator);
            if seen.count >= REPEATS && seen.micros >= REPEATS_MICROS && !is_in_memory {
                found = Some((label, seen.count));
            }
        }
        if self.computed.len() > MAX_WATCHED {
            let mut stages = Vec::from_iter(self.computed.values().map(|seen| seen.latest));
            let median = *stages.select_nth_unstable(MAX_WATCHED / 2).1;
            self.computed.retain(|_, seen| seen.latest > median);
        }
        let (place, count) = found.map(|(label, count)| (short(label), count))?;
        Some(Observation {
            kind: Kind::Recomputation,
            title: "An RDD is computed again and again",
            detail: format!(
                "The result of {place} has been computed {count} times, once for each use."
            ),
            remedy:
                "Call cache() on it. If it is too large for memory, persist it to memory and disk."
                    .into(),
            place,
        })
    }
}

/// The RDDs that a stage computes and that do not end up in a cache, parents first.
fn uncached(operators: &[Vertex]) -> Vec<(Identity, &Label)> {
    let mut wanted = HashSet::from_iter(operators.last().map(|last| last.rdd));
    let mut found = Vec::new();
    for vertex in operators.iter().rev().filter(|vertex| vertex.caching == Caching::Never) {
        if wanted.contains(&vertex.rdd) {
            wanted.extend(&vertex.parents);
            found.extend(
                vertex.steps.iter().rev().map(|step| (Identity::Step(step.id), &step.label)),
            );
            found.extend(
                vertex.steps.is_empty().then_some((Identity::Node(vertex.rdd), &vertex.label)),
            );
        }
    }
    found.reverse();
    found
}

fn skew(stage: &Stage) -> Option<Observation> {
    let (large, all) = (stage.largest_key.as_ref()?, stage.tally.amounts.records);
    let others = all
        .saturating_sub(large.attempt.amounts.records)
        .checked_div(stage.tally.succeeded.checked_sub(1)?)?;
    if large.records < others.saturating_mul(SKEW) {
        return None;
    }
    let place = short(stage.label_of(large.rdd, 0)?);
    let key = large.key.as_ref().map_or("One key".into(), |key| format!("The key {key}"));
    Some(Observation {
        kind: Kind::Skew,
        title: "One key has far more than its share",
        detail: format!(
            "{key} has {} of the {} records of {place}. One task has to take them all, while the others take about {} each.",
            HumanCount(large.records),
            HumanCount(all),
            HumanCount(others)
        ),
        remedy: "If the key stands for a missing value, filter it out first. Otherwise reduce by key instead of \
                 grouping, or broadcast the smaller side of the join. More partitions will not help."
            .into(),
        place,
    })
}

fn spill(stage: &Stage) -> Option<Observation> {
    let amounts = stage.tally.amounts;
    let moved = amounts.read_bytes.max(amounts.written_bytes);
    if amounts.spilled_bytes < HEAVY_SPILL_BYTES.max(moved / 2) {
        return None;
    }
    let place = short(stage.label()?);
    Some(Observation {
        kind: Kind::Spill,
        title: "Much is spilled to disk",
        detail: format!(
            "The tasks of {place} wrote {} to disk and read it back, because it did not fit in memory.",
            HumanBytes(amounts.spilled_bytes)
        ),
        remedy: format!(
            "Use more than {} partitions, so that each is smaller, or raise spark.executor.memory.",
            stage.tally.tasks
        ),
        place,
    })
}

fn few_partitions(stage: &Stage, slots: u64) -> Option<Observation> {
    let tasks = stage.tally.tasks;
    if 2 * tasks > slots || stage.most.micros < LONG_TASK_MICROS {
        return None;
    }
    let place = short(stage.label()?);
    Some(Observation {
        kind: Kind::FewPartitions,
        title: "Most cores have nothing to do",
        detail: format!(
            "The stage of {place} kept {tasks} of {slots} cores busy for {:.1} s, since it has no more partitions.",
            stage.most.micros as f64 / 1e6
        ),
        remedy: format!(
            "Ask for {} partitions or more where its input is read or shuffled. A compressed file is always one \
             partition, so call repartition after reading it.",
            2 * slots
        ),
        place,
    })
}
