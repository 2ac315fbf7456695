//! The entry point: routes each event, then starts whatever has become possible.

use crate::dag_scheduler::DagScheduler;
use crate::task_scheduler::TaskScheduler;
use crate::{Action, Event, JobFailure, Lineage};

/// All scheduling state of one application. See the [crate's example](crate).
#[derive(Debug)]
pub struct Scheduler<L> {
    dag: DagScheduler<L>,
}

impl<L: Lineage> Scheduler<L> {
    /// A scheduler that gives a job up when one of its tasks has failed `max_failures` times.
    pub fn new(max_failures: u32) -> Self {
        Self { dag: DagScheduler::new(TaskScheduler::new(max_failures)) }
    }

    /// Takes in an event. The actions must be carried out in order, before the next event's.
    pub fn handle(&mut self, event: Event<L>) -> Vec<Action<L>> {
        let dag = &mut self.dag;
        match event {
            Event::JobSubmitted { job, root, partitions } => dag.submit_job(job, root, partitions),
            Event::JobCancelled(job) => dag.end_job(job, Err(JobFailure::Cancelled)),
            Event::TaskEnded { task, outcome } => {
                let verdict = dag.tasks.task_ended(task, outcome);
                dag.task_ended(verdict);
            }
            Event::PartitionCached { rdd, partition, executor } => {
                if dag.tasks.has_executor(executor) {
                    dag.outputs.cache.add(rdd, partition, executor);
                }
            }
            Event::PartitionEvicted { rdd, partition, executor } => {
                dag.outputs.cache.remove(rdd, partition, executor);
            }
            Event::OutputDropped(rdd) => dag.outputs.forget(rdd),
            Event::Unpinned(rdd) => dag.outputs.drop_if_unused(rdd, &mut dag.actions),
            Event::ExecutorJoined { executor, slots } => dag.tasks.add_executor(executor, slots),
            Event::ExecutorLost(executor) => {
                dag.tasks.remove_executor(executor);
                dag.outputs.cache.forget_executor(executor);
                dag.outputs.maps.forget_executor(executor);
                dag.fail_all_jobs(JobFailure::ExecutorLost(executor));
            }
        }
        dag.start_ready_stages();
        dag.tasks.fill_free_slots(&mut dag.actions);
        std::mem::take(&mut dag.actions)
    }

    /// Whether no job, stage or task is left.
    pub fn is_idle(&self) -> bool {
        self.dag.is_idle() && self.dag.tasks.is_idle()
    }
}
