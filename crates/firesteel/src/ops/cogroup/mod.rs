//! Brings each key's values together: the machinery of `group_by_key`, `cogroup` and every join.

mod groups;
mod held;
mod spilled;

use std::marker::PhantomData;

use firesteel_engine::{Label, Mapping, Note, Result};
use serde::{Deserialize, Serialize};

pub use self::groups::{CoGrouped, Groups};
use self::held::Held;
use super::scatter::with_places;
use crate::batch::{HashKeys, Pairs, Records};
use crate::plan::{Blueprint, Dataset, Operator, Partitioning, Split, Stream, Traits};

/// A key with fewer records is never worth a note.
const LARGE_KEY: usize = 10_000;

/// Keys come in the order first seen, the left input before the right, and values in input order.
fn cogroup<K: HashKeys, L: Records, R: Records>(
    split: &Split,
    left: Stream<Pairs<K, L>>,
    right: Stream<Pairs<K, R>>,
) -> Result<Stream<CoGrouped<K, L, R>>> {
    let (mut left, mut right) = (with_places(left, false), with_places(right, true));
    let held = Held::read(&mut left, &mut right, true)?;
    if held.is_full {
        return spilled::cogroup(split, held, left, right);
    }
    let batches = held.into_batches();
    // A large key is a batch by itself.
    let alone = batches.iter().map(|placed| &placed.values).filter(|groups| groups.keys.len() == 1);
    let size = |groups: &CoGrouped<K, L, R>| {
        groups.values.keys.values.len() + groups.values.values.values.len()
    };
    if let Some(largest) = alone.max_by_key(|groups| size(groups)) {
        note_key(split, &largest.keys, size(largest));
    }
    Ok(Stream::of(split.task(), batches.into_iter().map(|placed| Ok(placed.values))))
}

/// Tells the driver of the one key of a batch, if it has many records.
fn note_key(split: &Split, key: &impl Records, records: usize) {
    if records >= LARGE_KEY {
        let (rdd, key, records) = (split.rdd(), key.describe(0), records as u64);
        split.task().remark(Note::LargeKey { rdd, key, records });
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct CoGroup<K, L, R>(PhantomData<fn(K, L, R)>);

impl<K: HashKeys, L: Records, R: Records> Operator for CoGroup<K, L, R> {
    type Output = CoGrouped<K, L, R>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let second = split.clone();
        // It is opened only when the first has been read, so that the two never hold memory at once.
        let right = std::iter::once_with(move || second.parent(1, second.partition()));
        cogroup(split, split.input()?, Stream::chain(split.task(), right))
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
                let nothing = Stream::<Pairs<K, V>>::of(split.task(), std::iter::empty());
                let keep_left =
                    |both: CoGrouped<K, V, V>| Pairs { keys: both.keys, values: both.values.keys };
                Ok(cogroup(split, input, nothing)?.map_batches(move |both| Ok(keep_left(both))))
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
