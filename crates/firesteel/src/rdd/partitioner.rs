//! The partitioners of the Rust front.

use std::marker::PhantomData;

use firesteel_engine::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::batch::{Key, Record};
use crate::ops::HashPartitioner;
use crate::plan::{self, Assign, Partitioning, partition_count};
use crate::ship::{Captured, Closure, Function, must_travel};

/// Decides which partition each key belongs in. A plain number stands for [`hash`](Self::hash).
///
/// RDDs that were partitioned by equal partitioners are joined without a shuffle.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// use firesteel::Partitioner;
///
/// let pairs = sc.range(0..4, 1).map(|n| (n, ()));
/// let layout = |partitioner| pairs.partition_by(partitioner).keys().glom().collect();
/// assert_eq!(layout(Partitioner::range([3]))?, [vec![0, 1, 2], vec![3]]);
/// assert_eq!(layout(Partitioner::custom(2, |n| *n as usize % 2))?, [[0, 2], [1, 3]]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Partitioner<K>(pub(super) Result<Partitioning>, PhantomData<fn(K)>);

impl<K> Clone for Partitioner<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K: Record> Partitioner<K> {
    fn new(partitions: usize, rule: impl plan::Partitioner<Vec<K>>) -> Self {
        Self(
            partition_count(partitions).and_then(|count| Partitioning::new(rule, count)),
            PhantomData,
        )
    }

    /// By a hash that is the same in every process.
    pub fn hash(partitions: usize) -> Self
    where
        K: Key,
    {
        Self::new(partitions, HashPartitioner)
    }

    /// By ranges: each bound is the least key of a partition, and one more comes before them all.
    pub fn range(bounds: impl IntoIterator<Item = K>) -> Self
    where
        K: Ord,
    {
        let mut bounds = Vec::from_iter(bounds);
        bounds.sort();
        let bounds = Captured::new(bounds);
        Self::custom(bounds.len() + 1, move |key| bounds.partition_point(|bound| bound <= key))
    }

    /// By a function, which must return less than `partitions`.
    pub fn custom<F: Fn(&K) -> usize + Closure>(partitions: usize, function: F) -> Self {
        must_travel!(F);
        Self::new(partitions, Custom(Function::new(function)))
    }
}

impl<K: Key> From<usize> for Partitioner<K> {
    fn from(partitions: usize) -> Self {
        Self::hash(partitions)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "F: Closure")]
struct Custom<F>(Function<F>);

impl<K: 'static, F: Fn(&K) -> usize + Closure> plan::Partitioner<Vec<K>> for Custom<F> {
    fn start(&self, count: u32) -> Result<Assign<Vec<K>>> {
        let function = self.0.instantiate()?;
        Ok(Box::new(move |keys, partitions| {
            for partition in keys.iter().map(&function) {
                if partition >= count as usize {
                    let message =
                        format!("a partitioner for {count} partitions returned {partition}");
                    return Err(Error::new(ErrorKind::Function, message));
                }
                partitions.push(partition as u32);
            }
            Ok(())
        }))
    }
}
