//! What the DAG scheduler does when a task fails, an output is lost, or a rerun differs.
//!
//! Recovery only forgets and suspends. A suspended stage is surveyed again like a new one, and that
//! plans whatever it now lacks, however far back.

use std::collections::BTreeSet;

use super::DagScheduler;
use crate::retries::Mishap;
use crate::stage::State;
use crate::task_scheduler::Running;
use crate::{
    Action, ExecutorId, JobFailure, Lineage, Loss, Missing, RddId, ShuffleId, StageId, StageKind,
    Task, TaskId, TaskOutcome,
};

impl<L: Lineage> DagScheduler<L> {
    pub(crate) fn task_ended(&mut self, id: TaskId, outcome: TaskOutcome) {
        let Some(running) = self.tasks.release(id) else { return };
        if !matches!(outcome, TaskOutcome::Succeeded { .. }) {
            self.tasks.give_back(&running);
        }
        match outcome {
            TaskOutcome::Succeeded { fingerprint } => self.task_succeeded(&running, fingerprint),
            TaskOutcome::Failed => self.tasks_failed(&[running], Mishap::Error),
            TaskOutcome::Crashed => self.tasks_failed(&[running], Mishap::Crash),
            TaskOutcome::FetchFailed(missing) => self.fetch_failed(&running, missing),
        }
    }

    pub(crate) fn executor_lost(&mut self, executor: ExecutorId, loss: Loss) {
        let gone = self.tasks.remove_executor(executor, &mut self.actions);
        self.outputs.forget_executor(executor);
        for stage in self.stages.values_mut() {
            stage.attempts.strikes.retain(|&blamed| blamed != Some(executor));
        }
        self.tasks_failed(&gone, if loss == Loss::Crashed { Mishap::Crash } else { Mishap::Loss });
        self.catch_up_with_losses();
    }

    /// The deletion is on its way to the executors, and would take running tasks' output with it.
    pub(crate) fn output_dropped(&mut self, node: RddId) {
        if let Some(&writer) = self.writers.get(&ShuffleId(node)) {
            self.discard_progress(writer);
            self.suspend(writer);
        }
        self.outputs.drop_output(node, &mut self.actions);
        self.catch_up_with_losses();
    }

    fn tasks_failed(&mut self, failed: &[Running], mishap: Mishap) {
        let mut broken_barriers = BTreeSet::new();
        for running @ Running { task, .. } in failed {
            let Some(stage) = self.stages.get(&task.stage) else { continue };
            if stage.is_barrier && !broken_barriers.insert(task.stage) {
                continue;
            }
            // The tasks of a barrier stage fail as one, and so share one count.
            let charged = if stage.is_barrier { running.as_first() } else { *running };
            if self.tasks.charge(&charged, mishap) {
                self.break_barrier(*task);
            } else {
                self.fail_stage(task.stage, JobFailure::Task(*task));
            }
        }
    }

    /// Its peers may have passed barriers that a lone retry would wait at for ever.
    fn break_barrier(&mut self, task: Task) {
        match self.stages.get(&task.stage).filter(|stage| stage.is_barrier).map(|stage| stage.kind)
        {
            Some(StageKind::Result) => self.fail_stage(task.stage, JobFailure::Task(task)),
            Some(StageKind::ShuffleMap) => self.suspend(task.stage),
            None => {}
        }
    }

    fn fetch_failed(&mut self, &Running { task, executor, .. }: &Running, missing: Missing) {
        let Some(stage) = self.stages.get_mut(&task.stage) else { return };
        let attempts = &mut stage.attempts;
        // An older attempt's report is about inputs that have been replaced since. That of an
        // excluded executor may be about its own broken link.
        let is_credible =
            task.stage_attempt + 1 == attempts.started && self.tasks.executors.is_usable(executor);
        if !is_credible || attempts.reported.contains(&missing) {
            return self.break_barrier(task);
        }
        attempts.reported.push(missing);
        let known_before = attempts.first_task;
        if let State::Running { .. } = stage.state {
            attempts.strikes.push(match missing {
                Missing::MapOutput(holder) | Missing::Executor(holder) => Some(holder),
                Missing::Cached(..) | Missing::Unplanned => None,
            });
            attempts.cache_misses += u32::from(attempts.strikes.last() == Some(&None));
            if attempts.strikes.len() as u32 >= self.tasks.policy.max_stage_attempts {
                self.fail_stage(task.stage, JobFailure::FetchFailures(task));
            }
            self.break_barrier(task);
            self.suspend(task.stage);
        }
        match missing {
            Missing::MapOutput(holder) => (self.outputs.maps)
                .forget_where(|status| status.executor == holder && status.task < known_before),
            Missing::Executor(holder) => self.isolate(holder),
            Missing::Cached(rdd, partition) => self.outputs.cache.remove(rdd, partition),
            Missing::Unplanned => {}
        }
        self.catch_up_with_losses();
    }

