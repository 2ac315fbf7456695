//! A pretend cluster around the real scheduler, which checks the invariants after every event.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use std::time::Duration;

use firesteel_scheduler::*;

#[derive(Clone, Debug)]
pub(crate) struct Rdd {
    id: RddId,
    partitions: u32,
    dependencies: Rc<Vec<Dependency<Rdd>>>,
    persisted: bool,
    barrier: bool,
    pinned: bool,
}

impl Rdd {
    pub(crate) fn new(partitions: u32, dependencies: Vec<Dependency<Rdd>>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = RddId(NEXT.fetch_add(1, Ordering::Relaxed));
        let dependencies = Rc::new(dependencies);
        Self { id, partitions, dependencies, persisted: false, barrier: false, pinned: true }
    }

    pub(crate) fn source(partitions: u32) -> Self {
        Self::new(partitions, Vec::new())
    }

    pub(crate) fn zip(&self, other: &Self) -> Self {
        let narrow = |parent: &Self| Dependency::Narrow(parent.clone(), Mapping::OneToOne);
        Self::new(self.partitions, vec![narrow(self), narrow(other)])
    }

    pub(crate) fn map(&self) -> Self {
        Self::new(self.partitions, vec![Dependency::Narrow(self.clone(), Mapping::OneToOne)])
    }

    pub(crate) fn shuffle(&self, partitions: u32) -> Self {
        Self::new(partitions, vec![Dependency::Shuffle(self.map())])
    }

    /// A shuffle that no handle of the user's pins.
    pub(crate) fn passing_shuffle(&self) -> Self {
        Self::new(1, vec![Dependency::Shuffle(Self { pinned: false, ..self.map() })])
    }

    pub(crate) fn persisted(self) -> Self {
        Self { persisted: true, ..self }
    }

    pub(crate) fn barrier(self) -> Self {
        Self { barrier: true, ..self }
    }
}

impl Lineage for Rdd {
    fn id(&self) -> RddId {
        self.id
    }

    fn partitions(&self) -> u32 {
        self.partitions
    }

    fn dependencies(&self) -> Vec<Dependency<Self>> {
        self.dependencies.to_vec()
    }

    fn is_persisted(&self) -> bool {
        self.persisted
    }

    fn is_pinned(&self) -> bool {
        self.pinned
    }

    fn is_barrier(&self) -> bool {
        self.barrier
    }
}

pub(crate) const DONE: TaskOutcome = TaskOutcome::Succeeded { fingerprint: 0 };
/// The success of a map task that has written something else than before.
pub(crate) const DIFFERENT: TaskOutcome = TaskOutcome::Succeeded { fingerprint: 1 };

pub(crate) fn damaged_on(executor: u32) -> TaskOutcome {
    TaskOutcome::FetchFailed(Missing::MapOutput(ExecutorId(executor)))
}

pub(crate) struct Cluster {
    scheduler: Scheduler<Rdd>,
    now: Duration,
    slots: BTreeMap<ExecutorId, u32>,
    running: BTreeMap<TaskId, (Task, ExecutorId)>,
    started: Vec<StageId>,
    next_job: JobId,
    next_executor: ExecutorId,
}

impl Cluster {
    pub(crate) fn new(slots: &[u32], max_failures: u32) -> Self {
        Self::with(slots, Policy { max_failures, ..Policy::default() })
    }

    pub(crate) fn with(slots: &[u32], policy: Policy) -> Self {
        let (now, running, started, next_job, next_executor) = Default::default();
        let scheduler = Scheduler::new(policy);
        let mut cluster = Self {
            scheduler,
            now,
            slots: BTreeMap::new(),
            running,
            started,
            next_job,
            next_executor,
        };
        slots.iter().for_each(|&slots| _ = cluster.join(slots));
        cluster
    }

    pub(crate) fn join(&mut self, slots: u32) -> Vec<String> {
        let executor = self.next_executor.advance();
        self.slots.insert(executor, slots);
        self.handle(Event::ExecutorJoined { executor, slots })
    }

    pub(crate) fn submit(&mut self, rdd: &Rdd) -> Vec<String> {
        self.submit_with(rdd, JobOptions::default())
    }

    pub(crate) fn submit_with(&mut self, rdd: &Rdd, options: JobOptions) -> Vec<String> {
        let (job, partitions) = (self.next_job.advance(), (0..rdd.partitions).collect());
        self.handle(Event::JobSubmitted { job, root: rdd.map(), partitions, options })
    }

    /// The oldest running attempt at a partition.
    pub(crate) fn task(&self, stage: u64, partition: u32) -> TaskId {
        let wanted = |task: &Task| task.stage.0 == stage && task.partition == partition;
        self.running.values().find(|(task, _)| wanted(task)).expect("the task is running").0.id
    }

    pub(crate) fn end(&mut self, stage: u64, partition: u32, outcome: TaskOutcome) -> Vec<String> {
        self.end_task(self.task(stage, partition), outcome)
    }

