//! How a stage's work is spread over its tasks.

use serde::Serialize;

use super::{Amounts, Attempt, Outcome};

const BINS: usize = 32;
const SLOWEST: usize = 5;

#[derive(Clone, Serialize)]
pub(crate) struct Spread {
    /// The least, the three quartiles and the most, of each amount by itself.
    quartiles: [Amounts; 5],
    /// How many tasks took each of some even spans of time, from none to the longest.
    histogram: [u32; BINS],
    slowest: Vec<Attempt>,
}

impl Spread {
    /// None until an attempt has succeeded. `most` also covers attempts that are not among these.
    pub(super) fn of(attempts: &[Attempt], most: Amounts) -> Option<Self> {
        let mut done =
            Vec::from_iter(attempts.iter().filter(|it| it.outcome == Outcome::Succeeded));
        let last = done.len().checked_sub(1)?;
        let by_amount: [[u64; 4]; 5] = std::array::from_fn(|amount| {
            let mut values = Vec::from_iter(done.iter().map(|it| it.amounts.to_array()[amount]));
            std::array::from_fn(|quarter| *values.select_nth_unstable(last * quarter / 4).1)
        });
        let quartiles = std::array::from_fn(|quarter| match quarter {
            4 => most,
            _ => Amounts::from_fn(|amount| by_amount[amount][quarter]),
        });

        let (mut histogram, width) = ([0; BINS], most.micros / BINS as u64 + 1);
        done.iter().for_each(|it| histogram[(it.amounts.micros / width) as usize] += 1);
        let longest_first = |it: &&Attempt| std::cmp::Reverse(it.amounts.micros);
        done.select_nth_unstable_by_key(last.min(SLOWEST), longest_first);
        done.truncate(SLOWEST);
        done.sort_by_key(longest_first);
        Some(Self { quartiles, histogram, slowest: done.into_iter().copied().collect() })
    }
}
