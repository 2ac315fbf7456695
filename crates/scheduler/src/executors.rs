//! The executors' slots, and which executors are excluded from them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use crate::{ExecutorId, TaskId};

/// An executor keeps failing once this many tasks in a row failed there and succeeded elsewhere.
const MAX_STRIKES: u32 = 3;

#[derive(Debug, Default)]
struct Executor {
    slots: u32,
    busy: u32,
    is_excluded: bool,
    strikes: u32,
    last_success: Option<TaskId>,
}

#[derive(Debug, Default)]
pub(crate) struct Executors {
    all: HashMap<ExecutorId, Executor>,
    /// Usable executors with a free slot, emptiest first, which spreads a stage evenly.
    by_free: BTreeSet<(Reverse<u32>, ExecutorId)>,
    /// Excluded executors, each with the time at which it is usable again.
    excluded: VecDeque<(Duration, ExecutorId)>,
    usable_slots: u32,
    free_slots: u32,
}

impl Executor {
    fn usable_slots(&self) -> u32 {
        if self.is_excluded { 0 } else { self.slots }
    }

    fn free_slots(&self) -> u32 {
        self.usable_slots().saturating_sub(self.busy)
    }
}

impl Executors {
    pub(crate) fn contains(&self, id: ExecutorId) -> bool {
        self.all.contains_key(&id)
    }

    pub(crate) fn is_usable(&self, id: ExecutorId) -> bool {
        self.all.get(&id).is_some_and(|executor| !executor.is_excluded)
    }

    pub(crate) fn is_free(&self, id: ExecutorId) -> bool {
        self.all.get(&id).is_some_and(|executor| executor.free_slots() > 0)
    }

    pub(crate) fn usable(&self) -> usize {
        self.all.len() - self.excluded.len()
    }

    pub(crate) fn usable_slots(&self) -> u32 {
        self.usable_slots
    }

    pub(crate) fn free_slots(&self) -> u32 {
        self.free_slots
    }

    pub(crate) fn free(&self) -> impl ExactSizeIterator<Item = ExecutorId> {
        self.by_free.iter().map(|&(_, id)| id)
    }

    pub(crate) fn add(&mut self, id: ExecutorId, slots: u32) {
        self.all.entry(id).or_default();
        self.change(id, |executor| executor.slots = slots);
    }

    pub(crate) fn remove(&mut self, id: ExecutorId) {
        self.change(id, |executor| executor.slots = 0);
        self.all.remove(&id);
        self.excluded.retain(|&(_, other)| other != id);
        // A doubtful executor is better than none.
        if self.usable() == 0 {
            self.readmit(Duration::MAX);
        }
    }

    pub(crate) fn occupy(&mut self, id: ExecutorId) {
        self.change(id, |executor| executor.busy += 1);
    }

    pub(crate) fn vacate(&mut self, id: ExecutorId) {
        self.change(id, |executor| executor.busy -= 1);
    }

    pub(crate) fn note_success(&mut self, id: ExecutorId, task: TaskId) {
        if let Some(executor) = self.all.get_mut(&id) {
            (executor.strikes, executor.last_success) = (0, executor.last_success.max(Some(task)));
        }
    }

    /// Notes that a task failed here and succeeded elsewhere. Returns whether that keeps happening.
    pub(crate) fn strike(&mut self, id: ExecutorId, failed: TaskId) -> bool {
        self.all.get_mut(&id).is_some_and(|executor| {
            executor.strikes += u32::from(executor.last_success < Some(failed));
            executor.strikes >= MAX_STRIKES
        })
    }

    /// Returns whether it did: the last usable executor is never excluded.
    pub(crate) fn exclude(&mut self, id: ExecutorId, until: Duration) -> bool {
        let can_be_spared = self.is_usable(id) && self.usable() > 1;
        if can_be_spared {
            self.change(id, |executor| (executor.is_excluded, executor.strikes) = (true, 0));
            self.excluded.push_back((until, id));
        }
        can_be_spared
    }

    pub(crate) fn readmit(&mut self, now: Duration) {
        while let Some((_, id)) = self.excluded.pop_front_if(|(until, _)| *until <= now) {
            self.change(id, |executor| executor.is_excluded = false);
        }
    }

    fn change(&mut self, id: ExecutorId, change: impl FnOnce(&mut Executor)) {
        let Some(executor) = self.all.get_mut(&id) else { return };
        let (usable, free) = (executor.usable_slots(), executor.free_slots());
        change(executor);
        self.usable_slots = self.usable_slots - usable + executor.usable_slots();
        self.free_slots = self.free_slots - free + executor.free_slots();
        if free > 0 {
            self.by_free.remove(&(Reverse(free), id));
        }
        if executor.free_slots() > 0 {
            self.by_free.insert((Reverse(executor.free_slots()), id));
        }
    }
}
