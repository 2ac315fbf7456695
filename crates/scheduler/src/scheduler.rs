//! The entry point: routes each event, then starts whatever has become possible.

use std::time::Duration;

use crate::dag_scheduler::DagScheduler;
use crate::{Action, Event, Generation, JobFailure, JobId, Lineage, Policy, RddId, StageId};

/// All scheduling state of one application. See the [crate's example](crate).
#[derive(Debug)]
pub struct Scheduler<L> {
    dag: DagScheduler<L>,
}

impl<L: Lineage> Scheduler<L> {
    /// A scheduler with no executors and no jobs.
    pub fn new(policy: Policy) -> Self {
        Self { dag: DagScheduler::new(policy) }
    }

    /// Takes in an event, at a time counted from any fixed moment. The actions must be carried out
    /// in order, before the next event's.
    pub fn handle(&mut self, now: Duration, event: Event<L>) -> Vec<Action<L>> {
        let dag = &mut self.dag;
        dag.tasks.now = now;
        match event {
            Event::JobSubmitted { job, root, partitions, options } => {
                dag.submit_job(job, root, partitions, options);
            }
            Event::JobCancelled(job) => dag.end_job(job, Err(JobFailure::Cancelled)),
            Event::StageRefused(stage) => dag.fail_stage(stage, JobFailure::Refused),
            Event::TaskEnded { task, outcome } => dag.task_ended(task, outcome),
            Event::PartitionCached(name, executor) => {
                if dag.tasks.executors.contains(executor) {
                    dag.outputs.note_cached(name, executor);
                }
            }
            Event::PartitionEvicted(name, executor) => dag.outputs.note_evicted(name, executor),
            Event::OutputDropped(node) => dag.output_dropped(node),
            Event::Unpinned(node) => dag.outputs.drop_if_unused(node, &mut dag.actions),
            Event::Checkpointed(node) => dag.outputs.provenance.cut(node),
            Event::NodeDropped(node) => dag.outputs.drop_node(node, &mut dag.actions),
            Event::ExecutorJoined { executor, slots } => dag.tasks.executors.add(executor, slots),
            Event::ExecutorLost(executor, loss) => dag.executor_lost(executor, loss),
            Event::Tick => {
                dag.tasks.executors.readmit(now);
                dag.tasks.find_slow_tasks();
                for (stage, failure) in dag.tasks.find_starved() {
                    dag.fail_stage(stage, failure);
                }
            }
        }
        dag.advance();
        std::mem::take(&mut dag.actions)
    }

    /// The stages that were planned for a job and wait for others, each with its root and its tasks.
    pub fn waiting_stages(&self, job: JobId) -> Vec<(StageId, L, u32)> {
        self.dag.waiting_stages(job)
    }

    /// The latest rollback that reached a node's output.
    pub fn generation(&self, node: RddId) -> Generation {
        self.dag.outputs.provenance.generation(node)
    }

    /// The latest rollback of all.
    pub fn latest_generation(&self) -> Generation {
        self.dag.outputs.provenance.latest
    }

    /// Whether no job, stage or task is left.
    pub fn is_idle(&self) -> bool {
        self.dag.is_idle()
    }

    /// Whether nothing is remembered of any node either.
    pub fn is_empty(&self) -> bool {
        self.is_idle() && self.dag.outputs.is_empty()
    }
}
