//! A stage, with as many of its attempts as may be kept.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use firesteel_engine::{Graph, JobId, Label, Note, RddId};
use serde::Serialize;

use super::{Amounts, Attempt, Micros, Outcome, Spread, Tally};

/// Past this, a stage keeps every second attempt, and then every fourth.
const MAX_ATTEMPTS: usize = 1 << 17;
const MAX_FAILURES: usize = 8;
const MAX_FAILURE_CHARACTERS: usize = 8000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StageState {
    #[default]
    Waiting,
    Running,
    Succeeded,
    Failed,
    /// It was no longer wanted, or has to wait for its input again.
    Stopped,
    Skipped,
    NeverRun,
}

/// How a Python function ran, in all tasks together.
#[derive(Default, Serialize)]
pub(crate) struct FunctionUse {
    pub(crate) native: u64,
    pub(crate) interpreted: u64,
    pub(crate) reason: Option<String>,
    /// The most records that any one task has interpreted. That task's reason is the one kept.
    #[serde(skip)]
    most: u64,
}

pub(crate) struct LargeKey {
    pub(crate) rdd: RddId,
    pub(crate) key: Option<String>,
    pub(crate) records: u64,
    /// The task that had it.
    pub(crate) attempt: Attempt,
}

#[derive(Default)]
pub(crate) struct Stage {
    pub(crate) job: JobId,
    pub(crate) name: String,
    pub(crate) graph: Arc<Graph>,
    pub(crate) state: StageState,
    pub(crate) attempt: u32,
    pub(crate) started: Option<Micros>,
    pub(crate) ended: Option<Micros>,
    pub(crate) tally: Tally,
    /// The most of each amount that a successful attempt had.
    pub(crate) most: Amounts,
    pub(crate) attempts: Vec<Attempt>,
    /// How often the attempts have been halved.
    pub(crate) thinned: u32,
    pub(crate) failures: VecDeque<(Attempt, String)>,
    pub(crate) functions: BTreeMap<(RddId, u32), FunctionUse>,
    pub(crate) largest_key: Option<LargeKey>,
    final_spread: Option<Box<Spread>>,
}

impl Stage {
    pub(super) fn start(&mut self, at: Micros, attempt: u32, unfinished: u32) {
        let unfinished = u64::from(unfinished);
        let tasks =
            if self.started.is_some() { self.tally.tasks.max(unfinished) } else { unfinished };
        (self.tally.tasks, self.tally.done) = (tasks, tasks - unfinished);
        (self.state, self.attempt, self.ended) = (StageState::Running, attempt, None);
        self.started.get_or_insert(at);
    }

    pub(super) fn end(&mut self, at: Micros) {
        let is_done = self.tally.done == self.tally.tasks;
        self.state = if is_done { StageState::Succeeded } else { StageState::Stopped };
        self.ended = Some(at);
    }

    pub(super) fn end_task(&mut self, attempt: Attempt, error: Option<String>, notes: Vec<Note>) {
        self.tally.end(&attempt);
        if attempt.outcome == Outcome::Succeeded {
            self.most = self.most.combine(attempt.amounts, u64::max);
        }
        if attempt.outcome != Outcome::Succeeded
            || self.tally.succeeded.is_multiple_of(1 << self.thinned)
        {
            self.keep(attempt);
        }
        if let Some(error) = error.filter(|_| attempt.outcome == Outcome::Failed) {
            self.failures.truncate(MAX_FAILURES - 1);
            self.failures
                .push_front((attempt, error.chars().take(MAX_FAILURE_CHARACTERS).collect()));
        }
        notes.into_iter().for_each(|note| self.take_note(note, attempt));
    }

    fn keep(&mut self, attempt: Attempt) {
        if self.attempts.len() == MAX_ATTEMPTS {
            self.attempts = self.attempts.iter().copied().step_by(2).collect();
            self.thinned = (self.thinned + 1).min(32);
        }
        self.attempts.push(attempt);
    }

    fn take_note(&mut self, note: Note, attempt: Attempt) {
        match note {
            Note::LargeKey { rdd, key, records }
                if self.largest_key.as_ref().is_none_or(|largest| records > largest.records) =>
            {
                self.largest_key = Some(LargeKey { rdd, key, records, attempt });
            }
            Note::Function { rdd, step, native, interpreted, reason } => {
                let sum = self.functions.entry((rdd, step)).or_default();
                sum.native = sum.native.saturating_add(native);
                sum.interpreted = sum.interpreted.saturating_add(interpreted);
                if interpreted >= sum.most {
                    (sum.most, sum.reason) = (interpreted, reason);
                }
            }
            _ => {}
        }
    }

    pub(super) fn forget_attempts(&mut self) {
        self.final_spread = self.spread().map(Box::new);
        self.attempts = Vec::new();
    }

    pub(crate) fn spread(&self) -> Option<Spread> {
        self.final_spread.as_deref().cloned().or_else(|| Spread::of(&self.attempts, self.most))
    }

    /// The user's call that ends the stage.
    pub(crate) fn label(&self) -> Option<&Label> {
        self.graph.operators.last().map(|last| &last.label)
    }

    /// The user's call behind an operator, or behind one of its steps.
    pub(crate) fn label_of(&self, rdd: RddId, step: u32) -> Option<&Label> {
        let vertex = self.graph.operators.iter().find(|vertex| vertex.rdd == rdd)?;
        Some(vertex.steps.get(step as usize).map_or(&vertex.label, |step| &step.label))
    }
}
