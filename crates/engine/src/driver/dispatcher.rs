//! Feeds the scheduler with events and carries out its actions. Nothing here blocks.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

use crossbeam_channel::Sender;
use firesteel_scheduler::{
    self as scheduler, Action, JobFailure, MapStatuses, RemotePartition, Scheduler, TaskOutcome,
};
use foldhash::{HashMap, HashSet};

use super::backend::{Backend, Listener};
use super::barrier::Barrier;
use super::inbox::{Delivery, Inbox, Mail, Payload};
use crate::blocks::{BlockService, CacheChange, Owner};
use crate::claim::Chore;
use crate::conf::Settings;
use crate::protocol::{
    JobProperties, StageDescription, TaskOutput, TaskReport, ToDriver, ToExecutor,
};
use crate::task::result_too_large;
use crate::{
    Claim, Error, ErrorKind, Event, ExecutorId, JobId, JobStatus, Lineage, Node, RddId, Result,
    ResultRoute, ShuffleId, StageId, StageKind, StatusTracker, Task, TaskBinary, net,
};

struct ActiveJob {
    inbox: Arc<Inbox>,
    properties: JobProperties,
    result_bytes: u64,
    /// Why the driver itself is cancelling it.
    verdict: Option<Error>,
}

struct ActiveStage {
    job: JobId,
    root: Node,
    description: Arc<StageDescription>,
    inputs: Vec<(ShuffleId, MapStatuses)>,
    /// The executors that have been sent the task binary.
    informed: HashSet<ExecutorId>,
    barrier: Barrier,
}

/// What the task whose end is being handled has brought, for the actions that refer to it.
#[derive(Default)]
struct Ended {
    payload: Option<Payload>,
    bytes: u64,
    accumulated: Vec<(u64, bytes::Bytes)>,
    error: Option<Error>,
}

pub(super) struct Dispatcher {
    scheduler: Scheduler<Node>,
    settings: Settings,
    blocks: Arc<BlockService>,
    backends: BTreeMap<ExecutorId, Backend>,
    jobs: BTreeMap<JobId, ActiveJob>,
    stages: HashMap<StageId, ActiveStage>,
    status: StatusTracker,
    subscribers: Vec<mpsc::Sender<Event>>,
    cleaner: Sender<Chore>,
    next_job: JobId,
    is_stopped: bool,
}

impl Dispatcher {
    pub(super) fn new(
        settings: &Settings,
        blocks: Arc<BlockService>,
        status: StatusTracker,
        cleaner: Sender<Chore>,
    ) -> Self {
        Self {
            scheduler: Scheduler::new(settings.max_failures),
            settings: settings.clone(),
            blocks,
            backends: BTreeMap::new(),
            jobs: BTreeMap::new(),
            stages: HashMap::default(),
            status,
            subscribers: Vec::new(),
            cleaner,
            next_job: JobId::default(),
            is_stopped: false,
        }
    }

    pub(super) fn add_executor(&mut self, executor: ExecutorId, slots: u32, backend: Backend) {
        self.backends.insert(executor, backend);
        self.emit(Event::ExecutorJoined { executor, slots });
        self.handle(scheduler::Event::ExecutorJoined { executor, slots });
    }

    pub(super) fn check_running(&self) -> Result<()> {
        if self.is_stopped { Err(stopped()) } else { Ok(()) }
    }

    pub(super) fn submit(
        &mut self,
        root: Node,
        partitions: Vec<u32>,
        properties: JobProperties,
    ) -> Result<(JobId, Arc<Inbox>)> {
        self.check_running()?;
        let (job, inbox) = (self.next_job.advance(), Arc::new(Inbox::default()));
        let group = properties.local.get(JobProperties::GROUP).cloned();
        self.emit(Event::JobStarted { job, name: root.label().to_string(), group });
        let active = ActiveJob { inbox: inbox.clone(), properties, result_bytes: 0, verdict: None };
        self.jobs.insert(job, active);
        self.handle(scheduler::Event::JobSubmitted { job, root, partitions });
        Ok((job, inbox))
    }

