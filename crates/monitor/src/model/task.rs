//! Attempts at tasks, and their sums.

use std::ops::Add;

use firesteel_engine::{ExecutorId, StageId, Task, TaskMetrics};
use serde::Serialize;

use super::Micros;

/// What is summed and compared of tasks.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Amounts {
    pub(crate) micros: u64,
    pub(crate) records: u64,
    pub(crate) read_bytes: u64,
    pub(crate) written_bytes: u64,
    pub(crate) spilled_bytes: u64,
}

impl Amounts {
    pub(super) fn to_array(self) -> [u64; 5] {
        [self.micros, self.records, self.read_bytes, self.written_bytes, self.spilled_bytes]
    }

    pub(super) fn from_fn(amount: impl FnMut(usize) -> u64) -> Self {
        let [micros, records, read_bytes, written_bytes, spilled_bytes] =
            std::array::from_fn(amount);
        Self { micros, records, read_bytes, written_bytes, spilled_bytes }
    }

    pub(super) fn combine(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self::from_fn(|index| combine(self.to_array()[index], other.to_array()[index]))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Running,
    Succeeded,
    Failed,
    Killed,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Attempt {
    pub(crate) stage: StageId,
    pub(crate) partition: u32,
    /// How many came before it.
    pub(crate) attempt: u32,
    pub(crate) executor: ExecutorId,
    /// No two attempts of an executor are in one lane at a time.
    pub(crate) lane: u32,
    pub(crate) started: Micros,
    pub(crate) outcome: Outcome,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

impl Attempt {
    pub(super) fn new(task: Task, (executor, lane): (ExecutorId, u32), started: Micros) -> Self {
        let Task { stage, partition, attempt, .. } = task;
        let (outcome, amounts) = (Outcome::Running, Amounts::default());
        Self { stage, partition, attempt, executor, lane, started, outcome, amounts }
    }

    pub(super) fn end(&mut self, at: Micros, metrics: &TaskMetrics, is_ok: bool, is_killed: bool) {
        self.outcome = match (is_ok, is_killed) {
            (true, _) => Outcome::Succeeded,
            (false, true) => Outcome::Killed,
            (false, false) => Outcome::Failed,
        };
        self.amounts = Amounts {
            micros: at.saturating_sub(self.started),
            records: metrics.records,
            read_bytes: metrics.shuffle_read_bytes,
            written_bytes: metrics.output_bytes,
            spilled_bytes: metrics.spilled_bytes,
        };
    }
}

/// Counts of tasks and of attempts, with the amounts of the attempts that have succeeded.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    pub(crate) tasks: u64,
    pub(crate) done: u64,
    pub(crate) running: u64,
    pub(crate) succeeded: u64,
    pub(crate) failed: u64,
    pub(crate) killed: u64,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

impl Tally {
    pub(super) fn end(&mut self, attempt: &Attempt) {
        self.running = self.running.saturating_sub(1);
        match attempt.outcome {
            Outcome::Succeeded => {
                (self.succeeded, self.done) = (self.succeeded + 1, self.tasks.min(self.done + 1));
                self.amounts = self.amounts.combine(attempt.amounts, u64::saturating_add);
            }
            Outcome::Failed => self.failed += 1,
            Outcome::Killed | Outcome::Running => self.killed += 1,
        }
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tasks: self.tasks + other.tasks,
            done: self.done + other.done,
            running: self.running + other.running,
            succeeded: self.succeeded + other.succeeded,
            failed: self.failed + other.failed,
            killed: self.killed + other.killed,
            amounts: self.amounts.combine(other.amounts, u64::saturating_add),
        }
    }
}
