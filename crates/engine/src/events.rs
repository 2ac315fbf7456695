//! The event stream: everything that the driver sees happen, in order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ExecutorId, JobId, StageId, StageKind, Task};

/// Something that happened in an application.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    },
    /// A stage did not run, because its output existed.
    StageSkipped {
        /// The stage.
        stage: StageId,
        /// The job that would have run it.
        job: JobId,
        /// Its last operator and the line that called it.
        name: String,
    },
    /// A task has been sent to a slot.
    TaskStarted {
        /// The attempt.
        task: Task,
        /// Where it runs.
        executor: ExecutorId,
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
    },
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum JobStatus {
    /// It has not ended.
    Running,
    /// All its results have arrived.
    Succeeded,
    /// It failed or was cancelled.
    Failed,
}

/// How a task's output reaches those who want it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ResultRoute {
    /// A map output stays on its executor, where reducers fetch it.
    Shuffle,
    /// A small result travels in the task's report.
    Direct,
    /// A large result waits in the executor's block manager until the driver fetches it.
    Indirect,
}

/// What one task measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// Wall time spent deserializing the task binary. Later tasks in a process find that done.
    pub deserialize_time: Duration,
    /// The CPU time of the same.
    pub deserialize_cpu_time: Duration,
    /// Wall time spent running.
    pub run_time: Duration,
    /// The CPU time of the same, on the task's own thread.
    pub run_cpu_time: Duration,
    /// Bytes of shuffle blocks read.
    pub shuffle_read_bytes: u64,
    /// The part of them that came from other executors.
    pub remote_read_bytes: u64,
    /// Bytes of map output or result written.
    pub output_bytes: u64,
    /// Bytes of blocks written to scratch files.
    pub disk_bytes: u64,
    /// Bytes that operators moved to disk because they could hold no more.
    pub spilled_bytes: u64,
}
