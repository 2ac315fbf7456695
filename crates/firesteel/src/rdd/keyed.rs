//! Transformations that bring equal keys together.
//!
//! All keep an order: a key's values come as they were in the input, and the keys of a partition as
//! they were first seen.

use std::collections::HashMap;
use std::convert::identity;

use firesteel_engine::{Label, Result};

use super::fold::Folder;
use super::{Group, Partitioner, Rdd};
use crate::batch::{Key, Pairs, Record};
use crate::plan::{Traits, label};
use crate::ship::{Captured, Closure, must_travel};

impl<K: Record, V: Record> Rdd<(K, V)> {
    /// Moves each pair to its key's partition, unless all are known to be there.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let placed = sc.parallelize([('a', 1), ('b', 2), ('a', 3)], 3).partition_by(2);
    /// assert_eq!(placed.lookup(&'a')?, [1, 3]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn partition_by(&self, partitioner: impl Into<Partitioner<K>>) -> Self {
        let label = label("partition_by");
        self.attempt(|| {
            Ok(Self::from_pairs(
                &self.pairs(&label).partition_by(&label, &partitioner.into().0?),
                &label,
            ))
        })
    }
}

impl<K: Key, V: Record> Rdd<(K, V)> {
    fn combine<S: Record>(
        &self,
        label: &Label,
        start: impl Fn(V) -> S + Closure,
        add: impl Fn(S, V) -> S + Closure,
        merge: impl Fn(S, S) -> S + Closure,
    ) -> Rdd<(K, S)> {
        self.attempt(|| {
            let (first, merge) = (Folder::new(start, add), Folder::new(identity, merge));
            let combined =
                self.pairs(label).combine(label, &self.partitioning::<V>(None)?, first, merge);
            Ok(Rdd::from_pairs(&combined, label))
        })
    }

    /// Reduces each key's values with an associative function, first within each partition.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let sums = sc.parallelize([('a', 1), ('a', 2)], 2).reduce_by_key(|a, b| a + b);
    /// assert_eq!(sums.collect()?, [('a', 3)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key<F: Fn(V, V) -> V + Closure>(&self, function: F) -> Self {
        must_travel!(F);
        self.combine(&label("reduce_by_key"), identity, function.clone(), function)
    }

    /// Like [`reduce_by_key`](Self::reduce_by_key), starting from `zero` in each partition.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let products = sc.parallelize([('a', 2), ('a', 3)], 2).fold_by_key(1, |a, b| a * b);
    /// assert_eq!(products.collect()?, [('a', 6)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn fold_by_key<F: Fn(V, V) -> V + Closure>(&self, zero: V, function: F) -> Self {
        must_travel!(F);
        self.aggregate_by_key(zero, function.clone(), function)
    }

    /// Adds each key's values to a copy of `zero` within each partition, and merges those results.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let pairs = sc.parallelize([('a', 2), ('a', 4)], 2);
    /// let totals = pairs.aggregate_by_key((0, 0), |(n, sum), x| (n + 1, sum + x), |a, b| (a.0 + b.0, a.1 + b.1));
    /// assert_eq!(totals.collect()?, [('a', (2, 6))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn aggregate_by_key<S: Record, Add, Merge>(
        &self,
        zero: S,
        add: Add,
        merge: Merge,
    ) -> Rdd<(K, S)>
    where
        Add: Fn(S, V) -> S + Closure,
        Merge: Fn(S, S) -> S + Closure,
    {
        must_travel!(Add, Merge);
        let (zero, add_first) = (Captured::new(zero), add.clone());
        self.combine(
            &label("aggregate_by_key"),
            move |value| add_first(S::clone(&zero), value),
            add,
            merge,
        )
    }

    /// Like [`aggregate_by_key`](Self::aggregate_by_key), with each state made of a first value.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let pairs = sc.parallelize([(1, 'a'), (1, 'b')], 2);
    /// let words = pairs.combine_by_key(String::from, |word, c| format!("{word}{c}"), |a, b| a + &b);
    /// assert_eq!(words.collect()?, [(1, "ab".to_owned())]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn combine_by_key<S: Record, Start, Add, Merge>(
        &self,
        start: Start,
        add: Add,
        merge: Merge,
    ) -> Rdd<(K, S)>
    where
        Start: Fn(V) -> S + Closure,
        Add: Fn(S, V) -> S + Closure,
        Merge: Fn(S, S) -> S + Closure,
    {
        must_travel!(Start, Add, Merge);
        self.combine(&label("combine_by_key"), start, add, merge)
    }

    /// Each key with all its values. Where a reduction will do, that shuffles far less.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let groups = sc.parallelize([('a', 1), ('a', 2)], 2).group_by_key();
    /// assert_eq!(groups.map_values(|group| group.into_vec()).collect()?, [('a', vec![1, 2])]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by_key(&self) -> Rdd<(K, Group<V>)> {
        let label = label("group_by_key");
        self.attempt(|| {
            let groups = self.pairs(&label).group(&label, &self.partitioning::<V>(None)?);
            Ok(Rdd::new(groups.map_batches(&label, Traits::SAME_KEYS, |Pairs { keys, values }| {
                Ok(std::iter::zip(keys, Group::each_of(values)).collect())
            })))
        })
    }

    /// Reduces each key's values, and returns the results to the driver.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([('a', 1), ('a', 2)], 2).reduce_by_key_locally(|a, b| a + b)?[&'a'], 3);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce_by_key_locally<F: Fn(V, V) -> V + Closure>(
        &self,
        function: F,
    ) -> Result<HashMap<K, V>> {
        must_travel!(F);
        let slots = self.data.application().default_parallelism() as usize;
        let reducers = self.reducers.unwrap_or(slots.min(self.partitions()?).max(1));
        self.shuffle_into(reducers).reduce_by_key(function).collect_as_map()
    }

    /// The pairs as a map. Of a key's values, the last stays.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([('a', 1), ('a', 2)], 2).collect_as_map()?[&'a'], 2);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn collect_as_map(&self) -> Result<HashMap<K, V>> {
        let mut map = HashMap::new();
        for batch in self.data.collect_batches(&label("collect_as_map"), None)? {
            map.extend(batch?);
        }
        Ok(map)
    }

    /// The values of one key. If the RDD has a partitioner, only one partition is computed.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([('a', 1), ('b', 2)], 2).lookup(&'b')?, [2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn lookup(&self, key: &K) -> Result<Vec<V>> {
        let label = label("lookup");
        let partitions = self.data.partition_of(&label, vec![key.clone()])?;
        let wanted = Captured::new(key.clone());
        let values = self.filter(move |(key, _)| *key == *wanted).values();
        values.data.collect(&label, partitions)
    }
}

