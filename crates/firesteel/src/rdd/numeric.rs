//! Statistics, exact and within a time limit.

use std::time::Duration;

use firesteel_engine::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Rdd;
use crate::ops::{Estimate, Partial};
use crate::plan::label;
use crate::ship::{Captured, Closure};

/// The count, mean, spread and extremes of some numbers. All but the count and the sum are NaN
/// when there are none.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let stats = sc.parallelize([1.0, 2.0, 3.0], 2).stats()?;
/// assert_eq!((stats.count(), stats.mean(), stats.sample_variance()), (3, 2.0, 1.0));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    count: u64,
    sum: f64,
    mean: f64,
    /// The sum of squared distances from the mean, which loses less to rounding than squares do.
    scatter: f64,
    min: f64,
    max: f64,
}

impl Stats {
    const EMPTY: Self = Self { count: 0, sum: 0.0, scatter: f64::NAN, ..Self::of(f64::NAN) };

    const fn of(value: f64) -> Self {
        Self { count: 1, sum: value, mean: value, scatter: 0.0, min: value, max: value }
    }

    fn merge(self, other: Self) -> Self {
        if self.count == 0 || other.count == 0 {
            return if self.count == 0 { other } else { self };
        }
        let count = self.count + other.count;
        let (gap, share) = (other.mean - self.mean, other.count as f64 / count as f64);
        Self {
            count,
            sum: self.sum + other.sum,
            mean: self.mean + gap * share,
            scatter: self.scatter + other.scatter + gap * gap * self.count as f64 * share,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// How many numbers there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Their mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The least.
    pub fn min(&self) -> f64 {
        self.min
    }

    /// The greatest.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// The variance of the numbers as a whole population.
    pub fn variance(&self) -> f64 {
        self.scatter / self.count as f64
    }

    /// The variance of a population that they are a sample of.
    pub fn sample_variance(&self) -> f64 {
        self.scatter / (self.count as f64 - 1.0)
    }

    /// The square root of [`variance`](Self::variance).
    pub fn stdev(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The square root of [`sample_variance`](Self::sample_variance).
    pub fn sample_stdev(&self) -> f64 {
        self.sample_variance().sqrt()
    }
}

impl<T: 'static> Rdd<T> {
    #[track_caller]
    fn partial(
        &self,
        timeout: Duration,
        confidence: f64,
        value: impl Fn(&T) -> f64 + Closure,
    ) -> Result<Partial> {
        let label = label("approximate");
        let add = move |(count, sum), record: &T| (count + 1.0, sum + value(record));
        self.partial_aggregates(&label, (0.0, 0.0), add).data.partial(&label, timeout, confidence)
    }

    /// The number of records, estimated from the partitions that finish within `timeout`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let estimate = sc.range(0..9, 2).count_approx(std::time::Duration::from_secs(60), 0.95)?;
    /// assert_eq!((estimate.low, estimate.high), (9.0, 9.0));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx(&self, timeout: Duration, confidence: f64) -> Result<Estimate> {
        Ok(self.partial(timeout, confidence, |_| 0.0)?.count())
    }
}

impl Rdd<f64> {
    /// The [`Stats`] of the numbers, in one pass.
    #[track_caller]
    pub fn stats(&self) -> Result<Stats> {
        self.aggregate(Stats::EMPTY, |stats, &value| stats.merge(Stats::of(value)), Stats::merge)
    }

    /// The sum, estimated as in [`count_approx`](Self::count_approx).
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let minute = std::time::Duration::from_secs(60);
    /// assert_eq!(sc.parallelize([1.0, 2.0], 2).sum_approx(minute, 0.95)?.mean, 3.0);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sum_approx(&self, timeout: Duration, confidence: f64) -> Result<Estimate> {
        Ok(self.partial(timeout, confidence, |&value| value)?.sum())
    }

    /// The mean, estimated as in [`count_approx`](Self::count_approx).
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let minute = std::time::Duration::from_secs(60);
    /// assert_eq!(sc.parallelize([1.0, 2.0], 2).mean_approx(minute, 0.95)?.mean, 1.5);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn mean_approx(&self, timeout: Duration, confidence: f64) -> Result<Estimate> {
        Ok(self.partial(timeout, confidence, |&value| value)?.mean())
    }

    /// How many numbers lie from each edge up to the next. The last bucket includes its upper edge.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let numbers = sc.parallelize([0.0, 1.0, 5.0, 10.0, 11.0], 2);
    /// assert_eq!(numbers.histogram(&[0.0, 5.0, 10.0])?, [2, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(&self, edges: &[f64]) -> Result<Vec<u64>> {
        if edges.len() < 2 || !edges.is_sorted_by(|a, b| a < b) {
            let message = format!("a histogram needs two or more rising edges, not {edges:?}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let (zero, edges) = (vec![0; edges.len() - 1], Captured::new(edges.to_vec()));
        let add = move |mut counts: Vec<u64>, value: &f64| {
            if (edges[0]..=edges[counts.len()]).contains(value) {
                let bucket = edges[1..counts.len()].partition_point(|edge| edge <= value);
                counts[bucket] += 1;
            }
            counts
        };
        self.aggregate(zero, add, |a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
    }
}
