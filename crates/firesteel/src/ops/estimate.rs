//! Totals that are estimated from the partitions that finish in time.

use std::time::{Duration, Instant};

use firesteel_engine::{Error, ErrorKind, Label, Result};

use super::actions::Collect;
use crate::batch::Records;
use crate::plan::Dataset;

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
        if !(0.0..=1.0).contains(&confidence) {
            let message = format!("a confidence must be from 0 to 1, not {confidence}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let deadline = Instant::now().checked_add(timeout);
        let job = self.submit(label, Collect::<Vec<(f64, f64)>>::ALL, None)?;
        let arrived = self.application().finish(job, deadline)?;
        let finished =
            Vec::decode_all(&arrived.into_iter().flatten().collect::<Result<Vec<_>>>()?)?;
        Ok(Partial { finished, partitions: self.partitions()?.into(), confidence })
    }
}
