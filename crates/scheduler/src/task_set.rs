//! A task set: how far each partition of a stage has come, and which should run next.
//!
//! There is one for all attempts of a stage, so a partition that any of them finishes is finished,
//! and one that is still running under an old attempt is not launched again by a new one.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use crate::executors::Executors;
use crate::retries::Retries;
use crate::{ExecutorId, Speculation};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    pub(crate) partition: u32,
    pub(crate) launches: u32,
    /// The running attempts whose output would count.
    pub(crate) copies: u8,
    pub(crate) is_done: bool,
}

impl Progress {
    fn is_waiting(self) -> bool {
        !self.is_done && self.copies == 0
    }
}

/// Places in the list of tasks. An entry may be out of date, and is checked when its turn comes.
#[derive(Debug, Default)]
struct Queues {
    retries: VecDeque<u32>,
    beside_cache: BTreeMap<ExecutorId, VecDeque<u32>>,
    anywhere: VecDeque<u32>,
    /// Slow tasks that should get a second copy, each with the executor of the first.
    slow: BTreeMap<u32, ExecutorId>,
}

#[derive(Debug, Default)]
pub(crate) struct TaskSet {
    tasks: Vec<Progress>,
    unfinished: u32,
    waiting: u32,
    running: u32,
    queues: Queues,
    /// When a task last started beside its cache. While that goes on, the others wait their turn.
    last_local_launch: Duration,
    pub(crate) retries: HashMap<u32, Retries>,
    /// How long the finished tasks took, if there is speculation.
    pub(crate) run_times: Vec<Duration>,
}

impl TaskSet {
    pub(crate) fn new(partitions: impl IntoIterator<Item = u32>) -> Self {
        let task = |partition| Progress { partition, launches: 0, copies: 0, is_done: false };
        let tasks: Vec<_> = partitions.into_iter().map(task).collect();
        let count = tasks.len() as u32;
        Self { tasks, unfinished: count, waiting: count, ..Self::default() }
    }

    pub(crate) fn len(&self) -> u32 {
        self.tasks.len() as u32
    }

    pub(crate) fn unfinished(&self) -> u32 {
        self.unfinished
    }

    pub(crate) fn waiting(&self) -> u32 {
        self.waiting
    }

    pub(crate) fn running(&self) -> u32 {
        self.running
    }

    pub(crate) fn get(&self, index: u32) -> Progress {
        self.tasks[index as usize]
    }

    /// Changes one task. If it must now run again, it goes before those that have not yet run.
    pub(crate) fn update(&mut self, index: u32, change: impl FnOnce(&mut Progress)) {
        let task = &mut self.tasks[index as usize];
        let old = *task;
        change(task);
        self.unfinished = self.unfinished + u32::from(old.is_done) - u32::from(task.is_done);
        self.waiting = self.waiting + u32::from(task.is_waiting()) - u32::from(old.is_waiting());
        self.running = self.running + u32::from(task.copies) - u32::from(old.copies);
        if task.copies != old.copies {
            self.queues.slow.remove(&index);
        }
        if task.is_waiting() && !old.is_waiting() {
            self.queues.retries.push_back(index);
        }
    }

    /// Takes over which partitions are finished, and returns whether any is no longer.
    pub(crate) fn set_done(&mut self, is_done: impl Fn(u32) -> bool) -> bool {
        let before = self.unfinished;
        for index in 0..self.len() {
            self.update(index, |task| task.is_done = is_done(task.partition));
        }
        self.unfinished > before
    }

    /// Lines up the waiting tasks for a new attempt of the stage.
    pub(crate) fn line_up(&mut self, now: Duration, beside: impl Fn(u32) -> Option<ExecutorId>) {
        let mut queues = Queues::default();
        for (index, task) in (0..).zip(&self.tasks).filter(|(_, task)| task.is_waiting()) {
            match beside(task.partition) {
                _ if self.retries.contains_key(&index) => &mut queues.retries,
                Some(executor) => queues.beside_cache.entry(executor).or_default(),
                None => &mut queues.anywhere,
            }
            .push_back(index);
        }
        (self.queues, self.last_local_launch) = (queues, now);
    }

