//! The status tracker: the model, as programs may ask for it.

use std::sync::Arc;

use firesteel_engine::{ExecutorId, JobId, JobStatus, StageId};

use crate::feed::Feed;
use crate::model::StageState;

/// The state of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobInfo {
    /// The job.
    pub id: JobId,
    /// The job group of the thread that submitted it.
    pub group: Option<String>,
    /// Its stages that are remembered, oldest first.
    pub stages: Vec<StageId>,
    /// How far it has come.
    pub status: JobStatus,
}

/// The state of a stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageInfo {
    /// The stage.
    pub id: StageId,
    /// Its last operator and the line that called it.
    pub name: String,
    /// How often it was started before its latest attempt.
    pub attempt: u32,
    /// Whether tasks of it may still be launched.
    pub is_active: bool,
    /// Its tasks. A skipped stage has none.
    pub tasks: u32,
    /// Attempts in a slot now.
    pub active_tasks: u32,
    /// Attempts that succeeded.
    pub completed_tasks: u32,
    /// Attempts that failed or were killed.
    pub failed_tasks: u32,
}

/// The state of an executor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecutorInfo {
    /// The executor.
    pub id: ExecutorId,
    /// The name of its host.
    pub host: String,
    /// How many tasks it runs at once.
    pub slots: u32,
    /// How many it runs now.
    pub active_tasks: u32,
}

/// Answers questions about running jobs and the last thousand finished ones, from any thread.
#[derive(Clone)]
pub struct StatusTracker(pub(crate) Arc<Feed>);

impl StatusTracker {
    /// All jobs that are remembered, oldest first.
    pub fn jobs(&self) -> Vec<JobInfo> {
        let model = self.0.model();
        Vec::from_iter(model.jobs.iter().map(|(&id, job)| JobInfo {
            id,
            group: job.group.clone(),
            stages: job.stages.iter().copied().collect(),
            status: job.status,
        }))
    }

    /// All stages that are remembered, oldest first.
    pub fn stages(&self) -> Vec<StageInfo> {
        let model = self.0.model();
        Vec::from_iter(model.stages.iter().map(|(&id, stage)| StageInfo {
            id,
            name: stage.name.clone(),
            attempt: stage.attempt,
            is_active: stage.state == StageState::Running,
            tasks: stage.tally.tasks as u32,
            active_tasks: stage.tally.running as u32,
            completed_tasks: stage.tally.succeeded as u32,
            failed_tasks: (stage.tally.failed + stage.tally.killed) as u32,
        }))
    }

    /// The live executors.
    pub fn executors(&self) -> Vec<ExecutorInfo> {
        let model = self.0.model();
        Vec::from_iter(model.live_executors().map(|(&id, executor)| ExecutorInfo {
            id,
            host: executor.host.clone(),
            slots: executor.slots,
            active_tasks: executor.tally.running as u32,
        }))
    }
}

impl std::fmt::Debug for StatusTracker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("StatusTracker").finish_non_exhaustive()
    }
}
