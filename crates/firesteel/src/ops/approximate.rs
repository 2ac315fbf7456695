//! Answers that trade exactness for time or memory.

use std::time::{Duration, Instant};

use firesteel_engine::{Error, ErrorKind, Label, Result};

use super::actions::Collect;
use crate::batch::{HashKeys, MAX_ROWS};
use crate::plan::Dataset;
use crate::ship::Captured;

const FINEST_DEVIATION: f64 = 0.000_017;

/// Spreads the bits of a number evenly, and gives no two numbers the same result.
#[inline]
pub fn mix(value: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (0..3).fold(value ^ GOLDEN_RATIO, |bits, _| (bits ^ bits >> 32).wrapping_mul(GOLDEN_RATIO))
}

/// A value that is known to lie, with some confidence, between two bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The best guess.
    pub mean: f64,
    /// The lower bound. All three are equal if every partition was counted.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// The counts and sums of the partitions that finished in time.
#[derive(Debug)]
pub struct Partial {
    finished: Vec<(f64, f64)>,
    partitions: f64,
    confidence: f64,
}

impl Partial {
    /// The number of rows in all partitions.
    pub fn count(&self) -> Estimate {
        self.total(|(count, _)| count)
    }

    /// The sum over all partitions.
    pub fn sum(&self) -> Estimate {
        self.total(|(_, sum)| sum)
    }

    /// The mean over all partitions.
    pub fn mean(&self) -> Estimate {
        let rows = self.count().mean;
        let mean = self.sum().mean / rows;
        let error = self.total(|(count, sum)| sum - mean * count);
        Estimate { mean, low: mean + error.low / rows, high: mean + error.high / rows }
    }

    /// Takes the finished partitions as a random sample. The bounds are Chebyshev's, which assume
    /// nothing about how values are spread.
    fn total(&self, value: impl Fn((f64, f64)) -> f64) -> Estimate {
        let values = || self.finished.iter().copied().map(&value);
        let (seen, all) = (self.finished.len() as f64, self.partitions);
        let sum = values().fold(0.0, |sum, value| sum + value);
        if seen == all {
            return Estimate { mean: sum, low: sum, high: sum };
        }
        let each = sum / seen.max(1.0);
        let variance = values().map(|value| (value - each).powi(2)).sum::<f64>() / (seen - 1.0);
        let deviation = (variance * all * (all - seen) / seen).sqrt();
        let margin =
            if seen < 2.0 { f64::INFINITY } else { deviation / (1.0 - self.confidence).sqrt() };
        Estimate { mean: each * all, low: each * all - margin, high: each * all + margin }
    }
}

impl Dataset<Vec<(f64, f64)>> {
    /// Gathers each partition's one count and sum until `timeout`, and then cancels the rest.
    pub fn partial(&self, label: &Label, timeout: Duration, confidence: f64) -> Result<Partial> {
        use crate::batch::Records;
        if !(0.0..=1.0).contains(&confidence) {
            let message = format!("a confidence must be from 0 to 1, not {confidence}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let deadline = Instant::now().checked_add(timeout);
        let arrived = self.run_until(label, Collect::<Vec<(f64, f64)>>::ALL, None, deadline)?;
        let finished =
            Vec::decode_all(&arrived.into_iter().flatten().collect::<Result<Vec<_>>>()?)?;
        Ok(Partial { finished, partitions: self.partitions()?.into(), confidence })
    }
}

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