impl<K: Key, V: 'static> Rdd<(K, V)> {
    /// How many pairs each key has.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([('a', 1), ('a', 5)], 2).count_by_key()?[&'a'], 2);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_key(&self) -> Result<HashMap<K, u64>> {
        self.keys().count_by_value()
    }
}

impl<T: Record> Rdd<T> {
    /// Groups the records by a key that a function makes of each.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let by_parity = sc.range(0..5, 2).group_by(|n| n % 2).map_values(|group| group.len());
    /// assert_eq!(by_parity.collect_as_map()?[&0], 3);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn group_by<K: Key, F: Fn(&T) -> K + Closure>(&self, key: F) -> Rdd<(K, Group<T>)> {
        must_travel!(F);
        self.passing_on(self.key_by(key)).group_by_key()
    }
}

impl<T: Key> Rdd<T> {
    #[track_caller]
    pub(super) fn as_keys(&self) -> Rdd<(T, ())> {
        self.passing_on(self.map(|record| (record, ())))
    }

    /// Each record once.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([7, 7, 7], 2).distinct().collect()?, [7]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn distinct(&self) -> Self {
        self.as_keys().combine(&label("distinct"), identity, |(), ()| (), |(), ()| ()).keys()
    }

    /// How often each record occurs.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([7, 7, 8], 2).count_by_value()?[&7], 2);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_by_value(&self) -> Result<HashMap<T, u64>> {
        self.map(|record| (record, 1)).reduce_by_key_locally(|a, b| a + b)
    }

    /// About how many distinct records there are, with a relative standard deviation of at most
    /// `deviation`. It takes no shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let estimate = sc.range(0..100_000, 2).count_approx_distinct(0.05)?;
    /// assert!((90_000..110_000).contains(&estimate));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn count_approx_distinct(&self, deviation: f64) -> Result<u64> {
        self.data.count_distinct_roughly(&label("count_approx_distinct"), deviation)
    }
}
