//! A submitted job, as its action sees it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::failures::stopped;
use super::inbox::{Inbox, Mail, Payload};
use super::{Driver, ctrl_c};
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

/// The pieces of one result. Those of an indirect result may lie on disk until they are read.
pub struct ResultPieces(
    Box<dyn Iterator<Item = Result<Bytes>> + Send + Sync>,
    #[expect(dead_code, reason = "it keeps the block")] Option<Claim>,
);

impl Iterator for ResultPieces {
    type Item = Result<Bytes>;

    fn next(&mut self) -> Option<Result<Bytes>> {
        self.0.next()
    }
}

/// What a wait for a job has brought.
pub enum Progress {
    /// One more result. They come in the order in which tasks end.
    Result(JobResult),
    /// The results so far are void, and will all come again.
    Restarted,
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

    /// Waits for the next result. Accumulator updates are merged meanwhile, on this thread.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<Progress> {
        while !self.has_ended {
            self.check_signals()?;
            let pause = deadline.map_or(self.next_check, |deadline| deadline.min(self.next_check));
            match self.inbox.take(pause) {
                Some(Mail::Result { index, payload, .. }) => {
                    return Ok(Progress::Result(JobResult { index, pieces: self.open(payload)? }));
                }
                Some(Mail::Updates(updates)) => self.driver.accumulators.merge(updates)?,
                Some(Mail::Restart) => return Ok(Progress::Restarted),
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

    fn open(&self, payload: Payload) -> Result<ResultPieces> {
        Ok(match payload {
            Payload::Direct(pieces) => ResultPieces(Box::new(pieces.into_iter().map(Ok)), None),
            Payload::Indirect(block, claim) => {
                let pieces = self.driver.block(block).ok_or_else(stopped)?;
                ResultPieces(Box::new(pieces), Some(claim))
            }
        })
    }
}

/// What its finished tasks have added to accumulators still counts: their output may be reused.
impl Drop for Job {
    fn drop(&mut self) {
        if !self.has_ended {
            self.driver.dispatcher.lock().cancel_where(|id, _| id == self.id);
        }
        while let Some(mail) = self.inbox.try_take() {
            if let Mail::Updates(updates) = mail {
                let _ = self.driver.accumulators.merge(updates);
            }
        }
    }
}
