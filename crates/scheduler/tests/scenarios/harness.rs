//! A pretend cluster around the real scheduler, which checks the invariants after every event.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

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

pub(crate) struct Cluster {
    scheduler: Scheduler<Rdd>,
    slots: BTreeMap<ExecutorId, u32>,
    running: BTreeMap<TaskId, (Task, ExecutorId)>,
    started: Vec<StageId>,
    next_job: JobId,
}

impl Cluster {
    pub(crate) fn new(slots: &[u32], max_failures: u32) -> Self {
        let mut cluster = Self {
            scheduler: Scheduler::new(max_failures),
            slots: (0..).map(ExecutorId).zip(slots.iter().copied()).collect(),
            running: BTreeMap::new(),
            started: Vec::new(),
            next_job: JobId(0),
        };
        for (executor, slots) in cluster.slots.clone() {
            cluster.handle(Event::ExecutorJoined { executor, slots });
        }
        cluster
    }

    pub(crate) fn submit(&mut self, rdd: &Rdd) -> Vec<String> {
        let job = self.next_job.advance();
        let partitions = (0..rdd.partitions).collect();
        self.handle(Event::JobSubmitted { job, root: rdd.map(), partitions })
    }

    pub(crate) fn end(&mut self, stage: u64, partition: u32, outcome: TaskOutcome) -> Vec<String> {
        let wanted = |task: &Task| task.stage.0 == stage && task.partition == partition;
        let running = self.running.values().find(|(task, _)| wanted(task));
        let task = running.expect("the task is running").0.id;
        self.running.remove(&task);
        self.handle(Event::TaskEnded { task, outcome })
    }

    pub(crate) fn finish(&mut self, stage: u64, partition: u32) -> Vec<String> {
        self.end(stage, partition, TaskOutcome::Succeeded)
    }

    /// Lets every task succeed until none is left, and checks that no state is.
    pub(crate) fn drain(&mut self) -> Vec<String> {
        let mut story = Vec::new();
        while let Some(&(task, _)) = self.running.values().next() {
            story.extend(self.finish(task.stage.0, task.partition));
        }
        assert!(self.scheduler.is_idle());
        story
    }

    pub(crate) fn cache(&mut self, rdd: &Rdd, partition: u32, executor: u32) {
        let executor = ExecutorId(executor);
        self.handle(Event::PartitionCached { rdd: rdd.id, partition, executor });
    }

    pub(crate) fn lose(&mut self, executor: u32) -> Vec<String> {
        self.running.retain(|_, (_, place)| place.0 != executor);
        self.slots.remove(&ExecutorId(executor));
        self.handle(Event::ExecutorLost(ExecutorId(executor)))
    }

    /// Sends an event, and tells each action that follows as a line of text.
    pub(crate) fn handle(&mut self, event: Event<Rdd>) -> Vec<String> {
        let mut actions = self.scheduler.handle(event);
        actions.retain(|action| !matches!(action, Action::ReleaseAncestors(_)));
        actions.into_iter().map(|action| self.carry_out(action)).collect()
    }

    fn carry_out(&mut self, action: Action<Rdd>) -> String {
        match action {
            Action::StartStage { stage, kind, tasks, root, inputs, .. } => {
                assert!(tasks <= root.partitions);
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
                let fetches: String = remote
                    .iter()
                    .map(|input| format!(" fetching from {}", input.executor))
                    .collect();
                format!("launch {}.{} on {executor}{fetches}", task.stage, task.partition)
            }
            Action::KillTask { task, .. } => {
                let (task, _) = self.running[&task];
                format!("kill {}.{}", task.stage, task.partition)
            }
            Action::AcceptTask { result: Some(index), job } => format!("result {index} of {job}"),
            Action::AcceptTask { result: None, .. } => "map output".to_owned(),
            Action::ReleaseAncestors(_) => unreachable!(),
            Action::DropOutput(_) => "drop output".to_owned(),
            Action::EndJob(job, Ok(())) => format!("job {job} done"),
            Action::EndJob(job, Err(JobFailure::Task(task))) => {
                format!("job {job} failed after {} attempts", task.attempt + 1)
            }
            Action::EndJob(job, Err(failure)) => format!("job {job} {failure:?}"),
        }
    }
}
