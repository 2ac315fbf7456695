//! The range of keys of each reducer, and the chunks that it has to read.

use std::ops::Range;

use firesteel_engine::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Pairs, Records, SortKeys};
use crate::ops::merge::{Order, count_leading};
use crate::plan::Stream;

/// Where a chunk is. Chunks with the same `map` and `run_start` form one sorted run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ChunkEntry {
    pub(super) map: u32,
    pub(super) run_start: u32,
    pub(super) part: u32,
}

/// The first and the last key of each chunk.
type Index<K> = Pairs<Pairs<K, K>, Vec<ChunkEntry>>;

/// The chunks that one reducer reads from one run.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    first: ChunkEntry,
    pub(super) chunks: u32,
    /// Whether its first chunk begins with rows of an earlier reducer.
    shares_first: bool,
    /// Whether its last chunk ends with rows of a later reducer.
    shares_last: bool,
}

impl Stretch {
    /// The map partition and its parts.
    pub(super) fn parts(&self) -> (u32, Range<u32>) {
        (self.first.map, self.first.part..self.first.part + self.chunks)
    }
}

/// Every row goes to exactly one reducer, even if the keys' order contradicts itself, as NaN's does.
pub(super) struct Layout<K> {
    order: Order,
    /// The first key of each reducer but the first. Reducers past the end get nothing.
    bounds: K,
    stretches: HashMap<u32, Vec<Stretch>>,
}

impl<K: SortKeys> Layout<K> {
    pub(super) fn new(
        order: Order,
        reducers: u32,
        samples: Pairs<K, Vec<f64>>,
        index: Stream<Index<K>>,
    ) -> Result<Self> {
        let bounds = bounds(order, reducers, order.sort(samples)?)?;
        let mut layout = Self { order, bounds, stretches: HashMap::default() };
        let mut last = 0;
        for batch in index {
            let Pairs { keys: Pairs { keys: firsts, values: lasts }, values: chunks } = batch?;
            for (row, chunk) in chunks.into_iter().enumerate() {
                let floor = if chunk.part == chunk.run_start { 0 } else { last };
                let first = layout.reducer_of(&firsts, row)?.max(floor);
                last = layout.reducer_of(&lasts, row)?.max(first);
                for reducer in first..=last {
                    let (shares_first, shares_last) = (reducer > first, reducer < last);
                    layout.add(
                        reducer,
                        Stretch { first: chunk, chunks: 1, shares_first, shares_last },
                    );
                }
            }
        }
        Ok(layout)
    }

    fn reducer_of(&self, keys: &K, row: usize) -> Result<u32> {
        let has_begun = |bound| Ok(!self.order.precedes((keys, row), (&self.bounds, bound))?);
        count_leading(self.bounds.len(), has_begun).map(|reducer| reducer as u32)
    }

    fn add(&mut self, reducer: u32, next: Stretch) {
        let run_of = |stretch: &Stretch| (stretch.first.map, stretch.first.run_start);
        let stretches = self.stretches.entry(reducer).or_default();
        match stretches.last_mut() {
            Some(open) if run_of(open) == run_of(&next) => {
                (open.chunks, open.shares_last) = (open.chunks + 1, next.shares_last);
            }
            _ => stretches.push(next),
        }
    }

    pub(super) fn stretches(&self, reducer: u32) -> &[Stretch] {
        self.stretches.get(&reducer).map_or(&[], Vec::as_slice)
    }

    /// Drops other reducers' rows from the chunk with this `index` in one of a reducer's stretches.
    pub(super) fn trim<V: Records>(
        &self,
        mut chunk: Pairs<K, V>,
        reducer: u32,
        (stretch, index): (Stretch, u32),
    ) -> Result<Pairs<K, V>> {
        let rows_before = |reducer: u32| {
            count_leading(chunk.len(), |row| Ok(self.reducer_of(&chunk.keys, row)? < reducer))
        };
        let start = (index == 0 && stretch.shares_first).then(|| rows_before(reducer));
        let end =
            (index + 1 == stretch.chunks && stretch.shares_last).then(|| rows_before(reducer + 1));
        if let Some(end) = end {
            drop(chunk.split_off(end?));
        }
        Ok(match start {
            Some(start) => chunk.split_off(start?),
            None => chunk,
        })
    }
}

/// Distinct keys that cut the sorted samples into `reducers` shares of the same weight.
fn bounds<K: SortKeys>(order: Order, reducers: u32, samples: Pairs<K, Vec<f64>>) -> Result<K> {
    let Pairs { keys, values: weights } = samples;
    let share = weights.iter().sum::<f64>() / f64::from(reducers);
    let (mut rows, mut before) = (Vec::<u32>::new(), 0.0);
    for (row, weight) in weights.into_iter().enumerate() {
        let previous = rows.last().map_or(0, |&previous| previous as usize);
        if rows.len() + 1 < reducers as usize
            && before >= share * (rows.len() + 1) as f64
            && order.precedes((&keys, previous), (&keys, row))?
        {
            rows.push(row as u32);
        }
        before += weight;
    }
    Ok(keys.gather(&rows))
}
