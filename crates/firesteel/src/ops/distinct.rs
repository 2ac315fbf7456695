//! Counts distinct rows roughly, with no shuffle.

use firesteel_engine::{Error, ErrorKind, Label, Result};

use crate::batch::{HashKeys, MAX_ROWS, mix};
use crate::plan::Dataset;
use crate::ship::Captured;

const FINEST_DEVIATION: f64 = 0.000_017;

/// The smallest hashes seen. How small they are tells how many distinct ones there were.
struct Smallest {
    /// Unsorted, and with repeats, until they are settled.
    hashes: Vec<u64>,
    capacity: usize,
    largest: u64,
}

impl Smallest {
    fn new(capacity: usize) -> Self {
        Self { hashes: Vec::new(), capacity, largest: u64::MAX }
    }

    fn add(&mut self, hashes: impl Iterator<Item = u64>) {
        self.hashes.extend(hashes.filter(|&hash| hash <= self.largest));
        if self.hashes.len() / 2 > self.capacity {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.largest = self.hashes.get(self.capacity).copied().unwrap_or(self.largest);
        self.hashes.truncate(self.capacity);
    }

    fn estimate(mut self) -> u64 {
        self.settle();
        (self.hashes.len() as f64 * (u64::MAX as f64 / self.largest as f64)).round() as u64
    }
}

impl<K: HashKeys> Dataset<K> {
    /// About how many distinct rows there are, with a relative standard deviation of at most
    /// `deviation`.
    pub fn count_distinct_roughly(&self, label: &Label, deviation: f64) -> Result<u64> {
        if deviation.is_nan() || deviation < FINEST_DEVIATION {
            let message = format!("the relative deviation must be at least {FINEST_DEVIATION}");
            return Err(
                Error::new(ErrorKind::InvalidArgument, message).hint("count exactly instead")
            );
        }
        let capacity = Captured::new((4.0 / deviation.min(1.0).powi(2)) as usize);
        let mut all = Smallest::new(*capacity);
        let sketches = self.summarize(label, None, move |mut input, _| {
            // One more than is counted, since the next smallest is what the estimate divides by.
            let (mut smallest, mut hashes) = (Smallest::new(*capacity + 1), Vec::new());
            while let Some(batch) = input.lend(MAX_ROWS)? {
                batch.stable_hashes(&mut hashes)?;
                smallest.add(hashes.drain(..).map(|hash| mix(hash as u64)));
            }
            smallest.settle();
            Ok(smallest.hashes)
        })?;
        all.add(sketches.into_iter().flatten());
        Ok(all.estimate())
    }
}
