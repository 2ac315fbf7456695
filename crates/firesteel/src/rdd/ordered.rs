//! Sorts, and actions that pick by order. All are stable: equal records keep their order.

use std::cmp::Ordering;

use firesteel_engine::{Label, Result};

use super::{Items, Partitioner, Rdd};
use crate::Record;
use crate::plan::label;
use crate::ship::{Captured, Closure, must_travel};

impl<K: Record + Ord, V: Record> Rdd<(K, V)> {
    fn sort_as(&self, label: &Label, descending: bool) -> Self {
        self.attempt(|| {
            let sorted = self.pairs(label).sort(label, descending, self.reducers::<()>(None)?);
            Ok(Self::from_pairs(&sorted, label))
        })
    }

    /// Sorts by key, into partitions of about the same size. The input is computed once.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([(2, 'a'), (1, 'b')], 2).sort_by_key().collect()?, [(1, 'b'), (2, 'a')]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key(&self) -> Self {
        self.sort_as(&label("sort_by_key"), false)
    }

    /// Sorts by key, from the greatest down.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let sorted = sc.parallelize([(1, 'b'), (2, 'a')], 2).sort_by_key_descending();
    /// assert_eq!(sorted.collect()?, [(2, 'a'), (1, 'b')]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by_key_descending(&self) -> Self {
        self.sort_as(&label("sort_by_key_descending"), true)
    }

    /// Like [`partition_by`](Self::partition_by), and sorts each partition by key.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let by_parity = firesteel::Partitioner::custom(2, |n: &usize| n % 2);
    /// let pairs = sc.parallelize([3, 2, 1, 0], 2).map(|n: usize| (n, ()));
    /// let sorted = pairs.repartition_and_sort_within_partitions(by_parity);
    /// assert_eq!(sorted.keys().glom().collect()?, [[0, 2], [1, 3]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition_and_sort_within_partitions(
        &self,
        partitioner: impl Into<Partitioner<K>>,
    ) -> Self {
        let label = label("repartition_and_sort_within_partitions");
        Self::from_pairs(
            &self.partition_by(partitioner).pairs(&label).sort_locally(&label, false),
            &label,
        )
    }
}

/// The first `count` records in an order, found with room for twice as many.
fn least<T>(
    records: impl Iterator<Item = T>,
    count: usize,
    compare: &impl Fn(&T, &T) -> Ordering,
) -> Vec<T> {
    let (mut kept, mut has_cutoff) = (Vec::new(), false);
    let prune = |kept: &mut Vec<T>| {
        kept.sort_by(compare);
        kept.truncate(count);
    };
    records.take_while(|_| count > 0).for_each(|record| {
        if !has_cutoff || compare(&record, &kept[count - 1]).is_lt() {
            kept.push(record);
            if kept.len() / 2 >= count {
                prune(&mut kept);
                has_cutoff = true;
            }
        }
    });
    prune(&mut kept);
    kept
}

impl<T: Record> Rdd<T> {
    /// Sorts by a key that a function makes of each record. For the greatest first, wrap the key in
    /// [`Reverse`](std::cmp::Reverse).
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(-2..2, 2).sort_by(|n| n.abs()).collect()?, [0, -1, 1, -2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by<K: Record + Ord, F: Fn(&T) -> K + Closure>(&self, key: F) -> Self {
        must_travel!(F);
        self.passing_on(self.key_by(key)).sort_as(&label("sort_by"), false).values()
    }

    /// The first `count` records in the order of a comparison, without sorting all.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([0.5, 2.5, 1.5], 2).take_ordered_by(2, f64::total_cmp)?, [0.5, 1.5]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered_by<F: Fn(&T, &T) -> Ordering + Closure>(
        &self,
        count: usize,
        compare: F,
    ) -> Result<Vec<T>> {
        must_travel!(F);
        let (wanted, in_task) = (Captured::new(count), compare.clone());
        let candidates = self.data.summarize(&label("take_ordered"), None, move |input, _| {
            Ok(least(Items::new(input), *wanted, &in_task))
        })?;
        Ok(least(candidates.into_iter().flatten(), count, &compare))
    }
}

impl<T: Record + Ord> Rdd<T> {
    /// The `count` least records, in order.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([3, 1, 2], 2).take_ordered(2)?, [1, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn take_ordered(&self, count: usize) -> Result<Vec<T>> {
        self.take_ordered_by(count, T::cmp)
    }

    /// The `count` greatest records, greatest first.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([3, 1, 2], 2).top(2)?, [3, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn top(&self, count: usize) -> Result<Vec<T>> {
        self.take_ordered_by(count, |a, b| b.cmp(a))
    }

    /// The least record, if there is any.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([3, 1, 2], 2).min()?, Some(1));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn min(&self) -> Result<Option<T>> {
        self.extreme(&label("min"), |best, record| record < best)
    }

    /// The greatest record, if there is any.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([3, 1, 2], 2).max()?, Some(3));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn max(&self) -> Result<Option<T>> {
        self.extreme(&label("max"), |best, record| record >= best)
    }

    /// It clones only the records that take the lead.
    fn extreme(
        &self,
        label: &Label,
        is_beaten: impl Fn(&T, &T) -> bool + Closure,
    ) -> Result<Option<T>> {
        let pick = move |best: Option<T>, record: &T| match best {
            Some(best) if !is_beaten(&best, record) => Some(best),
            _ => Some(record.clone()),
        };
        let partials =
            self.partial_aggregates(label, None, pick.clone()).data.collect(label, None)?;
        Ok(partials.iter().flatten().fold(None, pick))
    }
}
