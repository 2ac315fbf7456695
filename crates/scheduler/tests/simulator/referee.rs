//! Checks every action against what the scheduler has been told, and keeps its own books to do so.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_scheduler::*;

use crate::graph::{Rdd, Value};

/// How often each kind of thing happened, to show that the seeds reach it.
pub(crate) type Tally = BTreeMap<&'static str, u64>;

pub(crate) const MUST_OCCUR: [&str; 10] = [
    "job succeeded",
    "job restarted",
    "job cancelled",
    "job failed: task",
    "job failed: fetches",
    "job failed: rollback",
    "job failed: slots",
    "executor excluded",
    "second copy",
    "zombie accepted",
];

struct Job {
    root: Rdd,
    partitions: Vec<u32>,
    has_effects: bool,
    results: BTreeMap<u32, Value>,
}

struct Stage {
    root: Rdd,
    attempt: u32,
    is_running: bool,
    /// Tasks that ended without output, by partition, and fetch failures in all.
    failures: BTreeMap<u32, u32>,
    fetch_failures: u32,
}

struct Running {
    task: Task,
    executor: ExecutorId,
    is_killed: bool,
}

#[derive(Default)]
pub(crate) struct Referee {
    pub(crate) policy: Policy,
    /// Whether every rerun writes the same bytes.
    pub(crate) is_steady: bool,
    pub(crate) tally: Tally,
    pub(crate) last_outcome: Option<Result<(), JobFailure>>,
    slots: BTreeMap<ExecutorId, u32>,
    jobs: BTreeMap<JobId, Job>,
    cancelled: BTreeSet<JobId>,
    stages: BTreeMap<StageId, Stage>,
    running: BTreeMap<TaskId, Running>,
    /// The task whose success is being handled.
    succeeded: Option<(Running, Value)>,
    /// Accepted map outputs that nothing has cast doubt on.
    sound_outputs: BTreeMap<(RddId, u32), ExecutorId>,
}

impl Referee {
    pub(crate) fn new(policy: Policy, is_steady: bool) -> Self {
        Self { policy, is_steady, ..Self::default() }
    }

