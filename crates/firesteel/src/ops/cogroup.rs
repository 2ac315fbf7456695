//! Brings each key's values together: the machinery of `group_by_key`, `cogroup` and every join.

use std::marker::PhantomData;

use firesteel_engine::{Label, Mapping, Result};
use serde::{Deserialize, Serialize};

use super::buckets::Buckets;
use super::table::KeyTable;
use crate::batch::{Batch, Groups, HashKeys, MAX_ROWS, Pairs, Records};
use crate::plan::{Blueprint, Dataset, Operator, Partitioning, Split, Stream, Traits};

/// Keys with their values from the left and from the right.
pub type CoGrouped<K, L, R> = Pairs<K, Pairs<Groups<L>, Groups<R>>>;

/// The values of one input, each with its key's number.
struct Side<V> {
    values: V,
    ids: Vec<u32>,
}

impl<V: Records> Side<V> {
    fn read<K: HashKeys>(input: Stream<Pairs<K, V>>, table: &mut KeyTable<K>) -> Result<Self> {
        let mut side = Self { values: V::default(), ids: Vec::new() };
        for batch in input {
            let Pairs { keys, values } = batch?;
            table.number(keys, &mut side.ids)?;
            side.values.append(values)?;
        }
        Ok(side)
    }

    fn into_groups(self, keys: usize) -> Groups<V> {
        let Buckets { rows, lengths } = Buckets::of(&self.ids, keys);
        let values = if self.ids.is_sorted() { self.values } else { self.values.reorder(&rows) };
        Groups { lengths, values }
    }
}

/// Keys come in the order first seen, the left input before the right, and values in input order.
fn cogroup<K: HashKeys, L: Records, R: Records>(
    left: Stream<Pairs<K, L>>,
    right: impl FnOnce() -> Result<Stream<Pairs<K, R>>>,
) -> Result<Stream<CoGrouped<K, L, R>>> {
    let (task, mut table) = (left.task().clone(), KeyTable::new());
    let (left, right) = (Side::read(left, &mut table)?, Side::read(right()?, &mut table)?);
    let keys = table.into_keys();
    let (left, right) = (left.into_groups(keys.len()), right.into_groups(keys.len()));

    // A batch of groups is cut by its values, of which a key may have any number.
    let (mut starts, mut rows) = (Vec::new(), usize::MAX);
    for (key, (lefts, rights)) in left.lengths.iter().zip(&right.lengths).enumerate() {
        if rows >= MAX_ROWS {
            starts.push(key);
            rows = 0;
        }
        rows += lefts + rights;
    }
    let all = Pairs { keys, values: Pairs { keys: left, values: right } };
    Ok(Stream::of(&task, all.cut(starts.into_iter()).into_iter().map(Ok)))
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct CoGroup<K, L, R>(PhantomData<fn(K, L, R)>);

impl<K: HashKeys, L: Records, R: Records> Operator for CoGroup<K, L, R> {
    type Output = CoGrouped<K, L, R>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        cogroup(split.input()?, || split.parent(1, split.partition()))
    }
}

impl<K: HashKeys, V: Records> Dataset<Pairs<K, V>> {
    /// Each key with all its values.
    pub fn group(
        &self,
        label: &Label,
        partitioning: &Partitioning,
    ) -> Dataset<Pairs<K, Groups<V>>> {
        self.partition_by(label, partitioning).map_streams(
            label,
            Traits::SAME_KEYS,
            |input, split| {
                let nothing = || Ok(Stream::<Pairs<K, V>>::of(split.task(), std::iter::empty()));
                let keep_left =
                    |both: CoGrouped<K, V, V>| Pairs { keys: both.keys, values: both.values.keys };
                Ok(cogroup(input, nothing)?.map_batches(move |both| Ok(keep_left(both))))
            },
        )
    }

    /// Each key of either dataset, with all its values in this one and in `other`.
    pub fn cogroup<W: Records>(
        &self,
        label: &Label,
        other: &Dataset<Pairs<K, W>>,
        partitioning: &Partitioning,
    ) -> Dataset<CoGrouped<K, V, W>> {
        let other = other.partition_by(label, partitioning);
        self.partition_by(label, partitioning).derive(label, |left| {
            let sides = [left, other.planned_in(self.application())?];
            let dependencies = sides.map(|side| side.narrow(Mapping::OneToOne)).into();
            let operator = CoGroup::<K, V, W>(PhantomData);
            Ok(Blueprint::new(left.partitions(), dependencies, operator)?
                .partitioned(Some(partitioning)))
        })
    }
}
