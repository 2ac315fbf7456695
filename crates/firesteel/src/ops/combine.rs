//! Keyed aggregation. Each key's values are folded in the order of their arrival, and keys come out
//! in the order in which they were first seen, so results repeat exactly.

use std::marker::PhantomData;

use firesteel_engine::{Label, Result};
use serde::{Deserialize, Serialize};

use super::table::KeyTable;
use crate::batch::{HashKeys, Pairs, Records};
use crate::plan::{Dataset, Operator, Partitioning, Split, Stream, Traits};
use crate::ship::Shippable;

/// A way to fold the values of each key into one state.
pub trait Aggregator: Shippable {
    /// What one task folds with.
    type Fold: Fold;

    /// Starts one task's fold, with no keys.
    fn start(&self) -> Result<Self::Fold>;
}

/// The states of all keys of one task.
pub trait Fold: 'static {
    /// What goes in.
    type Values: Records;
    /// What comes out.
    type States: Records;

    /// Folds each value into the state with its number. A new key's number is one past the last.
    fn update(&mut self, values: Self::Values, ids: &[u32]) -> Result<()>;

    /// Takes the states out, by number, and leaves the fold with no keys.
    fn finish(&mut self) -> Result<Self::States>;
}

type Values<A> = <<A as Aggregator>::Fold as Fold>::Values;
type States<A> = <<A as Aggregator>::Fold as Fold>::States;

#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Shippable")]
struct Aggregate<K, A>(A, PhantomData<fn(K)>);

impl<K: HashKeys, A: Aggregator> Operator for Aggregate<K, A> {
    type Output = Pairs<K, States<A>>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let (mut table, mut fold, mut ids) = (KeyTable::new(), self.0.start()?, Vec::new());
        for batch in split.input::<Pairs<K, Values<A>>>()? {
            let Pairs { keys, values } = batch?;
            ids.clear();
            table.number(keys, &mut ids)?;
            fold.update(values, &ids)?;
        }
        let all = Pairs { keys: table.into_keys(), values: fold.finish()? };
        Ok(Stream::of(split.task(), std::iter::once(Ok(all))))
    }
}

impl<K: HashKeys, V: Records> Dataset<Pairs<K, V>> {
    /// Folds each key's values within each partition, without a shuffle.
    pub fn aggregate_locally<A>(&self, label: &Label, aggregator: A) -> Dataset<Pairs<K, States<A>>>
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
