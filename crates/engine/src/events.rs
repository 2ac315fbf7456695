//! The event stream: everything that the driver sees happen, in order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ExecutorId, Graph, JobId, Note, RddId, StageId, StageKind, Task, TaskMetrics};

/// Is given every event, while the scheduler waits. It must not call the driver.
pub type Observer = Box<dyn Fn(Event) + Send>;

/// Something that happened in an application.
///
/// Event logs hold these as JSON: see `docs/formats.md` before changing one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// An executor is ready for tasks.
    ExecutorJoined {
        /// The executor.
        executor: ExecutorId,
        /// The name of its host.
        host: String,
        /// How many tasks it runs at once.
        slots: u32,
        /// Its memory budget, in bytes.
        memory: u64,
    },
    /// An executor is gone.
    ExecutorLost {
        /// The executor.
        executor: ExecutorId,
        /// Why, as far as that is known.
        reason: String,
    },
    /// An executor keeps failing or cannot be reached, and gets no tasks for a while.
    ExecutorExcluded {
        /// The executor.
        executor: ExecutorId,
    },
    /// A rollback has voided a job's results so far, and they are computed again.
    JobRestarted {
        /// The job.
        job: JobId,
    },
    /// An action has submitted a job.
    JobStarted {
        /// The job.
        job: JobId,
        /// The action and the line that called it.
        name: String,
        /// The job group of the submitting thread.
        group: Option<String>,
        /// That thread's `spark.job.description`.
        description: Option<String>,
    },
    /// A stage of a new job waits for others.
    StagePlanned {
        /// The stage.
        stage: StageId,
        /// The job.
        job: JobId,
        /// Its last operator and the line that called it.
        name: String,
        /// How many tasks it has.
        tasks: u32,
        /// Its operators.
        graph: Arc<Graph>,
    },
    /// A stage's tasks have been submitted.
    StageStarted {
        /// The stage.
        stage: StageId,
        /// How often it was started before.
        attempt: u32,
        /// A job that needs it.
        job: JobId,
        /// Its last operator and the line that called it.
        name: String,
        /// What its tasks do.
        kind: StageKind,
        /// How many of its tasks are unfinished.
        tasks: u32,
        /// Its operators.
        graph: Arc<Graph>,
    },
    /// A stage did not run, because its output existed.
    StageSkipped {
        /// The stage.
        stage: StageId,
        /// The job that would have run it.
        job: JobId,
        /// Its last operator and the line that called it.
        name: String,
        /// Its operators.
        graph: Arc<Graph>,
    },
    /// A task has been sent to a slot.
    TaskStarted {
        /// The attempt.
        task: Task,
        /// Where it runs.
        executor: ExecutorId,
    },
    /// A task that runs for long has come further.
    TaskProgressed {
        /// The attempt.
        task: Task,
        /// How many records it has read.
        records: u64,
    },
    /// A task has left its slot.
    TaskEnded {
        /// The attempt.
        task: Task,
        /// Where it ran.
        executor: ExecutorId,
        /// What it measured.
        metrics: TaskMetrics,
        /// How its output travels, or why it has none.
        outcome: Result<ResultRoute, String>,
        /// Whether it was stopped because its output was no longer wanted.
        is_killed: bool,
        /// What its operators have noticed.
        notes: Vec<Note>,
    },
    /// An executor has cached a partition.
    PartitionCached {
        /// The RDD.
        rdd: RddId,
        /// The partition.
        partition: u32,
        /// The executor.
        executor: ExecutorId,
        /// Its size.
        bytes: u64,
    },
    /// An executor has dropped a cached partition.
    PartitionEvicted {
        /// The RDD.
        rdd: RddId,
        /// The partition.
        partition: u32,
        /// The executor.
        executor: ExecutorId,
    },
    /// All of an RDD's cached partitions or map outputs have been freed.
    OutputFreed {
        /// The RDD.
        rdd: RddId,
    },
    /// A stage is finished or abandoned.
    StageEnded {
        /// The stage.
        stage: StageId,
    },
    /// A job is over.
    JobEnded {
        /// The job.
        job: JobId,
        /// How it ended.
        status: JobStatus,
        /// What its action reports, if it has not succeeded.
        error: Option<String>,
    },
    /// The application has been stopped.
    ApplicationEnded,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    /// It has not ended.
    Running,
    /// All its results have arrived.
    Succeeded,
    /// It failed.
    Failed,
    /// It was cancelled or interrupted, or its application was stopped.
    Cancelled,
}

/// How a task's output reaches those who want it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultRoute {
    /// A map output stays on its executor, where reducers fetch it.
    Shuffle,
    /// A small result travels in the task's report.
    Direct,
    /// A large result waits in the executor's block manager until the driver fetches it.
    Indirect,
}
