//! Spilling by key, for aggregation, grouping and joins.
//!
//! An operator that is full deals all it holds, and all that is still to come, into buckets on disk
//! by a hash of the key. Each bucket is then a smaller problem of the same kind. Every row carries
//! its place in the input, so the buckets' results can be merged into the order in which their keys
//! were first seen.

use firesteel_engine::{Result, TaskEnv};

use super::buckets::for_each_bucket;
use super::merge::{Order, merge};
use super::table::KeyTable;
use crate::batch::{HashKeys, MAX_ROWS, Pairs, Records, mix};
use crate::plan::Stream;
use crate::spill::{LazyFile, Run, RunWriter};

const MAX_BUCKETS: usize = 64;
/// Only keys whose hashes are all alike get this deep. No scatter parts them, so they stay in memory.
pub(super) const MAX_DEPTH: u32 = 8;

/// Rows with their places in the input.
pub(super) type Placed<B> = Pairs<Vec<u64>, B>;
pub(super) type PlacedPairs<K, V> = Placed<Pairs<K, V>>;

/// Numbers the rows of the first or the second input of an operator.
pub(super) fn with_places<B: Records>(input: Stream<B>, is_second: bool) -> Stream<Placed<B>> {
    let mut next = u64::from(is_second) << 63;
    input.map_batches(move |values| {
        let first = next;
        next += values.len() as u64;
        Ok(Pairs { keys: (first..next).collect(), values })
    })
}

/// Merges runs that are each in the order of their places.
pub(super) fn in_order<B: Records>(
    task: &TaskEnv,
    runs: Vec<Run<Placed<B>>>,
) -> Result<Stream<Placed<B>>> {
    merge(task, runs.iter().map(|run| run.stream(task)).collect(), Order { descending: false })
}

/// A table that also knows where each key was first seen.
pub(super) struct PlacedTable<K> {
    table: KeyTable<K>,
    places: Vec<u64>,
    pub(super) rows: usize,
}

impl<K: HashKeys> PlacedTable<K> {
    pub(super) fn new() -> Self {
        Self { table: KeyTable::default(), places: Vec::new(), rows: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// Appends the number of each row's key to `ids`, and returns the rows' values.
    pub(super) fn add<V>(&mut self, rows: PlacedPairs<K, V>, ids: &mut Vec<u32>) -> Result<V> {
        let Pairs { keys: places, values: Pairs { keys, values } } = rows;
        self.rows += places.len();
        self.table.number(keys, ids, |row| self.places.push(places[row]))?;
        Ok(values)
    }

    pub(super) fn describe(&self, id: u32) -> Option<String> {
        self.table.keys().describe(id as usize)
    }

    /// The keys, by number.
    pub(super) fn finish(self) -> Placed<K> {
        Pairs { keys: self.places, values: self.table.into_keys() }
    }
}

/// Decides the bucket of each key.
pub(super) struct Router<K> {
    depth: u32,
    buckets: usize,
    /// A key that is kept out of the buckets, as its hash and a table in which it is number 0.
    apart: Option<(i64, KeyTable<K>)>,
}

impl<K: HashKeys> Router<K> {
    /// `fraction` is how much of the input, if that is known, filled the memory.
    pub(super) fn new(depth: u32, fraction: Option<f64>) -> Self {
        let buckets = fraction.map_or(MAX_BUCKETS, |fraction| (2.0 / fraction).ceil() as usize);
        Self { depth, buckets: buckets.clamp(2, MAX_BUCKETS), apart: None }
    }

    pub(super) fn set_apart(&mut self, key: K) -> Result<()> {
        let (mut hash, mut table) = (Vec::new(), KeyTable::default());
        key.stable_hashes(&mut hash)?;
        table.number(key, &mut Vec::new(), drop)?;
        self.apart = Some((hash[0], table));
        Ok(())
    }

    /// The key that is kept apart gets the number after the last bucket's.
    fn route(&mut self, keys: &K) -> Result<Vec<u32>> {
        let mut hashes = Vec::with_capacity(keys.len());
        keys.stable_hashes(&mut hashes)?;
        let (salt, buckets) = (mix(self.depth.into()), self.buckets as u64);
        let bucket = |&hash: &i64| (((mix(hash as u64 ^ salt) >> 32) * buckets) >> 32) as u32;
        let mut targets: Vec<u32> = hashes.iter().map(bucket).collect();
        if let Some((hash, table)) = &mut self.apart {
            let alike: Vec<u32> =
                (0..).zip(&hashes).filter(|(_, h)| *h == hash).map(|(row, _)| row).collect();
            let mut ids = Vec::new();
            if !alike.is_empty() {
                table.number(keys.gather(&alike), &mut ids, drop)?;
            }
            for (row, _) in alike.into_iter().zip(ids).filter(|&(_, id)| id == 0) {
                targets[row as usize] = buckets as u32;
            }
        }
        Ok(targets)
    }

    /// Writes rows to a run for each bucket. The values of the key that is kept apart go to `apart`.
    pub(super) fn scatter<V: Records>(
        &mut self,
        task: &TaskEnv,
        input: impl Iterator<Item = Result<PlacedPairs<K, V>>>,
        apart: &mut RunWriter<V>,
    ) -> Result<Vec<Run<PlacedPairs<K, V>>>> {
        let file = LazyFile::new(task);
        let mut writers: Vec<_> = (0..self.buckets).map(|_| file.writer()).collect();
        let mut input = input.fuse();
        loop {
            let rows = gather_batches(&mut input)?;
            if rows.keys.is_empty() {
                return writers.into_iter().map(RunWriter::finish).collect();
            }
            for_each_bucket(
                &self.route(&rows.values.keys)?,
                self.buckets + 1,
                |bucket, chosen| match writers.get_mut(bucket as usize) {
                    Some(writer) => writer.write(&rows, chosen),
                    None => apart.write(&rows.values.values, chosen),
                },
            )?;
        }
    }
}

/// Joins the next few batches, so that buckets get frames that are not tiny. An empty one is the end.
fn gather_batches<B: Records>(input: impl Iterator<Item = Result<B>>) -> Result<B> {
    let mut rows = B::default();
    for batch in input.take(16) {
        rows.append(batch?)?;
        if rows.len() >= 4 * MAX_ROWS {
            break;
        }
    }
    Ok(rows)
}

/// Rows that were held as a key number and a value each, with their keys and places again.
pub(super) fn replay<K: Records, V: Records>(
    keys: &Placed<K>,
    ids: Vec<u32>,
    values: V,
    rows_per_batch: usize,
) -> impl Iterator<Item = Result<PlacedPairs<K, V>>> {
    (0..ids.len()).step_by(rows_per_batch).map(move |first| {
        let rows = first..ids.len().min(first + rows_per_batch);
        let Pairs { keys: places, values: keys } = keys.gather(&ids[rows.clone()]);
        let values = values.gather(&Vec::from_iter(rows.map(|row| row as u32)));
        Ok(Pairs { keys: places, values: Pairs { keys, values } })
    })
}
