//! Sampling. It draws what CPython's `random.Random` would, so that a seed picks the same records
//! as it does in PySpark.

use std::hash::{BuildHasher, RandomState};

use firesteel_engine::{Error, ErrorKind, Result};
use rand_mt::Mt;
use serde::{Deserialize, Serialize};

/// Above this mean, a product of uniform numbers would underflow.
const LARGE_MEAN: f64 = 20.0;

/// A seed for a user who gave none.
pub fn random_seed() -> i128 {
    (RandomState::new().hash_one(()) >> 1).into()
}

/// A Mersenne Twister, with CPython's ways to seed it and to make numbers of its bits.
#[derive(Debug)]
pub struct Draws(Box<Mt>);

impl Draws {
    fn new(seed: i128) -> Self {
        let seed = seed.unsigned_abs();
        let words = (u128::BITS - seed.leading_zeros()).div_ceil(32).max(1);
        Self(Box::new(Mt::new_with_key((0..words).map(|word| (seed >> (32 * word)) as u32))))
    }

    /// The draws for one partition.
    pub fn for_partition(seed: i128, partition: u32) -> Self {
        let mut draws = Self::new(seed ^ i128::from(partition));
        for _ in 0..10 {
            draws.below(2);
        }
        draws
    }

    #[inline]
    fn uniform(&mut self) -> f64 {
        let (high, low) = (self.0.next_u32() >> 5, self.0.next_u32() >> 6);
        (u64::from(high) << 26 | u64::from(low)) as f64 / (1u64 << 53) as f64
    }

    fn below(&mut self, limit: u64) -> u64 {
        let bits = limit.ilog2() + 1;
        loop {
            let mut value = u64::from(self.0.next_u32() >> (32 - bits.min(32)));
            if bits > 32 {
                value |= u64::from(self.0.next_u32() >> (64 - bits)) << 32;
            }
            if value < limit {
                return value;
            }
        }
    }

    fn poisson(&mut self, mean: f64) -> usize {
        if mean < LARGE_MEAN {
            let (floor, mut product) = ((-mean).exp(), 1.0);
            let products = std::iter::repeat_with(|| {
                product *= self.uniform();
                product
            });
            return products.take_while(|&product| product > floor).count();
        }
        let mut time = 0.0;
        let arrivals = std::iter::repeat_with(|| {
            time += -(1.0 - self.uniform()).ln() / mean;
            time
        });
        arrivals.take_while(|&time| time < 1.0).count()
    }

    /// How many times the next record is in the sample.
    #[inline]
    pub fn copies(&mut self, sampling: Sampling) -> usize {
        match sampling {
            Sampling::Between(low, high) => {
                let draw = self.uniform();
                usize::from((low <= draw) & (draw < high))
            }
            Sampling::WithReplacement(mean) => self.poisson(mean),
        }
    }
}

/// How a record's fate is drawn.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Sampling {
    /// It is kept if a uniform number from 0 to 1 falls in this range.
    Between(f64, f64),
    /// It is kept so many times on average.
    WithReplacement(f64),
}

impl Sampling {
    /// Keeps `fraction` of the records on average.
    pub fn new(with_replacement: bool, fraction: f64) -> Result<Self> {
        if !(fraction >= 0.0 && fraction.is_finite()) {
            let message = format!("a fraction must be a number of 0 or more, not {fraction}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(if with_replacement {
            Self::WithReplacement(fraction)
        } else {
            Self::Between(0.0, fraction)
        })
    }

    /// Samplings that, with one seed, put each record in exactly one of them.
    pub fn split(weights: &[f64]) -> Result<Vec<Self>> {
        let total: f64 = weights.iter().sum();
        if !(total > 0.0 && total.is_finite() && weights.iter().all(|&weight| weight >= 0.0)) {
            let message = format!("weights must be 0 or more and not all 0, not {weights:?}");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut edge = 0.0;
        let last = weights.iter().rposition(|&weight| weight > 0.0);
        let range = |(index, weight): (usize, &f64)| {
            let low = edge;
            // Rounding must not leave a gap below 1.
            edge = if Some(index) == last { 1.0 } else { edge + weight / total };
            Self::Between(low, edge)
        };
        Ok(weights.iter().enumerate().map(range).collect())
    }
}

/// Exactly `count` of `total` records in random order, or all if there are no more to be had.
///
/// `collect` gathers a sample with a sampling and a seed, or everything when it is given none.
pub fn take_sample<T, E>(
    total: u64,
    count: usize,
    with_replacement: bool,
    seed: i128,
    mut collect: impl FnMut(Option<(Sampling, i128)>) -> Result<Vec<T>, E>,
) -> Result<Vec<T>, E> {
    let mut draws = Draws::new(seed);
    let mut records;
    if total == 0 || (!with_replacement && count as u64 >= total) {
        records = collect(None)?;
    } else {
        let sampling = oversampling(count as f64, total as f64, with_replacement);
        records = collect(Some((sampling, seed)))?;
        while records.len() < count {
            records = collect(Some((sampling, draws.below(1 << 63).into())))?;
        }
    }
    for last in (1..records.len()).rev() {
        records.swap(last, draws.below(last as u64 + 1) as usize);
    }
    records.truncate(count);
    Ok(records)
}

/// A rate that yields `count` records or more in all but one try out of 10,000.
fn oversampling(count: f64, total: f64, with_replacement: bool) -> Sampling {
    let fraction = count / total;
    if with_replacement {
        let deviations = if count < 12.0 { 9.0 } else { 5.0 };
        return Sampling::WithReplacement(fraction + deviations * (fraction / total).sqrt());
    }
    let slack = -(0.000_05_f64.ln()) / total;
    Sampling::Between(0.0, fraction + slack + (slack * slack + 2.0 * slack * fraction).sqrt())
}
