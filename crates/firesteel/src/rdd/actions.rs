//! Actions that fold records or bring them to the driver.
//!
//! Each partition is folded from left to right, and then the results in the order of their
//! partitions, so an action gives the same answer every time.

use std::iter::Sum;

use firesteel_engine::{Label, Result};

use super::each::done;
use super::{Items, Rdd};
use crate::Record;
use crate::batch::MAX_ROWS;
use crate::ops::tree_levels;
use crate::plan::{Split, Stream, Traits, label};
use crate::ship::{Captured, Closure, must_travel};

impl<T: 'static> Rdd<T> {
    /// The number of records.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..9, 2).count()?, 9);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        self.data.count(&label("count"))
    }

    /// Whether there are no records. It computes as little as it can.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert!(sc.range(0..9, 2).filter(|n| *n < 0).is_empty()?);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.map(drop).first()?.is_none())
    }

    /// Calls a function with each record, on the executors.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.range(0..3, 2).for_each(|n| println!("{n}"))?;
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each<F: Fn(T) + Closure>(&self, function: F) -> Result<()> {
        must_travel!(F);
        let label = label("for_each");
        self.map_as(&label, Traits::NEW_KEYS, function).data.drain(&label)
    }

    /// Calls a function with the records of each partition, on the executors.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.range(0..3, 2).for_each_partition(|items| println!("{} records", items.count()))?;
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn for_each_partition<F: FnOnce(Items<T>) + Closure>(&self, function: F) -> Result<()> {
        must_travel!(F);
        let run = move |input, split: &Split| {
            function(Items::new(input));
            Ok(Stream::<Vec<()>>::of(split.task(), std::iter::empty()))
        };
        let label = label("for_each_partition");
        self.data.map_streams(&label, Traits::NEW_KEYS, run).drain(&label)
    }

    /// Adds each partition's records to a copy of `zero`, and merges the results into another.
    /// Records are borrowed, so a cached RDD is not cloned.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let words = sc.parallelize(["fire".to_owned(), "steel".to_owned()], 2);
    /// assert_eq!(words.aggregate(0, |letters, word| letters + word.len(), |a, b| a + b)?, 9);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate<S: Record, Add>(
        &self,
        zero: S,
        add: Add,
        merge: impl FnMut(S, S) -> S,
    ) -> Result<S>
    where
        Add: Fn(S, &T) -> S + Closure,
    {
        must_travel!(Add);
        let label = label("aggregate");
        let partials =
            self.partial_aggregates(&label, zero.clone(), add).data.collect(&label, None)?;
        Ok(partials.into_iter().fold(zero, merge))
    }

    /// Like [`aggregate`](Self::aggregate), but executors merge the partitions' results in up to
    /// `depth` levels, which spares the driver when they are many and large.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..100, 20).tree_aggregate(0, |sum, n| sum + n, |a, b| a + b, 2)?, 4950);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_aggregate<S: Record, Add, Merge>(
        &self,
        zero: S,
        add: Add,
        merge: Merge,
        depth: u32,
    ) -> Result<S>
    where
        Add: Fn(S, &T) -> S + Closure,
        Merge: Fn(S, S) -> S + Closure,
    {
        must_travel!(Add, Merge);
        let partials = self.partial_aggregates(&label("tree_aggregate"), zero.clone(), add);
        Ok(partials.tree_reduce(merge, depth)?.unwrap_or(zero))
    }

    /// One record for each partition.
    pub(super) fn partial_aggregates<S: Record>(
        &self,
        label: &Label,
        zero: S,
        add: impl Fn(S, &T) -> S + Closure,
    ) -> Rdd<S> {
        let zero = Captured::new(zero);
        Rdd::new(self.data.map_streams(label, Traits::NEW_KEYS, move |mut input, split| {
            let mut state = S::clone(&zero);
            while let Some(batch) = input.lend(MAX_ROWS)? {
                state = input.blaming(batch.len(), |row| {
                    Ok(batch.iter().fold(state, |state, record| done(add(state, record), row)))
                })?;
            }
            Ok(super::items::stream_of(split.task(), std::iter::once(state)))
        }))
    }
}

impl<T: Record> Rdd<T> {
    /// All records, in order. They must fit in `spark.driver.maxResultSize`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..3, 2).collect()?, [0, 1, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>> {
        self.data.collect(&label("collect"), None)
    }

    /// All records, in order, with a job for each partition as the iterator reaches it.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let mut records = sc.range(0..3, 2).to_local_iterator();
    /// assert_eq!(records.next().transpose()?, Some(0));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn to_local_iterator(&self) -> impl Iterator<Item = Result<T>> + use<T> {
        self.data.local_batches(label("to_local_iterator"), false).flat_map(|batch| {
            let (records, error) =
                batch.map_or_else(|error| (Vec::new(), Some(error)), |ok| (ok, None));
            records.into_iter().map(Ok).chain(error.map(Err))
        })
    }

    /// The first `count` records, from as few partitions as will do.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..9, 4).take(3)?, [0, 1, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        self.data.take(&label("take"), count)
    }

    /// The first record, if there is any.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(5..9, 4).first()?, Some(5));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn first(&self) -> Result<Option<T>> {
        Ok(self.take(1)?.pop())
    }

    /// Reduces the records with an associative function. An empty RDD gives none.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(1..5, 2).reduce(|a, b| a * b)?, Some(24));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<F: Fn(T, T) -> T + Closure>(&self, function: F) -> Result<Option<T>> {
        must_travel!(F);
        self.tree_reduce(function, 1)
    }

    /// Like [`reduce`](Self::reduce), in up to `depth` levels, as in
    /// [`tree_aggregate`](Self::tree_aggregate).
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..100, 20).tree_reduce(|a, b| a + b, 2)?, Some(4950));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn tree_reduce<F: Fn(T, T) -> T + Closure>(
        &self,
        function: F,
        depth: u32,
    ) -> Result<Option<T>> {
        must_travel!(F);
        let (label, in_task) = (label("reduce"), function.clone());
        let reduce = move |_, items: Items<T>| items.reduce(in_task);
        let mut partials = self.map_partitions_as(&label, Traits::NEW_KEYS, reduce.clone());
        for count in tree_levels(self.data.partitions()?, depth) {
            let fewer = Self::new(partials.data.funnel(&label, count));
            partials = fewer.map_partitions_as(&label, Traits::NEW_KEYS, reduce.clone());
        }
        Ok(partials.data.collect(&label, None)?.into_iter().reduce(function))
    }

    /// Like [`reduce`](Self::reduce), starting from `zero` in each partition and again at the end.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(1..5, 2).fold(1, |a, b| a * b)?, 24);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn fold<F: Fn(T, T) -> T + Closure>(&self, zero: T, function: F) -> Result<T> {
        must_travel!(F);
        let (start, in_task) = (Captured::new(zero.clone()), function.clone());
        let partials = self.data.summarize(&label("fold"), None, move |input, _| {
            Ok(Items::new(input).fold(T::clone(&start), in_task))
        })?;
        Ok(partials.into_iter().fold(zero, function))
    }

    /// The sum of the records.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(1..5, 2).sum()?, 10);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Result<T>
    where
        T: Sum,
    {
        let partials: Vec<T> =
            self.data.summarize(&label("sum"), None, |input, _| Ok(Items::new(input).sum()))?;
        Ok(partials.into_iter().sum())
    }
}
