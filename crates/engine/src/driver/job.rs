//! A submitted job, as its action sees it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::inbox::{Delivery, Inbox, Mail, Payload};
use super::{Driver, ctrl_c};
use crate::blocks::Query;
use crate::{Error, ErrorKind, JobId, Result};

/// How often a waiting thread looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The output of one result task, for the job's result handler.
#[derive(Debug)]
pub struct JobResult {
    /// The task's place among the partitions that the job asked for.
    pub index: u32,
    /// The pieces that the task wrote.
    pub pieces: Vec<Bytes>,
}

/// What a wait for a job has brought.
#[derive(Debug)]
pub enum Progress {
    /// One more result. They come in the order in which tasks end.
    Result(JobResult),
    /// All results have been handed over.
    Finished,
    /// The deadline has passed.
    TimedOut,
}

/// A running job. Dropping it before its end cancels it.
pub struct Job {
    driver: Arc<Driver>,
    id: JobId,
    inbox: Arc<Inbox>,
    ctrl_c: ctrl_c::Watch,
    next_check: Instant,
    has_ended: bool,
}

impl Job {
    pub(super) fn new(
        driver: Arc<Driver>,
        id: JobId,
        inbox: Arc<Inbox>,
        ctrl_c: ctrl_c::Watch,
    ) -> Self {
        let next_check = Instant::now() + SIGNAL_INTERVAL;
        Self { driver, id, inbox, ctrl_c, next_check, has_ended: false }
    }

    /// Waits for the next result, merging accumulator updates as they arrive.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<Progress> {
        while !self.has_ended {
            self.check_signals()?;
            let pause = deadline.map_or(self.next_check, |deadline| deadline.min(self.next_check));
            match self.inbox.take(pause) {
                Some(Mail::Delivery(Delivery { result, accumulated, .. })) => {
                    for (id, update) in accumulated {
                        self.driver.accumulators.merge(id, &update)?;
                    }
                    if let Some((index, payload)) = result {
                        return Ok(Progress::Result(JobResult {
                            index,
                            pieces: self.read(payload)?,
                        }));
                    }
                }
                Some(Mail::End(outcome)) => {
                    self.has_ended = true;
                    outcome?;
                }
                None if deadline == Some(pause) => return Ok(Progress::TimedOut),
                None => {}
            }
        }
        Ok(Progress::Finished)
    }

    fn check_signals(&mut self) -> Result<()> {
        if self.ctrl_c.was_pressed() {
            return Err(Error::new(ErrorKind::Interrupted, "the job was interrupted by Ctrl-C"));
        }
        let now = Instant::now();
        if now >= self.next_check {
            self.next_check = now + SIGNAL_INTERVAL;
            (self.driver.check_signals)()?;
        }
        Ok(())
    }

    fn read(&self, payload: Payload) -> Result<Vec<Bytes>> {
        match payload {
            Payload::Direct(pieces) => Ok(pieces),
            Payload::Indirect { holder, block, .. } => {
                let blocks = &self.driver.blocks;
                let found = blocks.fetch(holder, &Query::whole(block))?;
                found.iter().map(|found| blocks.read(&found.piece.location)).collect()
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.has_ended {
            self.driver.dispatcher.lock().cancel_where(|id, _| id == self.id);
        }
    }
}
