//! Carries out the scheduler's actions.

use firesteel_scheduler::{self as scheduler, Action, JobFailure, StageStart};

use super::Dispatcher;
use crate::blocks::Owner;
use crate::driver::failures::{Causes, explain};
use crate::driver::inbox::{Mail, Payload};
use crate::driver::stages::ActiveStage;
use crate::protocol::{ResultUse, ToExecutor, Updates};
use crate::task::result_too_large;
use crate::{
    Error, ErrorKind, Event, ExecutorId, Graph, JobId, JobStatus, Node, StageId, StageKind, Task,
    log,
};

/// How many stages that have ended can still be named in an error.
const NAMED_STAGES: usize = 1000;

/// What has come with an event, for the actions that refer to it.
#[derive(Default)]
pub(super) struct Occasion {
    /// The result of the task that has ended, and its size.
    pub(super) result: Option<(Payload, u64)>,
    pub(super) updates: Updates,
    pub(super) causes: Causes,
    pub(super) lost: Option<(ExecutorId, (Error, String))>,
}

/// An event that an action gives rise to. It must wait for the other actions.
type Sequel = (scheduler::Event<Node>, Option<Error>);

impl Dispatcher {
    pub(super) fn handle_on(&mut self, event: scheduler::Event<Node>, mut occasion: Occasion) {
        let actions = self.scheduler.handle(self.started.elapsed(), event);
        let sequels: Vec<Sequel> = actions
            .into_iter()
            .filter_map(|action| self.carry_out(action, &mut occasion))
            .collect();
        for (event, verdict) in sequels {
            let causes = Causes { verdict, ..Causes::default() };
            self.handle_on(event, Occasion { causes, ..Occasion::default() });
        }
    }

    fn carry_out(&mut self, action: Action<Node>, occasion: &mut Occasion) -> Option<Sequel> {
        match action {
            Action::StartStage(start) => return self.start_stage(start),
            Action::SkipStage { stage, job, root } => {
                let (name, graph) = (root.label().to_string(), Graph::of(&root, &[]));
                self.emit(Event::StageSkipped { stage, job, name, graph });
            }
            Action::EndStage(stage) => self.end_stage(stage),
            Action::LaunchTask { task, executor, remote } => {
                let Some(stage) = self.stages.get_mut(&task.stage) else {
                    // The stage was refused, but the task's slot must still come free.
                    let outcome = scheduler::TaskOutcome::Failed;
                    return Some((scheduler::Event::TaskEnded { task: task.id, outcome }, None));
                };
                stage.places.iter_mut().for_each(|all| _ = all.insert(task.partition, executor));
                if let Some(binary) = stage.introduce(executor) {
                    self.send(executor, binary);
                }
                self.send(executor, ToExecutor::Launch(task, remote));
                self.emit(Event::TaskStarted { task, executor });
            }
            Action::KillTask { task, executor } => self.send(executor, ToExecutor::Kill(task)),
            Action::AbandonTask(task) => self.abandon(task, occasion),
            Action::AcceptTask { job, root, kind: StageKind::ShuffleMap, index } => {
                self.ledger.record((root, index), Some(job), std::mem::take(&mut occasion.updates));
            }
            Action::AcceptTask { job, root, index, .. } => {
                return self.accept(job, (root, index), occasion);
            }
            Action::RestartJob(job) => self.restart_job(job),
            Action::ExcludeExecutor(executor) => {
                let place = self.whereabouts(executor);
                log!(
                    WARN,
                    "executor {executor}{place} keeps failing or cannot be reached by the others, and is set aside"
                );
                self.emit(Event::ExecutorExcluded { executor });
            }
            Action::ReleaseAncestors(node) => node.release_ancestors(),
            Action::DropOutput(rdd) => {
                self.tell_remote_executors(&ToExecutor::Free(Owner::Rdd(rdd)));
                self.remove_own_blocks(Owner::Rdd(rdd));
                self.emit(Event::OutputFreed { rdd });
            }
            Action::EndJob(job, outcome) => self.end_job(job, outcome, &occasion.causes),
        }
        None
    }

