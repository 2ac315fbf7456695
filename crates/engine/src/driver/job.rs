//! A submitted job, as its action sees it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::inbox::{Delivery, Inbox, Mail, Payload};
use super::{Driver, ctrl_c};
use crate::blocks::{BlockService, Location, Query};
use crate::{Claim, Error, ErrorKind, JobId, Result};

/// How often a waiting thread looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The output of one result task, for the job's result handler.
pub struct JobResult {
    /// The task's place among the partitions that the job asked for.
    pub index: u32,
    /// The pieces that the task wrote.
    pub pieces: ResultPieces,
}

/// The pieces of one result. Those of an indirect result are fetched as they are read.
pub struct ResultPieces {
    locations: std::vec::IntoIter<Location>,
    blocks: Arc<BlockService>,
    _claim: Option<Claim>,
}

impl Iterator for ResultPieces {
    type Item = Result<Bytes>;

    fn next(&mut self) -> Option<Result<Bytes>> {
        self.locations.next().map(|location| self.blocks.read(&location))
    }
}

/// What a wait for a job has brought.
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

    fn read(&self, payload: Payload) -> Result<ResultPieces> {
        let blocks = self.driver.blocks.clone();
        let (locations, claim): (Vec<_>, _) = match payload {
            Payload::Direct(pieces) => (pieces.into_iter().map(Location::Memory).collect(), None),
            Payload::Indirect { holder, block, claim } => {
                let found = blocks.fetch(holder, &Query::whole(block))?;
                (found.into_iter().map(|found| found.piece.location).collect(), Some(claim))
            }
        };
        Ok(ResultPieces { locations: locations.into_iter(), blocks, _claim: claim })
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.has_ended {
            self.driver.dispatcher.lock().cancel_where(|id, _| id == self.id);
        }
    }
}
