//! Turns what executors report into the scheduler's events.

use firesteel_scheduler::{self as scheduler, CachedPartition, TaskOutcome};

use super::Dispatcher;
use super::actions::Occasion;
use crate::blocks::Owner;
use crate::driver::backend::Listener;
use crate::driver::barrier::Barrier;
use crate::driver::failures::operator_name;
use crate::driver::inbox::Payload;
use crate::protocol::{DRIVER, Hello, TaskOutput, TaskReport, ToDriver, ToExecutor};
use crate::{Claim, Error, ErrorKind, Event, ExecutorId, Note, ResultRoute, Task, log, printable};

impl Listener for Dispatcher {
    fn receive(&mut self, executor: ExecutorId, message: ToDriver) {
        match message {
            ToDriver::Heartbeat | ToDriver::Printed { .. } => {}
            ToDriver::Ended(task, report) => self.task_ended(task, executor, report),
            ToDriver::Progressed(task, records) => {
                self.emit(Event::TaskProgressed { task, records })
            }
            ToDriver::Cached(name @ CachedPartition { rdd, partition, .. }, bytes) => {
                self.emit(Event::PartitionCached { rdd, partition, executor, bytes });
                self.handle(scheduler::Event::PartitionCached(name, executor));
            }
            ToDriver::Evicted(name) => {
                self.ledger.note_evicted(name.rdd, name.partition);
                self.evicted(name, executor);
            }
            ToDriver::Damaged(name) => self.evicted(name, executor),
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
            ToDriver::Locate(task) => {
                let places = self.stages.get(&task.stage).and_then(|stage| stage.places.as_ref());
                let address =
                    |place| self.hosts.get(place).map(Hello::address).unwrap_or_default().into();
                let addresses =
                    places.into_iter().flat_map(|all| all.values()).map(address).collect();
                self.send(executor, ToExecutor::Gathered(task.id, addresses));
            }
            ToDriver::AllGather(task, message) => {
                self.update_barrier(task, |barrier| barrier.arrive(task, executor, message));
            }
        }
    }
}

impl Dispatcher {
    fn evicted(&mut self, name: CachedPartition, executor: ExecutorId) {
        self.emit(Event::PartitionEvicted { rdd: name.rdd, partition: name.partition, executor });
        self.handle(scheduler::Event::PartitionEvicted(name, executor));
    }

    /// Puts in the user's words for what has failed, and takes out what may not be shown.
    fn edit(&mut self, task: Task, report: &mut TaskReport) {
        if let (Err(error), Some(stage)) = (&mut report.output, self.stages.get_mut(&task.stage)) {
            error.name_operator(|node, step| operator_name(&stage.root, node, step));
            // A retry may find in the cache what the first attempt read from a file.
            match stage.traced.get(&task.partition) {
                _ if error.origin().place.is_some() => {
                    _ = stage.traced.insert(task.partition, error.clone())
                }
                Some(first)
                    if (first.message(), first.record()) == (error.message(), error.record()) =>
                {
                    *error = error.clone().with_origin(first.origin().clone());
                }
                _ => {}
            }
        }
        if !self.settings.shows_records {
            report.output.as_mut().err().into_iter().for_each(Error::hide_records);
            for note in &mut report.notes {
                if let Note::LargeKey { key, .. } = note {
                    *key = None;
                }
            }
        }
    }

    fn task_ended(&mut self, task: Task, executor: ExecutorId, mut report: TaskReport) {
        self.edit(task, &mut report);
        let TaskReport { output, updates, metrics, notes } = report;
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
        let is_killed = route.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled);
        let route = route.map_err(|error| error.for_logs(self.settings.shows_records));
        let text = route.clone().err().unwrap_or_default();
        self.emit(Event::TaskEnded { task, executor, metrics, outcome: route, is_killed, notes });
        self.handle_on(scheduler::Event::TaskEnded { task: task.id, outcome }, occasion);
        match failure {
            None => self.update_barrier(task, |barrier| barrier.finish(task)),
            // The last failure is the job's, and a fetch failure is told of by what caused it.
            Some((error, place))
                if self.stages.contains_key(&task.stage)
                    && !is_killed
                    && error.missing().is_none() =>
            {
                let Task { partition, stage, .. } = task;
                log!(
                    WARN,
                    "partition {partition} of stage {stage} failed{place}, and is tried again: {}",
                    printable(text.lines().next().unwrap_or_default(), 1000)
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
