//! Grouping in memory.

use firesteel_engine::Result;

use super::{CoGrouped, Groups};
use crate::batch::{Batch, HashKeys, Pairs, Records};
use crate::ops::buckets::Buckets;
use crate::ops::scatter::{Placed, PlacedPairs, PlacedTable};
use crate::plan::Stream;
use crate::spill::Gauge;

/// The values of one input, each with its key's number.
#[derive(Default)]
pub(super) struct Side<V> {
    pub(super) values: V,
    pub(super) ids: Vec<u32>,
}

impl<V: Records> Side<V> {
    /// Returns whether it has stopped because the gauge is full.
    fn read<K: HashKeys>(
        &mut self,
        input: &mut Stream<PlacedPairs<K, V>>,
        table: &mut PlacedTable<K>,
        mut is_full: impl FnMut() -> Result<bool>,
    ) -> Result<bool> {
        for batch in input {
            self.values.append(table.add(batch?, &mut self.ids)?)?;
            if is_full()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn into_groups(self, keys: usize) -> Groups<V> {
        let Buckets { rows, lengths } = Buckets::of(&self.ids, keys);
        let values = if self.ids.is_sorted() { self.values } else { self.values.reorder(&rows) };
        Groups { lengths, values, on_disk: Vec::new() }
    }
}

/// The rows of both inputs, or as many as fit.
pub(super) struct Held<K, L, R> {
    pub(super) keys: Placed<K>,
    pub(super) left: Side<L>,
    pub(super) right: Side<R>,
    pub(super) rows_per_batch: usize,
    pub(super) is_full: bool,
}

impl<K: HashKeys, L: Records, R: Records> Held<K, L, R> {
    pub(super) fn read(
        lefts: &mut Stream<PlacedPairs<K, L>>,
        rights: &mut Stream<PlacedPairs<K, R>>,
        may_stop: bool,
    ) -> Result<Self> {
        let (mut table, mut gauge) = (PlacedTable::new(), Gauge::new(lefts.task()));
        let (mut left, mut right) = (Side::default(), Side::default());
        let mut is_full = || Ok(may_stop && gauge.is_full()?);
        let is_full = left.read(lefts, &mut table, &mut is_full)?
            || right.read(rights, &mut table, &mut is_full)?;
        let rows_per_batch = gauge.rows_per_batch(table.rows);
        Ok(Self { keys: table.finish(), left, right, rows_per_batch, is_full })
    }

    /// Batches are cut by their values. A key with more than a batch of them is a batch by itself.
    pub(super) fn into_batches(self) -> Vec<Placed<CoGrouped<K, L, R>>> {
        let Self {
            keys: Pairs { keys: places, values: keys }, left, right, rows_per_batch, ..
        } = self;
        let (left, right) = (left.into_groups(keys.len()), right.into_groups(keys.len()));
        let (mut starts, mut rows) = (Vec::new(), rows_per_batch);
        for (key, (lefts, rights)) in left.lengths.iter().zip(&right.lengths).enumerate() {
            if rows + lefts + rights > rows_per_batch {
                starts.push(key);
                rows = 0;
            }
            rows += lefts + rights;
        }
        let groups = Pairs { keys, values: Pairs { keys: left, values: right } };
        Pairs { keys: places, values: groups }.cut(starts.into_iter())
    }
}
