//! The typed RDD. Its methods are spread over this module's files, by kind.

mod actions;
pub mod custom;
mod each;
mod fallible;
mod fold;
mod group;
mod items;
mod joins;
mod keyed;
mod narrow;
mod numeric;
mod ordered;
mod partitioner;
mod partitions;
mod sampling;
mod saving;

use std::fmt;

use firesteel_engine::{Label, Result};

pub use self::fallible::Failure;
pub use self::group::{Group, GroupValues};
pub use self::items::Items;
pub use self::numeric::Stats;
pub use self::partitioner::Partitioner;
use crate::batch::{Key, Pairs};
use crate::ops::{HashPartitioner, default_partitions};
use crate::plan::{Dataset, Partitioning, Traits, partition_count};

/// A lazy, immutable collection of `T`, in partitions that are computed in parallel.
///
/// A transformation returns a new RDD and runs nothing. An action runs a job and returns a
/// [`Result`], which is also where a mistake in an earlier transformation is reported. An `Rdd` is
/// a cheap handle, so it can be cloned, shared between threads and rebuilt in a loop.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let mut numbers = sc.range(0..4, 2);
/// for _ in 0..3 {
///     numbers = numbers.map(|n| n * 2);
/// }
/// assert_eq!(numbers.collect()?, [0, 8, 16, 24]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[must_use = "a transformation runs nothing until an action needs it"]
pub struct Rdd<T> {
    pub(crate) data: Dataset<Vec<T>>,
    /// Set by `shuffle_into`.
    reducers: Option<usize>,
}

impl<T> Clone for Rdd<T> {
    fn clone(&self) -> Self {
        Self { data: self.data.clone(), reducers: self.reducers }
    }
}

impl<T> fmt::Debug for Rdd<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Rdd")
            .field("partitions", &self.partitions())
            .finish_non_exhaustive()
    }
}

impl<T> Rdd<T> {
    pub(crate) fn new(data: Dataset<Vec<T>>) -> Self {
        Self { data, reducers: None }
    }

    /// The RDD that `make` returns, or one whose actions return its error.
    fn attempt<U>(&self, make: impl FnOnce() -> Result<Rdd<U>>) -> Rdd<U> {
        make().unwrap_or_else(|error| Rdd::new(Dataset::failed(self.data.application(), error)))
    }

    /// How many partitions it has.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..9, 3).partitions()?, 3);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn partitions(&self) -> Result<usize> {
        self.data.partitions().map(|count| count as usize)
    }

    /// Its lineage: a line for each step, indented at each shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let lineage = sc.range(0..9, 3).repartition(2).to_debug_string()?;
    /// assert!(lineage.starts_with("(2)") && lineage.contains("range at"));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn to_debug_string(&self) -> Result<String> {
        self.data.debug_string()
    }

    /// Sets the number of partitions for the operator that is called next, if that one shuffles.
    ///
    /// Without this, a keyed operator keeps the partitioner of an input that has one. Otherwise it
    /// makes `spark.default.parallelism` partitions, or as many as its inputs have together.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let sums = sc.range(0..9, 2).map(|n| (n % 3, n)).shuffle_into(5).reduce_by_key(|a, b| a + b);
    /// assert_eq!(sums.partitions()?, 5);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn shuffle_into(&self, partitions: usize) -> Self {
        Self { data: self.data.clone(), reducers: Some(partitions) }
    }

    /// The number of partitions of a shuffle of this RDD, and perhaps another.
    fn reducers<U>(&self, other: Option<&Rdd<U>>) -> Result<u32> {
        let default = || default_partitions(&self.data, other.map(|other| &other.data));
        self.reducers.map_or_else(default, partition_count)
    }

    /// `derived`, with the number of partitions that was asked for on this RDD.
    fn passing_on<U>(&self, derived: Rdd<U>) -> Rdd<U> {
        Rdd { reducers: self.reducers, ..derived }
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Keys and values as separate columns, which is how keyed operators take them.
    fn pairs(&self, label: &Label) -> Dataset<Pairs<Vec<K>, Vec<V>>> {
        self.data.map_batches(label, Traits::SAME_KEYS, |rows: Vec<(K, V)>| {
            let (keys, values) = rows.into_iter().unzip();
            Ok(Pairs { keys, values })
        })
    }

    pub(crate) fn from_pairs(pairs: &Dataset<Pairs<Vec<K>, Vec<V>>>, label: &Label) -> Self {
        Self::new(pairs.map_batches(label, Traits::SAME_KEYS, |Pairs { keys, values }| {
            Ok(std::iter::zip(keys, values).collect())
        }))
    }
}

impl<K: Key, V> Rdd<(K, V)> {
    /// How a keyed operator over this RDD, and perhaps another, lays out its result.
    fn partitioning<W>(&self, other: Option<&Rdd<(K, W)>>) -> Result<Partitioning> {
        let existing =
            [self.data.partitioning(), other.and_then(|other| other.data.partitioning())];
        let fits =
            |found: &&Partitioning| self.reducers.is_none_or(|n| n == found.count() as usize);
        match existing.into_iter().flatten().filter(fits).max_by_key(|found| found.count()) {
            Some(existing) => Ok(existing.clone()),
            None => Partitioning::new::<Vec<K>, _>(HashPartitioner, self.reducers(other)?),
        }
    }
}