    pub(super) fn cancel_where(&mut self, matches: impl Fn(JobId, &JobProperties) -> bool) {
        let chosen = self.jobs.iter().filter(|(id, job)| matches(**id, &job.properties));
        for job in chosen.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.handle(scheduler::Event::JobCancelled(job));
        }
    }

    fn abort(&mut self, job: JobId, error: Error) {
        self.jobs.entry(job).and_modify(|job| job.verdict = Some(error));
        self.handle(scheduler::Event::JobCancelled(job));
    }

    pub(super) fn unpin(&mut self, rdd: RddId) {
        self.handle(scheduler::Event::Unpinned(rdd));
    }

    /// Frees some blocks everywhere, whether a stage needs them or not.
    pub(super) fn free(&mut self, owner: Owner) {
        if let Owner::Rdd(rdd) = owner {
            self.handle(scheduler::Event::OutputDropped(rdd));
        }
        self.remove_blocks(owner);
    }

    /// They are out of reach at once, so that a stage that writes them anew cannot lose its own.
    fn remove_blocks(&self, owner: Owner) {
        self.tell_remote_executors(&ToExecutor::Free(owner));
        if let Some(blocks) = self.blocks.manager.remove(owner) {
            let _ = self.cleaner.send(Chore::Discard(Box::new(blocks)));
        }
    }

    fn max_result(&self, properties: &JobProperties) -> u64 {
        if properties.is_streamed { u64::MAX } else { self.settings.max_result }
    }

    pub(super) fn tell_remote_executors(&self, message: &ToExecutor) {
        let remote = self.backends.values().filter(|b| matches!(b, Backend::Remote { .. }));
        remote.for_each(|backend| backend.send(message.clone()));
    }

    pub(super) fn subscribe(&mut self) -> mpsc::Receiver<Event> {
        let (subscriber, events) = mpsc::channel();
        self.subscribers.push(subscriber);
        events
    }

    /// Fails all jobs, and returns the backends for the caller to stop without the lock.
    pub(super) fn stop(&mut self) -> Vec<Backend> {
        self.is_stopped = true;
        while let Some((&job, _)) = self.jobs.last_key_value() {
            self.abort(job, stopped());
        }
        self.subscribers.clear();
        std::mem::take(&mut self.backends).into_values().collect()
    }

    fn emit(&mut self, event: Event) {
        self.status.record(&event);
        self.subscribers.retain(|subscriber| subscriber.send(event.clone()).is_ok());
    }

    fn send(&self, executor: ExecutorId, message: ToExecutor) {
        if let Some(backend) = self.backends.get(&executor) {
            backend.send(message);
        }
    }

    fn handle(&mut self, event: scheduler::Event<Node>) {
        self.handle_for(event, Ended::default());
    }

    fn handle_for(&mut self, event: scheduler::Event<Node>, mut ended: Ended) {
        let mut too_large = None;
        for action in self.scheduler.handle(event) {
            match action {
                Action::StartStage { stage, job, kind, root, tasks, inputs, cached } => {
                    let description = self.describe(stage, job, kind, tasks, (&root, &cached));
                    self.start_stage(job, root, description, inputs);
                }
                Action::SkipStage { stage, job, root } => {
                    self.emit(Event::StageSkipped { stage, job, name: root.label().to_string() });
                }
                Action::ReleaseAncestors(node) => node.release_ancestors(),
                Action::DropOutput(rdd) => self.remove_blocks(Owner::Rdd(rdd)),
                Action::EndStage(stage) => self.end_stage(stage),
                Action::LaunchTask { task, executor, remote } => {
                    self.launch(task, executor, remote)
                }
                Action::KillTask { task, executor } => self.send(executor, ToExecutor::Kill(task)),
                Action::AcceptTask { job, result } => {
                    too_large = self.accept(job, result, std::mem::take(&mut ended));
                }
                Action::EndJob(job, outcome) => {
                    self.end_job(job, outcome.map_err(|why| explain(job, why, &ended)));
                }
            }
        }
        if let Some(job) = too_large {
            self.handle(scheduler::Event::JobCancelled(job));
        }
    }

    /// Serializes the stage's task binary, once for all its tasks.
    fn describe(
        &self,
        id: StageId,
        job: JobId,
        kind: StageKind,
        tasks: u32,
        (root, cached): (&Node, &[RddId]),
    ) -> StageDescription {
        let properties = self.jobs.get(&job).map(|job| job.properties.clone()).unwrap_or_default();
        // Numbers and bytes always encode. If they did not, each task would fail to load this.
        let binary =
            net::encode(&TaskBinary::of(root, cached), Vec::new()).unwrap_or_default().into();
        let (max_direct_result, max_result) =
            (self.settings.max_direct_result, self.max_result(&properties));
        StageDescription {
            id,
            kind,
            root: root.id(),
            tasks,
            binary,
            properties,
            max_direct_result,
            max_result,
        }
    }

    fn start_stage(
        &mut self,
        job: JobId,
        root: Node,
        description: StageDescription,
        inputs: Vec<(ShuffleId, MapStatuses)>,
    ) {
        let StageDescription { id, kind, tasks, .. } = description;
        self.emit(Event::StageStarted {
            stage: id,
            job,
            name: root.label().to_string(),
            kind,
            tasks,
        });
        let (description, (informed, barrier)) = (Arc::new(description), Default::default());
        self.stages.insert(id, ActiveStage { job, root, description, inputs, informed, barrier });
    }

    fn end_stage(&mut self, id: StageId) {
        for executor in self.stages.remove(&id).into_iter().flat_map(|stage| stage.informed) {
            self.send(executor, ToExecutor::ForgetStage(id));
        }
        self.emit(Event::StageEnded { stage: id });
    }

    fn launch(&mut self, task: Task, executor: ExecutorId, remote: Vec<RemotePartition>) {
        if let Some(stage) = self.stages.get_mut(&task.stage)
            && stage.informed.insert(executor)
        {
            let binary = ToExecutor::Stage(stage.description.clone(), stage.inputs.clone());
            self.send(executor, binary);
        }
        self.send(executor, ToExecutor::Launch(task, remote));
        self.emit(Event::TaskStarted { task, executor });
    }

    /// Hands a task's output to its job, or returns the job if its results have grown too large.
    fn accept(&mut self, id: JobId, result: Option<u32>, ended: Ended) -> Option<JobId> {
        let job = self.jobs.get_mut(&id)?;
        let Ended { payload, bytes, accumulated, .. } = ended;
        job.result_bytes += bytes;
        if job.result_bytes > self.settings.max_result && !job.properties.is_streamed {
            job.verdict = Some(result_too_large(self.settings.max_result));
            return Some(id);
        }
        if result.is_some() || !accumulated.is_empty() {
            let delivery = Delivery { result: result.zip(payload), bytes, accumulated };
            job.inbox.post(Mail::Delivery(delivery));
        }
        None
    }

    fn end_job(&mut self, id: JobId, outcome: Result<()>) {
        let Some(job) = self.jobs.remove(&id) else { return };
        let outcome = job.verdict.map_or(outcome, Err);
        let status = if outcome.is_ok() { JobStatus::Succeeded } else { JobStatus::Failed };
        self.emit(Event::JobEnded { job: id, status });
        job.inbox.post(Mail::End(outcome));
    }

    fn task_ended(&mut self, task: Task, executor: ExecutorId, report: TaskReport) {
        let TaskReport { output, accumulated, metrics } = report;
        let mut ended = Ended { accumulated, ..Ended::default() };
        let route = output.map(|output| match output {
            TaskOutput::Shuffle => ResultRoute::Shuffle,
            TaskOutput::Direct(pieces) => {
                (ended.payload, ended.bytes) =
                    (Some(Payload::Direct(pieces)), metrics.output_bytes);
                ResultRoute::Direct
            }
            TaskOutput::Indirect(block) => {
                let claim = Claim::new(block.owner, self.cleaner.clone());
                claim.expect_blocks();
                let payload = Payload::Indirect { holder: executor, block, claim };
                (ended.payload, ended.bytes) = (Some(payload), metrics.output_bytes);
                ResultRoute::Indirect
            }
        });
        let outcome = match &route {
            Ok(_) => TaskOutcome::Succeeded,
            Err(error) if error.kind() == ErrorKind::ProcessLost => TaskOutcome::Crashed,
            Err(error) if error.kind() == ErrorKind::FetchFailed => TaskOutcome::FetchFailed,
            Err(_) => TaskOutcome::Failed,
        };
        let stage = self.stages.get(&task.stage);
        ended.error =
            route.clone().err().zip(stage).map(|(error, stage)| locate(error, task, stage));
        let route = route.map_err(|error| error.message().to_owned());
        self.emit(Event::TaskEnded { task, executor, metrics, outcome: route });
        self.handle_for(scheduler::Event::TaskEnded { task: task.id, outcome }, ended);
        self.update_barrier(task.stage, |barrier| barrier.finish(task));
    }

    fn update_barrier(&mut self, stage: StageId, update: impl FnOnce(&mut Barrier)) {
        let Some(stage) = self.stages.get_mut(&stage) else { return };
        let job = stage.job;
        update(&mut stage.barrier);
        match stage.barrier.poll(stage.description.tasks) {
            Ok(None) => {}
            Ok(Some((tasks, messages))) => {
                for (task, executor) in tasks {
                    self.send(executor, ToExecutor::Gathered(task, messages.clone()));
                }
            }
            Err(error) => self.abort(job, error),
        }
    }
}

