//! The driver's register of accumulators.

use std::sync::Weak;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::Result;
use crate::protocol::Updates;

/// The driver's end of an accumulator.
pub trait Accumulate: Send + Sync {
    /// Adds what one task has accumulated. It runs on the thread that waits for the job.
    fn merge(&self, update: &[u8]) -> Result<()>;
}

#[derive(Default)]
pub(super) struct Accumulators(Mutex<HashMap<u64, Weak<dyn Accumulate>>>);

impl Accumulators {
    pub(super) fn register(&self, id: u64, accumulator: Weak<dyn Accumulate>) {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, accumulator| accumulator.strong_count() > 0);
        }
        all.insert(id, accumulator);
    }

    pub(super) fn merge(&self, updates: Updates) -> Result<()> {
        updates.into_iter().try_for_each(|(id, update)| {
            let accumulator = self.0.lock().get(&id).and_then(Weak::upgrade);
            accumulator.map_or(Ok(()), |accumulator| accumulator.merge(&update))
        })
    }
}
