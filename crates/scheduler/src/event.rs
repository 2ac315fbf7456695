//! What the scheduler is told.

use serde::{Deserialize, Serialize};

use crate::{CachedPartition, ExecutorId, JobId, RddId, StageId, TaskId};

/// Something that happened. Reports of tasks and executors may come late, or twice.
#[derive(Clone, Debug)]
pub enum Event<L> {
    /// An action wants some partitions computed.
    JobSubmitted {
        /// A fresh id, higher than all before.
        job: JobId,
        /// The node whose partitions are the job's results.
        root: L,
        /// The partitions wanted. Results are numbered by their place in this list.
        partitions: Vec<u32>,
        /// How to treat it.
        options: JobOptions,
    },
    /// Nobody wants the job's results any more.
    JobCancelled(JobId),
    /// A stage can never finish, for a reason that the caller knows.
    StageRefused(StageId),
    /// A launched task has left its slot. Killed tasks report too.
    TaskEnded {
        /// The attempt that ended.
        task: TaskId,
        /// How it ended.
        outcome: TaskOutcome,
    },
    /// An executor has stored a partition of a persisted RDD.
    PartitionCached(CachedPartition, ExecutorId),
    /// An executor has dropped a cached partition.
    PartitionEvicted(CachedPartition, ExecutorId),
    /// The user has deleted the cached partitions or the map outputs of a node.
    OutputDropped(RddId),
    /// A node is no longer [pinned](crate::Lineage::is_pinned).
    Unpinned(RddId),
    /// A node has been cut off from its ancestors, so no rollback of theirs reaches it.
    Checkpointed(RddId),
    /// A node is gone from the lineage, and its output with it.
    NodeDropped(RddId),
    /// An executor is ready for tasks.
    ExecutorJoined {
        /// A fresh id.
        executor: ExecutorId,
        /// How many tasks it runs at once.
        slots: u32,
    },
    /// An executor is gone, with its tasks and its blocks.
    ExecutorLost(ExecutorId, Loss),
    /// Time has passed. Waits and timeouts are as exact as this is frequent.
    Tick,
}

/// What the scheduler must know about a job.
#[derive(Clone, Debug, Default)]
pub struct JobOptions {
    /// Under fair scheduling, the jobs of one pool have one share between them.
    pub pool: Option<String>,
    /// Whether a result takes effect when its task ends, so that it cannot be taken back.
    pub has_effects: bool,
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskOutcome {
    /// Its output is complete.
    Succeeded {
        /// For a map task, a hash of its output, which tells whether a rerun wrote the same.
        fingerprint: u64,
    },
    /// It ended with an error.
    Failed,
    /// It could not read an input that can be computed again.
    FetchFailed(Missing),
    /// Its process died, or its scratch file or its result was lost. That may be no fault of its own.
    Crashed,
}

/// What a task could not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Missing {
    /// A map output that is damaged or absent on this executor.
    MapOutput(ExecutorId),
    /// Any block of this executor, which does not answer.
    Executor(ExecutorId),
    /// This partition of a persisted RDD.
    Cached(RddId, u32),
    /// A shuffle that lay behind a cache when the stage was planned.
    Unplanned,
}

/// How an executor went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Its process died, which one of its tasks may have caused.
    Crashed,
    /// It fell silent or was taken away, which is not charged to its tasks.
    External,
}
