//! A sample of a map task's keys that depends on their positions alone, and so not on how the input
//! was cut into batches or runs.

use firesteel_engine::Result;

use crate::batch::{Pairs, Records, mix};

/// With this many keys from each range, ranges differ in size by about 5%.
const KEYS_PER_REDUCER: usize = 600;
const MAX_KEYS: usize = 100_000;

pub(super) struct KeySample<K> {
    keys: K,
    /// A random number for each key. Those above `threshold` are not kept.
    lots: Vec<u64>,
    threshold: u64,
    capacity: usize,
    seed: u64,
    seen: u64,
}

impl<K: Records> KeySample<K> {
    pub(super) fn new(map: u32, maps: u32, reducers: u32) -> Self {
        // The lower limit is for a map task that has most of the rows.
        let per_reducer = (KEYS_PER_REDUCER / maps as usize).max(16);
        let capacity = (per_reducer * reducers as usize).min(MAX_KEYS);
        let (keys, lots, seed) = (K::default(), Vec::new(), mix(map.into()));
        Self { keys, lots, threshold: u64::MAX, capacity, seed, seen: 0 }
    }

    pub(super) fn add(&mut self, keys: &K) -> Result<()> {
        let first = self.seed.wrapping_add(self.seen);
        self.seen += keys.len() as u64;
        let (rows, lots) =
            self.winners((0..keys.len() as u64).map(|row| mix(first.wrapping_add(row))));
        if !rows.is_empty() {
            self.keys.append(keys.gather(&rows))?;
            self.lots.extend(lots);
        }
        while self.lots.len() > self.capacity {
            self.threshold /= 2;
            let (rows, lots) = self.winners(self.lots.iter().copied());
            (self.keys, self.lots) = (self.keys.gather(&rows), lots);
        }
        Ok(())
    }

    fn winners(&self, lots: impl Iterator<Item = u64>) -> (Vec<u32>, Vec<u64>) {
        (0..).zip(lots).filter(|&(_, lot)| lot <= self.threshold).unzip()
    }

    /// The keys, each with the number of rows that it stands for.
    pub(super) fn finish(self) -> Pairs<K, Vec<f64>> {
        let weight = self.seen as f64 / self.lots.len() as f64;
        Pairs { keys: self.keys, values: vec![weight; self.lots.len()] }
    }
}
