//! An executor, live or lost.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Attempt, Micros, Tally};

#[derive(Default, Serialize)]
pub(crate) struct Executor {
    pub(crate) host: String,
    pub(crate) slots: u32,
    pub(crate) joined: Micros,
    /// Why it is gone, if it is.
    pub(crate) loss: Option<String>,
    pub(crate) exclusions: u32,
    pub(crate) budget_bytes: u64,
    pub(crate) memory_bytes: u64,
    pub(crate) peak_memory_bytes: u64,
    pub(crate) tally: Tally,
    #[serde(skip)]
    free_lanes: BTreeSet<u32>,
}

impl Executor {
    pub(super) fn new(host: String, slots: u32, budget_bytes: u64, joined: Micros) -> Self {
        Self { host, slots, joined, budget_bytes, ..Self::default() }
    }

    /// Returns the task's lane.
    pub(super) fn start_task(&mut self) -> u32 {
        self.tally.running += 1;
        self.free_lanes.pop_first().unwrap_or(self.tally.running as u32 - 1)
    }

    pub(super) fn end_task(&mut self, attempt: &Attempt, memory_bytes: u64) {
        self.tally.end(attempt);
        self.free_lanes.insert(attempt.lane);
        self.memory_bytes = memory_bytes;
        self.peak_memory_bytes = self.peak_memory_bytes.max(memory_bytes);
    }
}
