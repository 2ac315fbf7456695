//! Forgets what has ended, oldest first.

use std::collections::VecDeque;

use firesteel_engine::{ExecutorId, JobId, StageId};

use super::{Model, StageState};

const ENDED_JOBS: usize = 1000;
const ENDED_STAGES: usize = 2000;
const LOST_EXECUTORS: usize = 1000;
/// Of all stages that have ended. An older stage keeps only its spread.
const ENDED_TASKS: usize = 200_000;

#[derive(Default)]
pub(super) struct Retention {
    jobs: VecDeque<JobId>,
    stages: VecDeque<StageId>,
    executors: VecDeque<ExecutorId>,
    /// The stages that still have their tasks, each with how many.
    detailed: VecDeque<(StageId, usize)>,
    tasks: usize,
}

/// Adds to a queue, and returns what no longer fits.
fn shift<T>(queue: &mut VecDeque<T>, newest: T, most: usize) -> Option<T> {
    queue.push_back(newest);
    (queue.len() > most).then(|| queue.pop_front())?
}

impl Model {
    pub(super) fn retire_job(&mut self, id: JobId) {
        shift(&mut self.retention.jobs, id, ENDED_JOBS).inspect(|old| _ = self.jobs.remove(old));
    }

    pub(super) fn retire_executor(&mut self, id: ExecutorId) {
        let old = shift(&mut self.retention.executors, id, LOST_EXECUTORS);
        old.inspect(|old| _ = self.executors.remove(old));
    }

    pub(super) fn retire_stage(&mut self, id: StageId) {
        let Retention { stages, detailed, tasks, .. } = &mut self.retention;
        let own = self.stages.get(&id).map_or(0, |stage| stage.attempts.len());
        detailed.push_back((id, own));
        *tasks += own;
        // A stage that has been started again is retired once more when it ends.
        let has_ended = |stage: &&mut super::Stage| stage.state != StageState::Running;
        while (*tasks > ENDED_TASKS || detailed.len() > ENDED_STAGES + 1)
            && let Some((old, count)) = detailed.pop_front()
        {
            *tasks -= count;
            self.stages
                .get_mut(&old)
                .filter(has_ended)
                .into_iter()
                .for_each(|stage| stage.forget_attempts());
        }
        if let Some(old) = shift(stages, id, ENDED_STAGES)
            && self.stages.get_mut(&old).filter(has_ended).is_some()
            && let Some(stage) = self.stages.remove(&old)
            && let Some(job) = self.jobs.get_mut(&stage.job)
        {
            job.stages.remove(&old);
            job.forgotten = job.forgotten + stage.tally;
        }
    }
}
