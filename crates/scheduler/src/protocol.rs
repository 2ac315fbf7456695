//! What the scheduler is told, and what it answers.

use serde::{Deserialize, Serialize};

use crate::{ExecutorId, JobId, MapStatuses, RddId, ShuffleId, StageId, TaskId};

/// Something that happened.
#[derive(Debug)]
pub enum Event<L> {
    /// An action wants some partitions computed.
    JobSubmitted {
        /// A fresh id.
        job: JobId,
        /// The node whose partitions are the job's results.
        root: L,
        /// The partitions wanted. Results are numbered by their place in this list.
        partitions: Vec<u32>,
    },
    /// Nobody wants the job's results any more.
    JobCancelled(JobId),
    /// A launched task has left its slot. Killed tasks report too.
    TaskEnded {
        /// The attempt that ended.
        task: TaskId,
        /// How it ended.
        outcome: TaskOutcome,
    },
    /// An executor has stored a partition of a persisted RDD.
    PartitionCached {
        /// The RDD.
        rdd: RddId,
        /// Its partition.
        partition: u32,
        /// Where it is now.
        executor: ExecutorId,
    },
    /// An executor has dropped a cached partition to make room.
    PartitionEvicted {
        /// The RDD.
        rdd: RddId,
        /// Its partition.
        partition: u32,
        /// Where it was.
        executor: ExecutorId,
    },
    /// The cached partitions or the map outputs of a node have been deleted.
    OutputDropped(RddId),
    /// A node is no longer [pinned](crate::Lineage::is_pinned).
    Unpinned(RddId),
    /// An executor is ready for tasks.
    ExecutorJoined {
        /// A fresh id.
        executor: ExecutorId,
        /// How many tasks it runs at once.
        slots: u32,
    },
    /// An executor is gone, with its tasks and its blocks.
    ExecutorLost(ExecutorId),
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskOutcome {
    /// Its output is complete.
    Succeeded,
    /// It ended with an error.
    Failed,
    /// A block that it needed was not there, so its stage has to be planned again.
    FetchFailed,
    /// The process that ran it died, which may be no fault of the task.
    Crashed,
}

/// Something that must now be done.
#[derive(Debug, PartialEq, Eq)]
pub enum Action<L> {
    /// A stage's task set has been submitted: prepare its task binary.
    StartStage {
        /// The stage.
        stage: StageId,
        /// The oldest job that needs it.
        job: JobId,
        /// What its tasks do.
        kind: StageKind,
        /// The node that each task computes a partition of.
        root: L,
        /// How many tasks it has.
        tasks: u32,
        /// Where the shuffles that it reads can be found.
        inputs: Vec<(ShuffleId, MapStatuses)>,
        /// The RDDs that are cached whole, at which the task binary stops.
        cached: Vec<RddId>,
    },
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
        remote: Vec<RemotePartition>,
    },
    /// Interrupt a task. Its slot stays busy until it reports.
    KillTask {
        /// What to interrupt.
        task: TaskId,
        /// Where it runs.
        executor: ExecutorId,
    },
    /// The task that has just ended counts: its accumulator updates and its result are the job's.
    AcceptTask {
        /// The job to hand them to.
        job: JobId,
        /// For a result task, its place among the job's results.
        result: Option<u32>,
    },
    /// All of a node's map outputs or cached partitions exist, so it need not pin its ancestors'.
    ReleaseAncestors(L),
    /// Delete the cached partitions or map outputs of a node, which nothing needs for now.
    DropOutput(RddId),
    /// The job is over.
    EndJob(JobId, Result<(), JobFailure>),
}

/// What the tasks of a stage do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The partition that it computes.
    pub partition: u32,
    /// How many attempts failed before this one.
    pub attempt: u32,
}

/// A cached partition that is not on the executor that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemotePartition {
    /// The persisted RDD.
    pub rdd: RddId,
    /// Its partition.
    pub partition: u32,
    /// Who holds it.
    pub executor: ExecutorId,
}

/// Why a job did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFailure {
    /// It was cancelled.
    Cancelled,
    /// The task that has just ended has failed as often as it may.
    Task(Task),
    /// An executor was lost while the job ran.
    ExecutorLost(ExecutorId),
    /// A stage needs more slots at once than there are.
    TooFewSlots {
        /// The slots that it needs at once.
        needed: u32,
        /// The slots of all executors together.
        slots: u32,
    },
}
