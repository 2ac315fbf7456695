//! The status tracker: the event stream folded into the present state of jobs and stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Event, ExecutorId, JobId, JobStatus, StageId};

/// How many finished jobs are remembered, and as many stages.
const RETAINED: usize = 1000;

/// The state of a job.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobInfo {
    /// The job.
    pub id: JobId,
    /// The job group of the thread that submitted it.
    pub group: Option<String>,
    /// Its stages that have started or were skipped.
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
#[derive(Clone, Debug, Default)]
pub struct StatusTracker(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    jobs: BTreeMap<JobId, JobInfo>,
    stages: BTreeMap<StageId, StageInfo>,
    executors: BTreeMap<ExecutorId, ExecutorInfo>,
}

impl StatusTracker {
    /// All jobs that are remembered, oldest first.
    pub fn jobs(&self) -> Vec<JobInfo> {
        self.0.lock().jobs.values().cloned().collect()
    }

    /// All stages that are remembered, oldest first.
    pub fn stages(&self) -> Vec<StageInfo> {
        self.0.lock().stages.values().cloned().collect()
    }

    /// The live executors.
    pub fn executors(&self) -> Vec<ExecutorInfo> {
        self.0.lock().executors.values().cloned().collect()
    }

    pub(crate) fn host_of(&self, id: ExecutorId) -> Option<String> {
        self.0.lock().executors.get(&id).map(|executor| executor.host.clone())
    }

    pub(crate) fn stage_name(&self, id: StageId) -> String {
        self.0.lock().stages.get(&id).map(|stage| stage.name.clone()).unwrap_or_default()
    }

    pub(crate) fn record(&self, event: &Event) {
        let State { jobs, stages, executors } = &mut *self.0.lock();
        let mut add_stage = |job: JobId, stage: StageInfo| {
            jobs.entry(job).and_modify(|job| job.stages.push(stage.id));
            stages.insert(stage.id, stage);
            forget_oldest(stages, |stage| !stage.is_active);
        };
        match *event {
            Event::ExecutorJoined { executor: id, ref host, slots } => {
                executors
                    .insert(id, ExecutorInfo { id, host: host.clone(), slots, active_tasks: 0 });
            }
            Event::ExecutorLost { executor, .. } => _ = executors.remove(&executor),
            Event::ExecutorExcluded { .. } | Event::JobRestarted { .. } => {}
            Event::JobStarted { job: id, ref group, .. } => {
                let (group, status) = (group.clone(), JobStatus::Running);
                jobs.insert(id, JobInfo { id, group, stages: Vec::new(), status });
                forget_oldest(jobs, |job| job.status != JobStatus::Running);
            }
            Event::StageStarted { stage, attempt: attempt @ 1.., .. } => {
                let restart =
                    |stage: &mut StageInfo| (stage.attempt, stage.is_active) = (attempt, true);
                stages.entry(stage).and_modify(restart);
            }
            Event::StageStarted { stage: id, job, ref name, tasks, .. } => {
                let name = name.clone();
                add_stage(
                    job,
                    StageInfo { id, name, tasks, is_active: true, ..Default::default() },
                );
            }
            Event::StageSkipped { stage: id, job, ref name } => {
                add_stage(job, StageInfo { id, name: name.clone(), ..Default::default() });
            }
            Event::TaskStarted { task, executor } => {
                stages.entry(task.stage).and_modify(|stage| stage.active_tasks += 1);
                executors.entry(executor).and_modify(|executor| executor.active_tasks += 1);
            }
            Event::TaskEnded { task, executor, ref outcome, .. } => {
                executors.entry(executor).and_modify(|executor| executor.active_tasks -= 1);
                stages.entry(task.stage).and_modify(|stage| {
                    stage.active_tasks -= 1;
                    stage.completed_tasks += u32::from(outcome.is_ok());
                    stage.failed_tasks += u32::from(outcome.is_err());
                });
            }
            Event::StageEnded { stage } => {
                stages.entry(stage).and_modify(|stage| stage.is_active = false);
            }
            Event::JobEnded { job, status } => {
                _ = jobs.entry(job).and_modify(|j| j.status = status)
            }
        }
    }
}

fn forget_oldest<K: Ord + Copy, V>(all: &mut BTreeMap<K, V>, is_finished: impl Fn(&V) -> bool) {
    if all.len() > RETAINED
        && let Some((&oldest, _)) = all.iter().find(|(_, info)| is_finished(info))
    {
        all.remove(&oldest);
    }
}