    pub(crate) fn stop_waiting_for(&mut self, executor: ExecutorId) {
        let orphans = self.queues.beside_cache.remove(&executor);
        self.queues.anywhere.extend(orphans.into_iter().flatten());
    }

    /// A task to launch and a free executor for it.
    pub(crate) fn next(
        &mut self,
        executors: &Executors,
        now: Duration,
        locality_wait: Duration,
    ) -> Option<(u32, ExecutorId)> {
        let emptiest = executors.free().next()?;
        (self.next_retry(executors, emptiest))
            .or_else(|| self.next_beside_cache(executors, now))
            .or_else(|| Some((pop_waiting(&mut self.queues.anywhere, &self.tasks)?, emptiest)))
            .or_else(|| {
                let has_waited = now >= self.last_local_launch.saturating_add(locality_wait);
                Some((has_waited.then(|| self.next_away_from_cache())??, emptiest))
            })
            .or_else(|| self.next_copy(executors))
    }

    /// Any waiting task, for a barrier stage, which cannot be choosy about places.
    pub(crate) fn next_anywhere(&mut self) -> Option<u32> {
        pop_waiting(&mut self.queues.retries, &self.tasks)
            .or_else(|| pop_waiting(&mut self.queues.anywhere, &self.tasks))
            .or_else(|| self.next_away_from_cache())
    }

    fn next_retry(&mut self, all: &Executors, emptiest: ExecutorId) -> Option<(u32, ExecutorId)> {
        let index = pop_waiting(&mut self.queues.retries, &self.tasks)?;
        let place = self.retries.get(&index).map_or(Some(emptiest), |past| past.place(all));
        if place.is_none() {
            self.queues.retries.push_front(index);
        }
        Some((index, place?))
    }

    fn next_beside_cache(&mut self, all: &Executors, now: Duration) -> Option<(u32, ExecutorId)> {
        loop {
            let queues = &self.queues.beside_cache;
            // Either list may have thousands of executors, but seldom both.
            let executor = match all.free().len() < queues.len() {
                true => all.free().find(|id| queues.contains_key(id)),
                false => queues.keys().copied().find(|&id| all.is_free(id)),
            }?;
            if let Some(index) = self.pop_beside(executor) {
                self.last_local_launch = now;
                return Some((index, executor));
            }
        }
    }

    fn next_away_from_cache(&mut self) -> Option<u32> {
        loop {
            let executor = *self.queues.beside_cache.keys().next()?;
            if let Some(index) = self.pop_beside(executor) {
                return Some(index);
            }
        }
    }

    fn pop_beside(&mut self, executor: ExecutorId) -> Option<u32> {
        let queue = self.queues.beside_cache.get_mut(&executor)?;
        let index = pop_waiting(queue, &self.tasks);
        if queue.is_empty() {
            self.queues.beside_cache.remove(&executor);
        }
        index
    }

    fn next_copy(&mut self, executors: &Executors) -> Option<(u32, ExecutorId)> {
        while let Some((index, first)) = self.queues.slow.pop_first() {
            if self.get(index).copies == 1
                && let Some(other) = executors.free().find(|&id| id != first)
            {
                return Some((index, other));
            }
        }
        None
    }

    /// How long a task may run before it counts as slow, once enough have finished to tell.
    pub(crate) fn slow_after(&mut self, rule: Speculation) -> Option<Duration> {
        let finished = self.run_times.len();
        let launched = finished + self.unfinished as usize;
        if finished == 0 || finished < (rule.quantile * launched as f64) as usize {
            return None;
        }
        let median = self.run_times.select_nth_unstable(finished / 2).1.as_secs_f64();
        Some(Duration::try_from_secs_f64(median * rule.multiplier).ok()?.max(rule.min_runtime))
    }

    pub(crate) fn set_slow(&mut self, slow: BTreeMap<u32, ExecutorId>) {
        self.queues.slow = slow;
    }
}

fn pop_waiting(queue: &mut VecDeque<u32>, tasks: &[Progress]) -> Option<u32> {
    std::iter::from_fn(|| queue.pop_front()).find(|&index| tasks[index as usize].is_waiting())
}