    pub(crate) fn jobs(&self) -> impl ExactSizeIterator<Item = JobId> {
        self.jobs.keys().copied()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.jobs.is_empty() && self.running.is_empty()
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub(crate) fn before(&mut self, event: &Event<Rdd>, value: Option<Value>) {
        self.succeeded = None;
        match *event {
            Event::JobSubmitted { job, ref root, ref partitions, ref options } => {
                let (root, partitions, results) =
                    (root.clone(), partitions.clone(), BTreeMap::new());
                self.jobs.insert(
                    job,
                    Job { root, partitions, has_effects: options.has_effects, results },
                );
            }
            Event::JobCancelled(job) => _ = self.cancelled.insert(job),
            Event::ExecutorJoined { executor, slots } => _ = self.slots.insert(executor, slots),
            Event::ExecutorLost(executor, _) => {
                self.slots.remove(&executor);
                self.sound_outputs.retain(|_, holder| *holder != executor);
            }
            Event::TaskEnded { task, outcome } => {
                let Some(running) = self.running.remove(&task) else { return };
                match (outcome, value) {
                    (_, Some(value)) => self.succeeded = Some((running, value)),
                    (TaskOutcome::FetchFailed(missing), _) => {
                        self.note_missing(running.task, missing)
                    }
                    _ => self.note_failure(running.task),
                }
            }
            _ => {}
        }
    }

    fn stage(&mut self, task: Task) -> &mut Stage {
        self.stages.get_mut(&task.stage).expect("its stage was started")
    }

    fn note_failure(&mut self, task: Task) {
        *self.stage(task).failures.entry(task.partition).or_default() += 1;
    }

    fn note_missing(&mut self, task: Task, missing: Missing) {
        self.stage(task).fetch_failures += 1;
        if let Missing::MapOutput(blamed) | Missing::Executor(blamed) = missing {
            self.sound_outputs.retain(|_, holder| *holder != blamed);
        }
    }

    pub(crate) fn check(&mut self, action: &Action<Rdd>) {
        match *action {
            Action::StartStage(ref start) => self.check_start(start),
            Action::EndStage(id) => {
                let stage = self.stages.get_mut(&id).expect("it was started");
                assert!(std::mem::take(&mut stage.is_running), "a stage was ended twice");
            }
            Action::LaunchTask { task, executor, .. } => self.check_launch(task, executor),
            Action::KillTask { task, executor } => {
                let running = self.running.get_mut(&task).expect("only running tasks are killed");
                assert!(running.executor == executor && !running.is_killed);
                running.is_killed = true;
            }
            Action::AbandonTask(task) => {
                let running = self.running.remove(&task.id).expect("it was running");
                assert!(!self.slots.contains_key(&running.executor));
                self.note_failure(task);
            }
            Action::AcceptTask { job, root, kind, index } => {
                self.check_accept(job, root, kind, index)
            }
            Action::RestartJob(id) => {
                let job = self.jobs.get_mut(&id).expect("it has not ended");
                let is_barrier = job.root.may_be_barrier();
                assert!(is_barrier || !self.is_steady, "a rollback without a cause");
                assert!(is_barrier || !job.has_effects, "results that were seen are taken back");
                job.results.clear();
                self.count("job restarted");
            }
            Action::ExcludeExecutor(_) => self.count("executor excluded"),
            Action::DropOutput(node) => self.sound_outputs.retain(|name, _| name.0 != node),
            Action::EndJob(job, outcome) => self.check_end(job, outcome),
            Action::SkipStage { .. } | Action::ReleaseAncestors(_) => {}
        }
    }

    pub(crate) fn after(&self, scheduler: &Scheduler<Rdd>) {
        assert_eq!(scheduler.is_idle(), self.is_idle(), "state is left over, or was lost");
        assert!(self.running.values().all(|running| self.slots.contains_key(&running.executor)));
        let wanted = self.running.values().any(|running| !running.is_killed)
            || self.stages.values().any(|stage| stage.is_running);
        assert_eq!(wanted, !self.jobs.is_empty(), "work without a job, or a job without work");
    }

    fn check_start(&mut self, start: &StageStart<Rdd>) {
        let statuses = start.inputs.iter().flat_map(|(_, statuses)| statuses.iter());
        assert!(statuses.into_iter().all(|status| self.slots.contains_key(&status.executor)));
        assert!(start.tasks > 0 && self.jobs.contains_key(&start.job));
        let (root, failures) = (start.root.clone(), BTreeMap::new());
        let new = Stage { root, attempt: 0, is_running: false, failures, fetch_failures: 0 };
        let stage = self.stages.entry(start.stage).or_insert(new);
        assert!(!stage.is_running, "two attempts of a stage are active");
        (stage.is_running, stage.attempt) = (true, start.attempt);
        let writers = self.stages.values().filter(|other| other.root.id() == start.root.id());
        assert_eq!(writers.filter(|other| other.is_running).count(), 1, "two stages do one job");
    }

    fn check_launch(&mut self, task: Task, executor: ExecutorId) {
        let busy = self.running.values().filter(|running| running.executor == executor).count();
        assert!((busy as u32) < self.slots[&executor], "more tasks than slots");
        let stage = &self.stages[&task.stage];
        assert!(stage.is_running && stage.attempt == task.stage_attempt);
        if self.is_steady && !stage.root.may_be_barrier() {
            let output = (stage.root.id(), task.partition);
            assert!(!self.sound_outputs.contains_key(&output), "a sound map output is rerun");
        }
        let same = |other: &&Running| {
            !other.is_killed
                && (other.task.stage, other.task.partition) == (task.stage, task.partition)
        };
        match self.running.values().filter(same).collect::<Vec<_>>()[..] {
            [] => {}
            [first] if self.policy.speculation.is_some() && first.executor != executor => {
                self.count("second copy");
            }
            _ => panic!("a partition is computed twice at once"),
        }
        assert!(
            self.running.insert(task.id, Running { task, executor, is_killed: false }).is_none()
        );
    }

    fn check_accept(&mut self, job: JobId, root: RddId, kind: StageKind, index: u32) {
        let (Running { task, executor, is_killed }, value) =
            self.succeeded.take().expect("only a task that has just succeeded is accepted");
        assert!(!is_killed, "a killed task is accepted");
        if !matches!(self.stage(task), Stage { is_running: true, attempt, .. } if *attempt == task.stage_attempt)
        {
            self.count("zombie accepted");
        }
        if kind == StageKind::ShuffleMap {
            self.sound_outputs.insert((root, index), executor);
            return;
        }
        let job = self.jobs.get_mut(&job).expect("it has not ended");
        assert_eq!(job.partitions[index as usize], task.partition);
        assert!(job.results.insert(index, value).is_none(), "a result is doubled");
        assert!(job.root.clean_hash(task.partition).is_none_or(|clean| clean == value.hash));
        let mut answer = value;
        job.results.values().for_each(|result| answer.take_in(result));
        assert!(!answer.is_mixed, "the answer mixes two different runs of a map");
    }

    fn check_end(&mut self, id: JobId, outcome: Result<(), JobFailure>) {
        let job = self.jobs.remove(&id).expect("a job ends once");
        let Policy { max_failures, max_stage_attempts, .. } = self.policy;
        let (what, is_true) = match outcome {
            Ok(()) => ("job succeeded", job.results.len() == job.partitions.len()),
            Err(JobFailure::Cancelled) => ("job cancelled", self.cancelled.contains(&id)),
            Err(JobFailure::Task(task)) => {
                let stage = self.stage(task);
                let failures = stage.failures.get(&task.partition).copied().unwrap_or(0);
                ("job failed: task", failures >= max_failures || stage.root.may_be_barrier())
            }
            Err(JobFailure::FetchFailures(task)) => {
                ("job failed: fetches", self.stage(task).fetch_failures >= max_stage_attempts)
            }
            Err(JobFailure::RolledBack(_)) => (
                "job failed: rollback",
                job.has_effects && !job.results.is_empty() && !self.is_steady,
            ),
            Err(JobFailure::TooFewSlots { needed, slots }) => ("job failed: slots", slots < needed),
            Err(JobFailure::Refused | JobFailure::NoProgress(_)) => ("job failed: other", false),
        };
        assert!(is_true, "job {id} ended with {outcome:?}, which is not so");
        self.count(what);
        self.last_outcome = Some(outcome);
    }
}
