//! The batch of groups.

use firesteel_engine::Result;

use crate::batch::{Batch, Pairs, Records};
use crate::spill::Run;

/// Keys with their values from the left and from the right.
pub type CoGrouped<K, L, R> = Pairs<K, Pairs<Groups<L>, Groups<R>>>;

/// Rows that are each a list of values.
#[derive(Debug, Default)]
pub struct Groups<V> {
    /// How many values each row has in memory.
    pub lengths: Vec<usize>,
    /// Those values, one row after another.
    pub values: V,
    /// The rows whose values are on disk instead, in order.
    pub on_disk: Vec<(usize, Run<V>)>,
}

impl<V: Batch> Groups<V> {
    /// One row.
    pub(crate) fn of(values: V) -> Self {
        Self { lengths: vec![values.len()], values, on_disk: Vec::new() }
    }
}

impl<V: Batch> Batch for Groups<V> {
    fn len(&self) -> usize {
        self.lengths.len()
    }

    fn split_off(&mut self, at: usize) -> Self {
        let lengths = self.lengths.split_off(at);
        let values = self.values.split_off(self.values.len() - lengths.iter().sum::<usize>());
        let later = self.on_disk.extract_if(.., |(row, _)| *row >= at);
        Self { lengths, values, on_disk: later.map(|(row, run)| (row - at, run)).collect() }
    }

    fn append(&mut self, other: Self) -> Result<()> {
        let rows = self.len();
        self.on_disk.extend(other.on_disk.into_iter().map(|(row, run)| (rows + row, run)));
        self.lengths.extend(other.lengths);
        self.values.append(other.values)
    }
}

/// Only the values in memory. Groups are spilled and merged before any is given values on disk.
impl<V: Records> Records for Groups<V> {
    fn gather(&self, rows: &[u32]) -> Self {
        let (lengths, places) = self.select(rows);
        Self { lengths, values: self.values.gather(&places), on_disk: Vec::new() }
    }

    fn reorder(self, order: &[u32]) -> Self {
        let (lengths, places) = self.select(order);
        Self { lengths, values: self.values.reorder(&places), on_disk: Vec::new() }
    }

    fn encode(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        let (lengths, places) = self.select(rows);
        lengths.encode_all(out)?;
        self.values.encode(&places, out)
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(Self { lengths: Vec::decode(input)?, values: V::decode(input)?, on_disk: Vec::new() })
    }
}

impl<V> Groups<V> {
    /// The lengths of the listed rows, and the places of their values.
    fn select(&self, rows: &[u32]) -> (Vec<usize>, Vec<u32>) {
        debug_assert!(self.on_disk.is_empty());
        let starts: Vec<_> = self
            .lengths
            .iter()
            .scan(0, |next, n| Some(std::mem::replace(next, *next + n)))
            .collect();
        let places = |&row: &u32| (starts[row as usize] as u32..).take(self.lengths[row as usize]);
        (self.lengths.gather(rows), rows.iter().flat_map(places).collect())
    }
}