impl Listener for Dispatcher {
    fn receive(&mut self, executor: ExecutorId, message: ToDriver) {
        match message {
            ToDriver::Ended { task, report, cache_changes } => {
                for CacheChange { rdd, partition, is_cached } in cache_changes {
                    self.handle(match is_cached {
                        true => scheduler::Event::PartitionCached { rdd, partition, executor },
                        false => scheduler::Event::PartitionEvicted { rdd, partition, executor },
                    });
                }
                self.task_ended(task, executor, report);
            }
            ToDriver::AllGather(task, message) => {
                self.update_barrier(task.stage, |barrier| barrier.arrive(task, executor, message));
            }
        }
    }

    fn lose(&mut self, executor: ExecutorId) {
        if self.backends.remove(&executor).is_some() {
            self.emit(Event::ExecutorLost { executor });
            self.handle(scheduler::Event::ExecutorLost(executor));
        }
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, "the context has been stopped")
        .hint("make a new context, and new RDDs from it")
}

fn locate(error: Error, task: Task, stage: &ActiveStage) -> Error {
    let Task { partition, stage: id, attempt, .. } = task;
    let attempts =
        if attempt > 0 { format!(", in {} attempts", attempt + 1) } else { String::new() };
    let (job, label) = (stage.job, stage.root.label());
    error.at(format!("job {job}, partition {partition} of stage {id} ({label}){attempts}"))
}

fn explain(job: JobId, failure: JobFailure, ended: &Ended) -> Error {
    match failure {
        JobFailure::Task(_) => {
            ended.error.clone().unwrap_or_else(|| Error::internal("a task failed without an error"))
        }
        JobFailure::Cancelled => {
            Error::new(ErrorKind::Cancelled, format!("job {job} was cancelled"))
        }
        JobFailure::ExecutorLost(executor) => {
            Error::new(ErrorKind::ProcessLost, format!("executor {executor} died during job {job}"))
                .hint("look for the cause on standard error, then run the action again")
        }
        JobFailure::TooFewSlots { slots: 0, .. } => {
            Error::new(ErrorKind::ProcessLost, "every executor has died").hint("make a new context")
        }
        JobFailure::TooFewSlots { needed, slots } => {
            let message =
                format!("a barrier stage needs {needed} slots at once, and there are {slots}");
            Error::new(ErrorKind::LimitExceeded, message)
                .hint("use fewer partitions, or a master with more slots")
        }
    }
}
