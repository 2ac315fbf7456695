//! The task scheduler: puts waiting tasks on free slots, and keeps track of those that run.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;

use crate::executors::Executors;
use crate::retries::Mishap;
use crate::task_set::TaskSet;
use crate::{Action, ExecutorId, JobFailure, JobId, Policy, StageId, Task, TaskId};

/// A stage's place in the order of service.
pub(crate) type Priority = (JobId, StageId);

/// A stage whose tasks may be launched.
#[derive(Debug)]
pub(crate) struct Submission {
    pub(crate) attempt: u32,
    /// A barrier set is launched whole or not at all.
    pub(crate) is_barrier: bool,
    pub(crate) pool: Option<String>,
    pub(crate) starved_since: Option<Duration>,
}

/// A task in a slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Running {
    pub(crate) task: Task,
    /// Its place in its task set.
    pub(crate) index: u32,
    pub(crate) executor: ExecutorId,
    started: Duration,
    is_killed: bool,
}

impl Running {
    pub(crate) fn as_first(&self) -> Self {
        Self { index: 0, ..*self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct TaskScheduler {
    pub(crate) policy: Policy,
    pub(crate) now: Duration,
    pub(crate) executors: Executors,
    pub(crate) next_task: TaskId,
    sets: HashMap<StageId, TaskSet>,
    submitted: BTreeMap<Priority, Submission>,
    running: BTreeMap<TaskId, Running>,
}

impl TaskScheduler {
    pub(crate) fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.sets.is_empty() && self.submitted.is_empty() && self.running.is_empty()
    }

    pub(crate) fn size(&self, stage: StageId) -> u32 {
        self.sets.get(&stage).map_or(0, TaskSet::len)
    }

    /// The task set of an unfinished stage.
    pub(crate) fn set(&mut self, stage: StageId) -> &mut TaskSet {
        self.sets.entry(stage).or_default()
    }

    /// Lets a set's waiting tasks be launched. `beside` says where a partition's input is cached.
    pub(crate) fn submit(
        &mut self,
        priority: Priority,
        submission: Submission,
        beside: impl Fn(u32) -> Option<ExecutorId>,
    ) {
        let usable = |partition| beside(partition).filter(|&id| self.executors.is_usable(id));
        self.sets.entry(priority.1).or_default().line_up(self.now, usable);
        self.submitted.insert(priority, submission);
    }

    /// Launches no more of a set. What is running of it goes on, and counts.
    pub(crate) fn suspend(&mut self, priority: Priority) {
        self.submitted.remove(&priority);
    }

    pub(crate) fn remove<L>(&mut self, stage: StageId, actions: &mut Vec<Action<L>>) {
        self.kill_stage(stage, actions);
        self.sets.remove(&stage);
    }

    pub(crate) fn kill_stage<L>(&mut self, stage: StageId, actions: &mut Vec<Action<L>>) {
        if self.set(stage).running() > 0 {
            self.kill(|running| running.task.stage == stage, actions);
        }
    }

    /// Kills tasks, and returns them. Their partitions wait again, unless they are done.
    pub(crate) fn kill<L>(
        &mut self,
        matches: impl Fn(&Running) -> bool,
        actions: &mut Vec<Action<L>>,
    ) -> Vec<Running> {
        let mut killed = Vec::new();
        for running in self.running.values_mut().filter(|each| !each.is_killed && matches(each)) {
            running.is_killed = true;
            actions.push(Action::KillTask { task: running.task.id, executor: running.executor });
            killed.push(*running);
        }
        killed.iter().for_each(|running| self.give_back(running));
        killed
    }

    /// Frees a task's slot. Returns the task if its end means anything: it may have been killed,
    /// have gone with its executor, or have reported before. The caller must then either
    /// [`finish`](Self::finish) it or [`give_back`](Self::give_back) its partition.
    pub(crate) fn release(&mut self, id: TaskId) -> Option<Running> {
        let running = self.running.remove(&id)?;
        self.executors.vacate(running.executor);
        Some(running).filter(|running| !running.is_killed)
    }

    pub(crate) fn give_back(&mut self, running: &Running) {
        self.set(running.task.stage).update(running.index, |task| task.copies -= 1);
    }

    /// Counts a mishap against a partition, and returns whether it may be tried again.
    pub(crate) fn charge(&mut self, running: &Running, mishap: Mishap) -> bool {
        let policy = self.policy;
        let retries = self.set(running.task.stage).retries.entry(running.index).or_default();
        if mishap != Mishap::Loss {
            retries.failed_on.push((running.executor, running.task.id));
        }
        retries.allow(mishap, &policy)
    }

    pub(crate) fn finish<L>(&mut self, winner: &Running, actions: &mut Vec<Action<L>>) {
        let Running { task, index, executor, started, .. } = *winner;
        let run_time = self.policy.speculation.map(|_| self.now.saturating_sub(started));
        let set = self.set(task.stage);
        set.update(index, |task| (task.is_done, task.copies) = (true, task.copies - 1));
        set.run_times.extend(run_time);
        let failures = set.retries.get_mut(&index).map(|past| std::mem::take(&mut past.failed_on));
        if set.get(index).copies > 0 {
            self.kill(|other| (other.task.stage, other.index) == (task.stage, index), actions);
        }
        self.executors.note_success(executor, task.id);
        // Only now is it clear that those failures were not the task's own.
        for (suspect, failed) in failures.into_iter().flatten() {
            if self.executors.strike(suspect, failed) {
                self.exclude(suspect, actions);
            }
        }
    }

    pub(crate) fn exclude<L>(&mut self, executor: ExecutorId, actions: &mut Vec<Action<L>>) {
        if let Some(length) = self.policy.exclusion
            && self.executors.exclude(executor, self.now.saturating_add(length))
        {
            self.sets.values_mut().for_each(|set| set.stop_waiting_for(executor));
            actions.push(Action::ExcludeExecutor(executor));
        }
    }

    /// Returns the tasks that were running on it, whose partitions wait again.
    pub(crate) fn remove_executor<L>(
        &mut self,
        executor: ExecutorId,
        actions: &mut Vec<Action<L>>,
    ) -> Vec<Running> {
        self.executors.remove(executor);
        self.sets.values_mut().for_each(|set| set.stop_waiting_for(executor));
        let gone = self.running.extract_if(.., |_, running| running.executor == executor);
        let mut gone: Vec<Running> = gone.map(|(_, running)| running).collect();
        actions.extend(gone.iter().map(|running| Action::AbandonTask(running.task)));
        gone.retain(|running| !running.is_killed);
        gone.iter().for_each(|running| self.give_back(running));
        gone
    }

    /// Fills the free slots, and hands `launched` each task.
    pub(crate) fn fill_free_slots(&mut self, mut launched: impl FnMut(Task, ExecutorId)) {
        let mut order: Vec<Priority> = Vec::new();
        let mut next = 0;
        if self.executors.free_slots() > 0 {
            order.extend(self.submitted.keys());
        }
        while self.executors.free_slots() > 0 {
            if self.policy.is_fair {
                self.sort_fairly(&mut order[next..]);
            }
            let Some(priority @ (_, stage)) = order.get(next).copied() else { return };
            let Submission { attempt, is_barrier, .. } = self.submitted[&priority];
            let (set, executors) = (self.sets.entry(stage).or_default(), &self.executors);
            if !is_barrier {
                match set.next(executors, self.now, self.policy.locality_wait) {
                    Some((index, place)) => {
                        launched(self.launch(stage, attempt, index, place), place)
                    }
                    None => next += 1,
                }
                continue;
            }
            if set.waiting() <= executors.free_slots() {
                while let Some(index) = self.set(stage).next_anywhere()
                    && let Some(place) = { self.executors.free().next() }
                {
                    launched(self.launch(stage, attempt, index, place), place);
                }
            } else if set.waiting() <= executors.usable_slots() {
                // Later sets wait behind it, or it might never see enough free slots.
                return;
            }
            next += 1;
        }
    }

    /// Puts first the stages of the pool, or of the job without one, that runs the fewest tasks.
    fn sort_fairly(&self, order: &mut [Priority]) {
        let share_of =
            |priority: &Priority| self.submitted[priority].pool.as_ref().ok_or(priority.0);
        let mut running: HashMap<_, u32> = HashMap::default();
        for priority in self.submitted.keys() {
            *running.entry(share_of(priority)).or_default() += self.sets[&priority.1].running();
        }
        order.sort_by_cached_key(|priority| (running[&share_of(priority)], *priority));
    }

    fn launch(
        &mut self,
        stage: StageId,
        stage_attempt: u32,
        index: u32,
        executor: ExecutorId,
    ) -> Task {
        let (id, set) = (self.next_task.advance(), self.set(stage));
        let (partition, attempt) = (set.get(index).partition, set.get(index).launches);
        set.update(index, |task| (task.launches, task.copies) = (attempt + 1, task.copies + 1));
        let task = Task { id, stage, stage_attempt, partition, attempt };
        self.executors.occupy(executor);
        self.running
            .insert(id, Running { task, index, executor, started: self.now, is_killed: false });
        task
    }

    /// Marks the tasks that should get a second copy.
    pub(crate) fn find_slow_tasks(&mut self) {
        let Some(rule) = self.policy.speculation else { return };
        for (&(_, stage), _) in self.submitted.iter().filter(|(_, each)| !each.is_barrier) {
            let set = self.sets.entry(stage).or_default();
            let Some(limit) = set.slow_after(rule) else { continue };
            let slow = self.running.values().filter(|running| {
                let run_time = self.now.saturating_sub(running.started);
                running.task.stage == stage && !running.is_killed && run_time > limit
            });
            set.set_slow(slow.map(|running| (running.index, running.executor)).collect());
        }
    }

    /// The stages that have waited too long for enough slots to exist.
    pub(crate) fn find_starved(&mut self) -> Vec<(StageId, JobFailure)> {
        let (slots, mut starved) = (self.executors.usable_slots(), Vec::new());
        for (&(_, stage), submission) in &mut self.submitted {
            let waiting = self.sets[&stage].waiting();
            let needed = if submission.is_barrier { waiting } else { waiting.min(1) };
            let since = submission.starved_since.unwrap_or(self.now);
            submission.starved_since = (slots < needed).then_some(since);
            if slots < needed && self.now.saturating_sub(since) >= self.policy.slot_timeout {
                starved.push((stage, JobFailure::TooFewSlots { needed, slots }));
            }
        }
        starved
    }
}
