//! Turns what executors report into the scheduler's events.

use firesteel_scheduler::{self as scheduler, CachedPartition, TaskOutcome};

use super::Dispatcher;
use super::actions::Occasion;
use crate::blocks::Owner;
use crate::driver::backend::Listener;
use crate::driver::barrier::Barrier;
use crate::driver::inbox::Payload;
use crate::protocol::{DRIVER, TaskOutput, TaskReport, ToDriver, ToExecutor};
use crate::{Claim, Error, ErrorKind, Event, ExecutorId, ResultRoute, Task, log};

impl Listener for Dispatcher {
    fn receive(&mut self, executor: ExecutorId, message: ToDriver) {
        match message {
            ToDriver::Heartbeat | ToDriver::Printed { .. } => {}
            ToDriver::Ended(task, report) => self.task_ended(task, executor, report),
            ToDriver::Cached(name) => {
                self.handle(scheduler::Event::PartitionCached(name, executor))
            }
            ToDriver::Evicted(name) => {
                self.ledger.note_evicted(name.rdd, name.partition);
                self.handle(scheduler::Event::PartitionEvicted(name, executor));
            }
            ToDriver::Damaged(name) => {
                self.handle(scheduler::Event::PartitionEvicted(name, executor))
            }
            ToDriver::Accumulated(
                task,
                CachedPartition { rdd, generation, partition },
                updates,
            ) => {
                if self.scheduler.generation(rdd) == generation {
                    let job = self.stages.get(&task.stage).map(|stage| stage.job);
                    self.ledger.record((rdd, partition), job, updates);
                }
            }
            ToDriver::AllGather(task, message) => {
                self.update_barrier(task, |barrier| barrier.arrive(task, executor, message));
            }
        }
    }
}

impl Dispatcher {
    fn task_ended(&mut self, task: Task, executor: ExecutorId, report: TaskReport) {
        let TaskReport { output, updates, metrics } = report;
        let mut occasion = Occasion { updates, ..Occasion::default() };
        let (mut fingerprint, bytes) = (0, metrics.output_bytes);
        let route = output.map(|output| match output {
            TaskOutput::Shuffle(written) => {
                fingerprint = written;
                ResultRoute::Shuffle
            }
            TaskOutput::Direct(pieces) => {
                occasion.result = Some((Payload::Direct(pieces), bytes));
                ResultRoute::Direct
            }
            TaskOutput::Indirect(block) => {
                let claim = Claim::new(block.owner, self.cleaner.clone());
                claim.expect_blocks();
                occasion.result = Some((Payload::Indirect(block, claim), bytes));
                ResultRoute::Indirect
            }
        });
        // The tasks of an executor that has been lost were ended then.
        if !self.backends.contains_key(&executor) {
            return;
        }
        if executor != DRIVER && bytes > self.settings.max_direct_result {
            self.send(executor, ToExecutor::Free(Owner::Result(task.id)));
        }
        let outcome =
            route.as_ref().map_or_else(outcome_of, |_| TaskOutcome::Succeeded { fingerprint });
        let failure = route.clone().err().map(|error| (error, self.whereabouts(executor)));
        occasion.causes.of_tasks.extend(failure.clone().map(|failure| (task.id, failure)));
        let route = route.map_err(|error| error.message().to_owned());
        self.emit(Event::TaskEnded { task, executor, metrics, outcome: route });
        self.handle_on(scheduler::Event::TaskEnded { task: task.id, outcome }, occasion);
        match failure {
            None => self.update_barrier(task, |barrier| barrier.finish(task)),
            // The last failure is the job's, and a fetch failure is told of by what caused it.
            Some((error, place))
                if self.stages.contains_key(&task.stage)
                    && error.kind() != ErrorKind::Cancelled
                    && error.missing().is_none() =>
            {
                let Task { partition, stage, .. } = task;
                log!(
                    WARN,
                    "partition {partition} of stage {stage} failed{place}, and is tried again: {}",
                    error.message()
                );
            }
            Some(_) => {}
        }
    }

    fn update_barrier(&mut self, task: Task, update: impl FnOnce(&mut Barrier)) {
        let stage = self.stages.get_mut(&task.stage);
        let Some(stage) = stage.filter(|stage| stage.attempt == task.stage_attempt) else { return };
        update(&mut stage.barrier);
        match stage.barrier.poll(stage.description.tasks) {
            Ok(None) => {}
            Ok(Some((tasks, messages))) => {
                for (task, executor) in tasks {
                    self.send(executor, ToExecutor::Gathered(task, messages.clone()));
                }
            }
            Err(error) => {
                let mut occasion = Occasion::default();
                occasion.causes.verdict = Some(error);
                self.handle_on(scheduler::Event::StageRefused(task.stage), occasion);
            }
        }
    }
}

fn outcome_of(error: &Error) -> TaskOutcome {
    match (error.missing(), error.kind()) {
        (Some(missing), _) => TaskOutcome::FetchFailed(missing),
        (None, ErrorKind::ProcessLost | ErrorKind::FetchFailed) => TaskOutcome::Crashed,
        (None, _) => TaskOutcome::Failed,
    }
}
