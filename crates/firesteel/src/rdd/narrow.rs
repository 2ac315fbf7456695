//! Transformations of one record at a time.

use firesteel_engine::{Label, Result};

use super::{Rdd, each};
use crate::Record;
use crate::plan::{Traits, label};
use crate::ship::{Closure, must_travel};

impl<T: 'static> Rdd<T> {
    pub(super) fn map_as<U: 'static, F>(&self, label: &Label, traits: Traits, function: F) -> Rdd<U>
    where
        F: Fn(T) -> U + Closure,
    {
        Rdd::new(
            self.data.map_streams(label, traits, move |input, _| Ok(each::map(input, function))),
        )
    }

    /// A part of each record, which is moved out of it, or copied out of the cache.
    fn part_as<U: 'static>(
        &self,
        label: &Label,
        take: impl Fn(T) -> U + Closure,
        copy: impl Fn(&T) -> U + Closure,
    ) -> Rdd<U> {
        Rdd::new(self.data.map_streams(label, Traits::NEW_KEYS, move |input, _| {
            let owned = move |batch: Vec<T>| batch.into_iter().map(&take).collect();
            Ok(each::convert(input, owned, move |batch| batch.iter().map(&copy).collect()))
        }))
    }

    pub(super) fn filter_map_as<U: 'static>(
        &self,
        label: &Label,
        function: impl Fn(T) -> Result<Option<U>> + Closure,
    ) -> Rdd<U> {
        let run = move |input, _: &_| Ok(each::try_filter_map(input, function));
        Rdd::new(self.data.map_streams(label, Traits::NEW_KEYS, run))
    }

    pub(super) fn flat_map_as<I, F>(
        &self,
        label: &Label,
        traits: Traits,
        function: F,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: Fn(T) -> I + Closure,
    {
        Rdd::new(
            self.data
                .map_streams(label, traits, move |input, _| Ok(each::flat_map(input, function))),
        )
    }

    /// Applies a function to each record.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..3, 2).map(|n| n * n).collect()?, [0, 1, 4]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map<U: 'static, F: Fn(T) -> U + Closure>(&self, function: F) -> Rdd<U> {
        must_travel!(F);
        self.map_as(&label("map"), Traits::NEW_KEYS, function)
    }

    /// Replaces each record with all that a function makes of it.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..3, 2).flat_map(|n| 0..n).collect()?, [0, 0, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: Fn(T) -> I + Closure,
    {
        must_travel!(F);
        self.flat_map_as(&label("flat_map"), Traits::NEW_KEYS, function)
    }

    /// Keeps what a function returns, where it returns something.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(-1..2, 2).filter_map(|n| u8::try_from(n).ok()).collect()?, [0, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn filter_map<U: 'static, F: Fn(T) -> Option<U> + Closure>(&self, function: F) -> Rdd<U> {
        must_travel!(F);
        self.filter_map_as(&label("filter_map"), move |record| Ok(function(record)))
    }

    /// Keeps the records that pass a test. Of a cached RDD, only those are cloned.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..5, 2).filter(|n| n % 2 == 0).collect()?, [0, 2, 4]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn filter<F: Fn(&T) -> bool + Closure>(&self, test: F) -> Self {
        must_travel!(F);
        Self::new(self.data.map_streams(&label("filter"), Traits::SAME_KEYS, move |input, _| {
            Ok(each::filter(input, move |record| Ok(test(record))))
        }))
    }

    /// Like [`map`](Self::map), but borrows each record, so that a cached RDD is not cloned.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let rows = sc.parallelize([vec![1, 2], vec![3]], 1).cache();
    /// assert_eq!(rows.map_ref(|row| row.len()).collect()?, [2, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_ref<U: 'static, F: Fn(&T) -> U + Closure>(&self, function: F) -> Rdd<U> {
        must_travel!(F);
        Rdd::new(self.data.map_streams(&label("map_ref"), Traits::NEW_KEYS, move |input, _| {
            Ok(each::map_ref(input, function))
        }))
    }

    /// Like [`flat_map`](Self::flat_map), but borrows each record. The function adds its results
    /// to a vector, because a closure cannot return an iterator that borrows its argument.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let rows = sc.parallelize([vec![1, 2], vec![3]], 1).cache();
    /// let cells = rows.flat_map_ref(|row, out| out.extend(row.iter().map(|n| n * 10)));
    /// assert_eq!(cells.collect()?, [10, 20, 30]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_ref<U: 'static, F: Fn(&T, &mut Vec<U>) + Closure>(
        &self,
        function: F,
    ) -> Rdd<U> {
        must_travel!(F);
        Rdd::new(self.data.map_streams(
            &label("flat_map_ref"),
            Traits::NEW_KEYS,
            move |input, _| {
                Ok(each::flat_map_ref(input, move |record, out| {
                    function(record, out);
                    Ok(())
                }))
            },
        ))
    }

    /// Pairs each record with a key that a function makes of it.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(1..3, 1).key_by(|n| n % 2).collect()?, [(1, 1), (0, 2)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn key_by<K: 'static, F: Fn(&T) -> K + Closure>(&self, key: F) -> Rdd<(K, T)> {
        must_travel!(F);
        self.map_as(&label("key_by"), Traits::NEW_KEYS, move |record| (key(&record), record))
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// The first of each pair.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([(1, 'a'), (2, 'b')], 1).keys().collect()?, [1, 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn keys(&self) -> Rdd<K>
    where
        K: Clone,
    {
        self.part_as(&label("keys"), |(key, _)| key, |(key, _)| key.clone())
    }

    /// The second of each pair.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([(1, 'a'), (2, 'b')], 1).values().collect()?, ['a', 'b']);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn values(&self) -> Rdd<V>
    where
        V: Clone,
    {
        self.part_as(&label("values"), |(_, value)| value, |(_, value)| value.clone())
    }

    /// Applies a function to each value. Keys stay in their partitions, and are known to.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([('a', 1)], 1).map_values(|n| n + 1).collect()?, [('a', 2)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_values<W: 'static, F: Fn(V) -> W + Closure>(&self, function: F) -> Rdd<(K, W)> {
        must_travel!(F);
        self.map_as(&label("map_values"), Traits::SAME_KEYS, move |(key, value)| {
            (key, function(value))
        })
    }

    /// Pairs each key with all that a function makes of its value.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let counted = sc.parallelize([('a', 2)], 1).flat_map_values(|n| 0..n);
    /// assert_eq!(counted.collect()?, [('a', 0), ('a', 1)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn flat_map_values<I, F>(&self, function: F) -> Rdd<(K, I::Item)>
    where
        K: Record,
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: Fn(V) -> I + Closure,
    {
        must_travel!(F);
        self.flat_map_as(&label("flat_map_values"), Traits::SAME_KEYS, move |(key, value)| {
            function(value).into_iter().map(move |item| (key.clone(), item))
        })
    }
}
