//! What the scheduler answers.

use serde::{Deserialize, Serialize};

use crate::{
    CachedPartition, ExecutorId, Generation, JobId, MapStatuses, RddId, ShuffleId, StageId, TaskId,
};

/// Something that must now be done.
#[derive(Debug, PartialEq, Eq)]
pub enum Action<L> {
    /// A stage's task set has been submitted: prepare its task binary.
    StartStage(StageStart<L>),
    /// A stage need not run, because its output exists.
    SkipStage {
        /// The stage.
        stage: StageId,
        /// The job that would have run it.
        job: JobId,
        /// The node that wrote the shuffle.
        root: L,
    },
    /// No further task of a started stage will be launched, unless it is started again.
    EndStage(StageId),
    /// Run a task on a free slot.
    LaunchTask {
        /// What to run.
        task: Task,
        /// Where to run it.
        executor: ExecutorId,
        /// Cached partitions that it reads from other executors.
        remote: Vec<(CachedPartition, ExecutorId)>,
    },
    /// Interrupt a task. Its slot stays busy until it reports, and its output will not count.
    KillTask {
        /// What to interrupt.
        task: TaskId,
        /// Where it runs.
        executor: ExecutorId,
    },
    /// A task has gone with its executor, and no report of it will count.
    AbandonTask(Task),
    /// The task that has just ended counts, in place of any earlier attempt at its partition.
    AcceptTask {
        /// The job that it ran for.
        job: JobId,
        /// The node that it computed a partition of.
        root: RddId,
        /// What it did.
        kind: StageKind,
        /// A map task's partition, or a result's place among its job's.
        index: u32,
    },
    /// The results that a job has accepted so far are void, and will all come again.
    RestartJob(JobId),
    /// An executor gets no tasks for a while.
    ExcludeExecutor(ExecutorId),
    /// All of a node's map outputs or cached partitions exist, so it need not pin its ancestors'.
    ReleaseAncestors(L),
    /// Delete the cached partitions or map outputs of a node.
    DropOutput(RddId),
    /// The job is over.
    EndJob(JobId, Result<(), JobFailure>),
}

/// One attempt at a stage. Tasks of earlier attempts may still be running.
#[derive(Debug, PartialEq, Eq)]
pub struct StageStart<L> {
    /// The stage.
    pub stage: StageId,
    /// How often it was started before.
    pub attempt: u32,
    /// A job that needs it.
    pub job: JobId,
    /// What its tasks do.
    pub kind: StageKind,
    /// The node that each task computes a partition of.
    pub root: L,
    /// How many of its tasks are unfinished.
    pub tasks: u32,
    /// Whether they are launched all at once.
    pub is_barrier: bool,
    /// Where the shuffles that it reads can be found.
    pub inputs: Vec<(ShuffleId, MapStatuses)>,
    /// The nodes whose partitions its tasks may look up and store.
    pub kept: Vec<Kept>,
}

/// A node of a stage that is persisted, or is being checkpointed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kept {
    /// The node.
    pub rdd: RddId,
    /// Its partitions must be stored and looked up under this.
    pub generation: Generation,
    /// Whether all its partitions are cached, so that the task binary stops at it.
    pub is_whole: bool,
}

/// What the tasks of a stage do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageKind {
    /// Shuffle map tasks write blocks for a later stage.
    ShuffleMap,
    /// Result tasks send a value to the job's result handler.
    Result,
}

/// One attempt at one partition of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Unique to this attempt.
    pub id: TaskId,
    /// Its stage.
    pub stage: StageId,
    /// The attempt of the stage that launched it.
    pub stage_attempt: u32,
    /// The partition that it computes.
    pub partition: u32,
    /// How many attempts at the partition came before this one.
    pub attempt: u32,
}

/// Why a job did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFailure {
    /// It was cancelled.
    Cancelled,
    /// One of its stages was [refused](crate::Event::StageRefused).
    Refused,
    /// This task has failed as often as it may.
    Task(Task),
    /// With this task's, fetch failures have ended too many attempts of its stage.
    FetchFailures(Task),
    /// This stage loses its inputs again and again before it gets any further.
    NoProgress(StageId),
    /// This map task ran again and wrote something else, after the old output had taken effect.
    RolledBack(Task),
    /// A stage needs more slots at once than there are.
    TooFewSlots {
        /// The slots that it needs at once.
        needed: u32,
        /// The slots of all executors together.
        slots: u32,
    },
}