    /// Stops relying on an executor that the driver hears from, but that its peers cannot reach.
    fn isolate(&mut self, executor: ExecutorId) {
        self.tasks.exclude(executor, &mut self.actions);
        self.outputs.forget_executor(executor);
        if !self.tasks.executors.is_usable(executor) {
            let killed = self.tasks.kill(|running| running.executor == executor, &mut self.actions);
            self.tasks_failed(&killed, Mishap::Loss);
        }
    }

    /// Has map stages run their lost maps again, and suspends the stages whose next task could
    /// only fail. Tasks that are running may have all they need, and are left to find out.
    fn catch_up_with_losses(&mut self) {
        let mut stale = Vec::new();
        for (&id, stage) in &self.stages {
            let (set, maps) = (self.tasks.set(id), &self.outputs.maps);
            let has_lost_maps = stage.kind == StageKind::ShuffleMap
                && stage.attempts.started > 0
                && set.set_done(maps.presence(ShuffleId(stage.root.id())));
            if let State::Running { shuffles, whole, .. } = &stage.state {
                let has_inputs = shuffles.iter().all(|writer| maps.statuses(writer).is_some())
                    && whole.iter().all(|node| self.outputs.cache.has_whole(node));
                if has_lost_maps && stage.is_barrier || !has_inputs && set.waiting() > 0 {
                    stale.push(id);
                }
            }
        }
        stale.into_iter().for_each(|id| self.suspend(id));
    }

    /// Voids all that was computed from the old output of `changed`, which `rerun` contradicts.
    pub(super) fn roll_back(&mut self, changed: RddId, rerun: Task) {
        for job in self.jobs.values_mut() {
            job.held.get_or_insert_default();
        }
        let derived = self.outputs.provenance.roll_back(changed);
        for &node in &derived {
            self.outputs.drop_output(node, &mut self.actions);
            self.outputs.maps.forget_history(ShuffleId(node));
        }
        let is_void = |node: &RddId| *node == changed || derived.contains(node);
        let readers = self.stages.iter().filter(|(_, stage)| stage.uses.keys().any(is_void));
        let readers: Vec<StageId> = readers.map(|(&id, _)| id).collect();
        for id in readers.into_iter().filter(|&id| id != rerun.stage) {
            let Some(stage) = self.stages.get(&id) else { continue };
            let set = self.tasks.set(id);
            if stage.kind == StageKind::Result
                && set.unfinished() < set.len()
                && self.jobs.get(&stage.job).is_some_and(|job| job.options.has_effects)
            {
                self.end_job(stage.job, Err(JobFailure::RolledBack(rerun)));
            } else {
                self.discard_progress(id);
                self.suspend(id);
            }
        }
        self.catch_up_with_losses();
    }

    /// Kills a stage's tasks, of every attempt, and takes back what they have finished.
    pub(super) fn discard_progress(&mut self, id: StageId) {
        let Some(stage) = self.stages.get(&id) else { return };
        self.tasks.kill_stage(id, &mut self.actions);
        let had_finished_some = self.tasks.set(id).set_done(|_| false);
        match stage.kind {
            StageKind::ShuffleMap => self.outputs.maps.forget_outputs(ShuffleId(stage.root.id())),
            StageKind::Result if had_finished_some => {
                self.actions.push(Action::RestartJob(stage.job))
            }
            StageKind::Result => {}
        }
    }

    /// Ends a stage's attempt, so that another is planned.
    fn suspend(&mut self, id: StageId) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        let State::Running { priority, .. } = stage.state else { return };
        stage.state = State::Waiting { parents: BTreeSet::new() };
        if stage.is_barrier {
            self.tasks.kill_stage(id, &mut self.actions);
        }
        self.tasks.suspend(priority);
        self.ready.insert(id);
        self.actions.push(Action::EndStage(id));
    }
}
