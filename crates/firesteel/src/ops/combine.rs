//! Keyed aggregation. Each key's values are folded in the order of their arrival, and keys come out
//! in the order in which they were first seen, so results repeat exactly.
//!
//! That holds after a spill too, because partial folds are never merged: a key's state is spilled
//! once, and its later values as they are.

use std::marker::PhantomData;

use firesteel_engine::{Error, Label, Result, TaskEnv, catch_panic};
use serde::{Deserialize, Serialize};

use super::scatter::{MAX_DEPTH, PlacedPairs, PlacedTable, Router, in_order, replay, with_places};
use crate::batch::{Batch, HashKeys, Pairs, Records};
use crate::plan::{Dataset, Operator, Partitioning, Split, Stream, Traits};
use crate::ship::Shippable;
use crate::spill::{Gauge, LazyFile, Run};

/// A way to fold the values of each key into one state.
pub trait Aggregator: Shippable {
    /// What one task folds with.
    type Fold: Fold;

    /// Starts one task's fold, with no keys.
    fn start(&self, split: &Split) -> Result<Self::Fold>;
}

/// The states of all keys of one task.
pub trait Fold: 'static {
    /// What goes in.
    type Values: Records;
    /// What comes out.
    type States: Records;

    /// Folds each value into the state with its number. A new key's number is one past the last.
    /// After a failure, `done` is the number of values before the one at fault.
    fn update(&mut self, values: Self::Values, ids: &[u32], done: &mut usize) -> Result<()>;

    /// Takes in the states of new keys, as [`finish`](Self::finish) gave them out.
    fn resume(&mut self, states: Self::States) -> Result<()>;

    /// Takes the states out, by number, and leaves the fold with no keys.
    fn finish(&mut self) -> Result<Self::States>;
}

type States<A> = <<A as Aggregator>::Fold as Fold>::States;

#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Shippable")]
struct Aggregate<K, A>(A, PhantomData<fn(K)>);

impl<K: HashKeys, A: Aggregator> Operator for Aggregate<K, A> {
    type Output = Pairs<K, States<A>>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let (task, values) = (split.task(), with_places(split.input()?, true));
        let mut fold = self.0.start(split)?;
        let mut buckets = match fold_keys(task, &mut fold, None, values, (0, None))? {
            Outcome::Done(all, rows) => {
                return Ok(Stream::of(task, all.values.into_chunks(rows).into_iter().map(Ok)));
            }
            Outcome::Scattered(buckets) => buckets,
        };
        let (file, mut results) = (LazyFile::new(task), Vec::new());
        while let Some(Bucket { states, values, depth }) = buckets.pop() {
            let size = (depth, Some(states.rows() + values.rows()));
            match fold_keys(task, &mut fold, Some(states.stream(task)), values.stream(task), size)?
            {
                Outcome::Done(all, _) => results.push(file.write([Ok(all)])?),
                Outcome::Scattered(smaller) => buckets.extend(smaller),
            }
        }
        Ok(in_order(task, results)?.map_batches(|placed| Ok(placed.values)))
    }
}

/// Some keys' states, and their values that came after the spill.
struct Bucket<K, F: Fold> {
    states: Run<PlacedPairs<K, F::States>>,
    values: Run<PlacedPairs<K, F::Values>>,
    depth: u32,
}

enum Outcome<K, F: Fold> {
    /// All keys with their states, and how many of them make a batch.
    Done(PlacedPairs<K, F::States>, usize),
    Scattered(Vec<Bucket<K, F>>),
}

/// Folds the input in memory if it fits. `rows` is its size, if that is known.
fn fold_keys<K: HashKeys, F: Fold>(
    task: &TaskEnv,
    fold: &mut F,
    mut states: Option<Stream<PlacedPairs<K, F::States>>>,
    mut values: Stream<PlacedPairs<K, F::Values>>,
    (depth, rows): (u32, Option<usize>),
) -> Result<Outcome<K, F>> {
    let (mut table, mut gauge, mut ids) = (PlacedTable::new(), Gauge::new(task), Vec::new());
    let is_full = loop {
        ids.clear();
        if let Some(batch) = states.as_mut().and_then(Stream::next) {
            fold.resume(table.add(batch?, &mut ids)?)?;
        } else if let Some(batch) = values.next() {
            let (batch, mut failed) = (table.add(batch?, &mut ids)?, 0);
            let update = |done: &mut usize| {
                catch_panic(|| fold.update(batch, &ids, done)).inspect_err(|_| failed = *done)
            };
            values.blaming(ids.len(), update).map_err(|error| {
                name_key(error, ids.get(failed).and_then(|&id| table.describe(id)))
            })?;
        } else {
            break false;
        }
        // A single state has to be in memory, however large it is.
        if table.len() > 1 && depth < MAX_DEPTH && gauge.is_full()? {
            break true;
        }
    };
    let (rows_per_batch, fraction) =
        (gauge.rows_per_batch(table.len()), rows.map(|rows| table.rows as f64 / rows as f64));
    let (keys, held) = (table.finish(), fold.finish()?);
    if !is_full {
        let Pairs { keys: places, values: keys } = keys;
        return Ok(Outcome::Done(
            Pairs { keys: places, values: Pairs { keys, values: held } },
            rows_per_batch,
        ));
    }

    let (mut router, unused) = (Router::new(depth, fraction), LazyFile::new(task));
    let held = replay(&keys, crate::batch::all_rows(&keys), held, rows_per_batch);
    let states =
        router.scatter(task, held.chain(states.into_iter().flatten()), &mut unused.writer())?;
    drop(keys);
    let values = router.scatter(task, values, &mut unused.writer())?;
    let buckets =
        states.into_iter().zip(values).filter(|(states, values)| states.rows() + values.rows() > 0);
    Ok(Outcome::Scattered(
        buckets.map(|(states, values)| Bucket { states, values, depth: depth + 1 }).collect(),
    ))
}

#[cold]
fn name_key(error: Error, key: Option<String>) -> Error {
    let value = error.record().unwrap_or("a value").to_owned();
    error.on_record(key.map(|key| format!("{value} with the key {key}")))
}

impl<K: HashKeys, V: Records> Dataset<Pairs<K, V>> {
    /// Folds each key's values within each partition, without a shuffle.
    pub(crate) fn aggregate_locally<A>(
        &self,
        label: &Label,
        aggregator: A,
    ) -> Dataset<Pairs<K, States<A>>>
    where
        A: Aggregator<Fold: Fold<Values = V>>,
    {
        self.apply(label, Aggregate(aggregator, PhantomData), Traits::SAME_KEYS)
    }

    /// Folds each key's values with `first` before the shuffle, and those states with `merge` after.
    pub fn combine<A, M>(
        &self,
        label: &Label,
        partitioning: &Partitioning,
        first: A,
        merge: M,
    ) -> Dataset<Pairs<K, States<A>>>
    where
        A: Aggregator<Fold: Fold<Values = V>>,
        M: Aggregator<Fold: Fold<Values = States<A>, States = States<A>>>,
    {
        let combined = self.aggregate_locally(label, first);
        if self.partitioning() == Some(partitioning) {
            return combined;
        }
        combined.partition_by(label, partitioning).aggregate_locally(label, merge)
    }
}
