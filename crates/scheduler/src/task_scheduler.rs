//! The task scheduler: puts waiting tasks on free slots, oldest job first, and retries failures.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::task_set::{Assignment, TaskSet};
use crate::{Action, ExecutorId, JobId, StageId, Task, TaskId, TaskOutcome};

/// A crash may come from outside, such as the OOM killer, so it is retried even where errors are not.
const ATTEMPTS_AFTER_CRASHES: u32 = 4;

/// Task sets are served in this order.
pub(crate) type Priority = (JobId, StageId);

/// What the end of a task means for its stage.
pub(crate) enum Verdict {
    Done { task: Task, index: u32, executor: ExecutorId },
    GivenUp(Task),
    FetchFailed(Task),
    WillRetry(Task),
    Nothing,
}

#[derive(Debug)]
pub(crate) struct TaskScheduler {
    max_failures: u32,
    sets: BTreeMap<Priority, TaskSet>,
    slots: Slots,
}

impl TaskScheduler {
    pub(crate) fn new(max_failures: u32) -> Self {
        Self { max_failures, sets: BTreeMap::new(), slots: Slots::default() }
    }

    pub(crate) fn total_slots(&self) -> u32 {
        self.slots.executors.values().map(|executor| executor.slots).sum()
    }

    pub(crate) fn has_executor(&self, executor: ExecutorId) -> bool {
        self.slots.executors.contains_key(&executor)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.sets.is_empty() && self.slots.running.is_empty()
    }

    pub(crate) fn add_executor(&mut self, id: ExecutorId, slots: u32) {
        self.slots.executors.insert(id, Executor { slots, free: 0 });
        self.slots.change_free(id, |_| slots);
    }

    pub(crate) fn remove_executor(&mut self, id: ExecutorId) {
        self.slots.change_free(id, |_| 0);
        self.slots.executors.remove(&id);
        self.slots.running.retain(|_, running| running.executor != id);
    }

    pub(crate) fn submit(&mut self, priority: Priority, set: TaskSet) {
        self.sets.insert(priority, set);
    }

    /// Forgets a task set and kills what is still running of it.
    pub(crate) fn withdraw<L>(&mut self, priority: Priority, actions: &mut Vec<Action<L>>) {
        self.sets.remove(&priority);
        let running = self.slots.running.iter().filter(|(_, running)| running.set == priority);
        actions.extend(
            running.map(|(&task, &Running { executor, .. })| Action::KillTask { task, executor }),
        );
    }

    pub(crate) fn task_ended(&mut self, id: TaskId, outcome: TaskOutcome) -> Verdict {
        let Some(Running { set: priority, executor, mut assignment }) =
            self.slots.running.remove(&id)
        else {
            return Verdict::Nothing;
        };
        self.slots.change_free(executor, |free| free + 1);
        let Some(set) = self.sets.get_mut(&priority) else { return Verdict::Nothing };
        let Assignment { index, partition, attempt, .. } = assignment;
        let task = Task { id, stage: priority.1, partition, attempt };
        let allowed = match outcome {
            TaskOutcome::Succeeded => return Verdict::Done { task, index, executor },
            // Its peers may have passed barriers that a lone retry would wait at for ever.
            _ if set.is_barrier => 1,
            TaskOutcome::FetchFailed => {
                set.is_draining = true;
                set.push(assignment);
                return Verdict::FetchFailed(task);
            }
            TaskOutcome::Failed => self.max_failures,
            TaskOutcome::Crashed => self.max_failures.max(ATTEMPTS_AFTER_CRASHES),
        };
        assignment.attempt += 1;
        if assignment.attempt >= allowed {
            return Verdict::GivenUp(task);
        }
        set.push(assignment);
        Verdict::WillRetry(task)
    }

    /// Takes back the unfinished tasks of a draining set, once none of them is running.
    pub(crate) fn take_drained(&mut self, priority: Priority) -> Option<Vec<Assignment>> {
        let is_running = || self.slots.running.values().any(|running| running.set == priority);
        if !self.sets.get(&priority)?.is_draining || is_running() {
            return None;
        }
        let TaskSet { anywhere, beside_cache, .. } = self.sets.remove(&priority)?;
        let mut unfinished: Vec<_> = beside_cache.into_values().flatten().chain(anywhere).collect();
        unfinished.sort_by_key(|assignment| assignment.index);
        Some(unfinished)
    }

    pub(crate) fn fill_free_slots<L>(&mut self, actions: &mut Vec<Action<L>>) {
        let slots = &mut self.slots;
        for (&priority, set) in self.sets.iter_mut().filter(|(_, set)| !set.is_draining) {
            // Later sets wait behind a barrier set, or it might never see enough free slots.
            if slots.by_free.is_empty() || set.is_barrier && slots.free() < set.anywhere.len() {
                return;
            }
            set.beside_cache.retain(|&executor, queue| {
                while slots.has_free(executor)
                    && let Some(assignment) = queue.pop_front()
                {
                    actions.push(slots.launch(priority, assignment, executor));
                }
                !queue.is_empty()
            });
            while let Some(&(_, executor)) = slots.by_free.first()
                && let Some(assignment) = set.anywhere.pop_front()
            {
                actions.push(slots.launch(priority, assignment, executor));
            }
        }
    }
}

#[derive(Debug)]
struct Executor {
    slots: u32,
    free: u32,
}

#[derive(Debug)]
struct Running {
    set: Priority,
    executor: ExecutorId,
    assignment: Assignment,
}

#[derive(Debug, Default)]
struct Slots {
    executors: BTreeMap<ExecutorId, Executor>,
    /// Executors with a free slot, emptiest first, which spreads a stage evenly.
    by_free: BTreeSet<(Reverse<u32>, ExecutorId)>,
    running: BTreeMap<TaskId, Running>,
    next_task: TaskId,
}

impl Slots {
    fn free(&self) -> usize {
        self.by_free.iter().map(|&(Reverse(free), _)| free as usize).sum()
    }

    fn has_free(&self, id: ExecutorId) -> bool {
        self.executors.get(&id).is_some_and(|executor| executor.free > 0)
    }

    fn change_free(&mut self, id: ExecutorId, change: impl FnOnce(u32) -> u32) {
        let Some(executor) = self.executors.get_mut(&id) else { return };
        self.by_free.remove(&(Reverse(executor.free), id));
        executor.free = change(executor.free);
        if executor.free > 0 {
            self.by_free.insert((Reverse(executor.free), id));
        }
    }

    fn launch<L>(
        &mut self,
        set: Priority,
        assignment: Assignment,
        executor: ExecutorId,
    ) -> Action<L> {
        let Assignment { partition, attempt, ref cached, .. } = assignment;
        let task = Task { id: self.next_task.advance(), stage: set.1, partition, attempt };
        let remote = cached.iter().copied().filter(|input| input.executor != executor).collect();
        self.change_free(executor, |free| free - 1);
        self.running.insert(task.id, Running { set, executor, assignment });
        Action::LaunchTask { task, executor, remote }
    }
}