    fn start_stage(&mut self, start: StageStart<Node>) -> Option<Sequel> {
        let StageStart { stage, attempt, job, kind, tasks, .. } = start;
        let name = start.root.label().to_string();
        log!(INFO, "stage {stage} of job {job} starts {tasks} tasks: {name}");
        self.stage_names.insert(stage, name.clone());
        if self.stage_names.len() > NAMED_STAGES + self.stages.len() {
            let ended = self.stage_names.keys().find(|id| !self.stages.contains_key(id)).copied();
            ended.inspect(|id| _ = self.stage_names.remove(id));
        }
        let graph = Graph::of(&start.root, &start.kept);
        self.emit(Event::StageStarted { stage, attempt, job, name, kind, tasks, graph });
        let properties = self.jobs.get(&job).map(|job| job.properties.clone()).unwrap_or_default();
        let limits = (self.settings.max_direct_result, self.max_result(properties.results));
        match ActiveStage::new(start, properties, limits) {
            Ok(active) => self.stages.insert(stage, active),
            Err(error) => return Some((scheduler::Event::StageRefused(stage), Some(error))),
        };
        None
    }

    fn max_result(&self, results: ResultUse) -> u64 {
        if results == ResultUse::Streamed { u64::MAX } else { self.settings.max_result }
    }

    fn end_stage(&mut self, id: StageId) {
        for executor in self.stages.remove(&id).into_iter().flat_map(|stage| stage.informed) {
            self.send(executor, ToExecutor::ForgetStage(id));
        }
        self.emit(Event::StageEnded { stage: id });
    }

    fn abandon(&mut self, task: Task, occasion: &mut Occasion) {
        let Some((executor, failure)) = occasion.lost.clone() else { return };
        let (outcome, (metrics, is_killed, notes)) =
            (Err(failure.0.message().to_owned()), Default::default());
        self.emit(Event::TaskEnded { task, executor, metrics, outcome, is_killed, notes });
        occasion.causes.of_tasks.insert(task.id, failure);
    }

    /// Hands a result to its job, or cancels the job if its results have grown too large.
    fn accept(
        &mut self,
        id: JobId,
        place @ (_, index): (crate::RddId, u32),
        occasion: &mut Occasion,
    ) -> Option<Sequel> {
        let limit = self.max_result(self.jobs.get(&id)?.properties.results);
        let (job, (payload, bytes)) = (self.jobs.get_mut(&id)?, occasion.result.take()?);
        job.result_bytes += bytes;
        if job.result_bytes > limit {
            job.verdict = Some(result_too_large(limit));
            return Some((scheduler::Event::JobCancelled(id), None));
        }
        job.inbox.post(Mail::Result { index, payload, bytes });
        let updates = std::mem::take(&mut occasion.updates);
        match job.properties.results {
            // No rollback takes these back, so they can be watched as they grow.
            ResultUse::Effects => job.inbox.post(Mail::Updates(updates)),
            ResultUse::Held | ResultUse::Streamed => self.ledger.record(place, Some(id), updates),
        }
        None
    }

    fn restart_job(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        job.result_bytes = 0;
        job.inbox.post(Mail::Restart);
        log!(WARN, "job {id} starts again, because a lost map output came out differently");
        self.emit(Event::JobRestarted { job: id });
    }

    fn end_job(&mut self, id: JobId, outcome: Result<(), JobFailure>, causes: &Causes) {
        let Some(job) = self.jobs.remove(&id) else { return };
        let explained =
            |failure| explain((id, failure), causes, &self.stage_names, self.obstacle.as_deref());
        let outcome = job.verdict.map_or_else(|| outcome.map_err(explained), Err);
        let status = match outcome.as_ref().map_err(Error::kind) {
            Ok(()) => JobStatus::Succeeded,
            Err(ErrorKind::Cancelled | ErrorKind::Stopped) => JobStatus::Cancelled,
            Err(_) => JobStatus::Failed,
        };
        let error = outcome.as_ref().err().map(|error| error.for_logs(self.settings.shows_records));
        self.emit(Event::JobEnded { job: id, status, error });
        job.inbox.post(Mail::Updates(self.ledger.settle(id, &job.root)));
        job.inbox.post(Mail::End(outcome));
    }
}
