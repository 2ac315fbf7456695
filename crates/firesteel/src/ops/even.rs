//! Batches whose boundaries depend on the rows alone.
//!
//! How an input is cut into batches depends on where it was read from. A map output that is written
//! in even batches has the same bytes on every run, and so the same fingerprint.

use firesteel_engine::Result;

use crate::allocator::thread_net_bytes;
use crate::batch::Records;
use crate::plan::Stream;

const FIRST_ROWS: usize = 256;
/// The encoded size that a batch should have.
const TARGET_BYTES: usize = 1 << 20;
/// If the rows are suddenly so large that a batch takes this much memory, it is cut short. A rerun
/// may then cut elsewhere, which costs a rollback and never an answer.
const MAX_HELD_BYTES: i64 = 16 << 20;

pub(super) struct EvenBatches<B> {
    input: Stream<B>,
    rest: B,
    rows: usize,
    most: usize,
}

impl<B: Records> EvenBatches<B> {
    pub(super) fn new(input: Stream<B>, most: usize) -> Self {
        Self { input, rest: B::default(), rows: FIRST_ROWS.min(most), most }
    }

    /// Hands each batch to `write`, which returns how many bytes it made of it.
    pub(super) fn for_each(mut self, mut write: impl FnMut(&B) -> Result<usize>) -> Result<()> {
        while let batch = self.next()?
            && !batch.is_empty()
        {
            let fitting = TARGET_BYTES * batch.len() / write(&batch)?.max(1);
            self.rows = fitting.clamp(1, self.most.min(4 * self.rows));
        }
        Ok(())
    }

    fn next(&mut self) -> Result<B> {
        let (mut batch, mut held) = (std::mem::take(&mut self.rest), 0);
        while batch.len() < self.rows && held < MAX_HELD_BYTES {
            let before = thread_net_bytes();
            let Some(more) = self.input.next().transpose()? else { break };
            // More than this is an earlier operator's own state, which has its own limit.
            held += (thread_net_bytes() - before).min(MAX_HELD_BYTES / 16);
            batch.append(more)?;
        }
        if batch.len() > self.rows {
            self.rest = batch.split_off(self.rows);
        }
        Ok(batch)
    }
}