    pub(crate) fn end_task(&mut self, task: TaskId, outcome: TaskOutcome) -> Vec<String> {
        self.running.remove(&task);
        self.handle(Event::TaskEnded { task, outcome })
    }

    pub(crate) fn finish(&mut self, stage: u64, partition: u32) -> Vec<String> {
        self.end(stage, partition, DONE)
    }

    /// Lets all tasks of a stage succeed, and tells what the last one led to.
    pub(crate) fn finish_stage(&mut self, stage: u64) -> Vec<String> {
        let mut story = Vec::new();
        while let Some(&(task, _)) = self.running.values().find(|(task, _)| task.stage.0 == stage) {
            story = self.end_task(task.id, DONE);
        }
        story
    }

    /// Lets every task succeed until none is left, and checks that no state is.
    pub(crate) fn drain(&mut self) -> Vec<String> {
        let mut story = Vec::new();
        while let Some(&task) = self.running.keys().next() {
            story.extend(self.end_task(task, DONE));
        }
        assert!(self.scheduler.is_idle());
        story
    }

    /// Drains, and checks that the last thing to happen is a job's success.
    #[track_caller]
    pub(crate) fn succeeds(&mut self) {
        let story = self.drain();
        assert!(story.last().is_some_and(|line| line.ends_with(" done")), "{story:?}");
    }

    pub(crate) fn cached_name(&self, rdd: &Rdd, partition: u32) -> CachedPartition {
        CachedPartition { rdd: rdd.id, generation: self.scheduler.generation(rdd.id), partition }
    }

    pub(crate) fn cache(&mut self, rdd: &Rdd, partition: u32, executor: u32) {
        self.handle(Event::PartitionCached(self.cached_name(rdd, partition), ExecutorId(executor)));
    }

    pub(crate) fn lose(&mut self, executor: u32) -> Vec<String> {
        self.lose_by(executor, Loss::External)
    }

    pub(crate) fn lose_by(&mut self, executor: u32, loss: Loss) -> Vec<String> {
        self.slots.remove(&ExecutorId(executor));
        self.handle(Event::ExecutorLost(ExecutorId(executor), loss))
    }

    pub(crate) fn wait(&mut self, seconds: u64) -> Vec<String> {
        self.now += Duration::from_secs(seconds);
        self.handle(Event::Tick)
    }

    /// Sends an event, and tells each action that follows as a line of text.
    pub(crate) fn handle(&mut self, event: Event<Rdd>) -> Vec<String> {
        let actions = self.scheduler.handle(self.now, event);
        actions.into_iter().filter_map(|action| self.carry_out(action)).collect()
    }

    fn carry_out(&mut self, action: Action<Rdd>) -> Option<String> {
        Some(match action {
            Action::StartStage(StageStart { stage, kind, tasks, root, inputs, .. }) => {
                assert!(tasks <= root.partitions && !self.started.contains(&stage));
                self.started.push(stage);
                let maps: usize = inputs.iter().map(|(_, statuses)| statuses.len()).sum();
                format!("start {stage}: {tasks} {kind:?} reading {maps}")
            }
            Action::SkipStage { stage, .. } => format!("skip {stage}"),
            Action::EndStage(stage) => {
                self.started.retain(|started| *started != stage);
                format!("end {stage}")
            }
            Action::LaunchTask { task, executor, remote } => {
                assert!(
                    self.started.contains(&task.stage),
                    "a task of a stage that is not running"
                );
                assert!(self.running.insert(task.id, (task, executor)).is_none());
                let busy = self.running.values().filter(|(_, place)| *place == executor).count();
                assert!(busy as u32 <= self.slots[&executor], "more tasks than slots");
                let fetches: String =
                    remote.iter().map(|(_, holder)| format!(" fetching from {holder}")).collect();
                format!("launch {}.{} on {executor}{fetches}", task.stage, task.partition)
            }
            Action::KillTask { task, .. } => {
                let (task, _) = self.running[&task];
                format!("kill {}.{}", task.stage, task.partition)
            }
            Action::AbandonTask(task) => {
                self.running.remove(&task.id).expect("it was running");
                return None;
            }
            Action::AcceptTask { kind: StageKind::Result, index, job, .. } => {
                format!("result {index} of {job}")
            }
            Action::AcceptTask { .. } => "map output".to_owned(),
            Action::RestartJob(job) => format!("restart job {job}"),
            Action::ExcludeExecutor(executor) => format!("exclude {executor}"),
            Action::ReleaseAncestors(_) => return None,
            Action::DropOutput(_) => "drop output".to_owned(),
            Action::EndJob(job, Ok(())) => format!("job {job} done"),
            Action::EndJob(job, Err(JobFailure::Task(task))) => {
                format!("job {job} failed after {} attempts", task.attempt + 1)
            }
            Action::EndJob(job, Err(JobFailure::FetchFailures(_))) => {
                format!("job {job} FetchFailures")
            }
            Action::EndJob(job, Err(JobFailure::RolledBack(_))) => format!("job {job} RolledBack"),
            Action::EndJob(job, Err(failure)) => format!("job {job} {failure:?}"),
        })
    }
}
