//! Transformations of whole partitions, and of how records are spread over them.

use std::fmt::Display;
use std::io::Write;

use firesteel_engine::{Error, ErrorKind, Label, Result};

use super::fallible::task_error;
use super::items::stream_of;
use super::{Failure, Items, Rdd};
use crate::batch::{Pairs, Record};
use crate::ops::{PipeCommand, end_line};
use crate::plan::{Dataset, Stream, Traits, label, partition_count};
use crate::ship::{Captured, Closure, must_travel};
use crate::{BarrierContext, TaskContext, Text};

impl<T: 'static> Rdd<T> {
    pub(super) fn map_partitions_as<I, F>(
        &self,
        label: &Label,
        traits: Traits,
        function: F,
    ) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: FnOnce(usize, Items<T>) -> I + Closure,
    {
        Rdd::new(self.data.map_streams(label, traits, move |input, split| {
            let results = function(split.partition() as usize, Items::new(input));
            Ok(stream_of(split.task(), results.into_iter()))
        }))
    }

    /// Replaces each partition with all that a function makes of its records.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..4, 2).map_partitions(|items| [items.sum::<i64>()]).collect()?, [1, 5]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: FnOnce(Items<T>) -> I + Closure,
    {
        must_travel!(F);
        self.map_partitions_as(&label("map_partitions"), Traits::NEW_KEYS, move |_, items| {
            function(items)
        })
    }

    /// Like [`map_partitions`](Self::map_partitions), with each partition's index.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let body = sc.range(0..4, 2).map_partitions_with_index(|i, rows| rows.skip((i == 0).into()));
    /// assert_eq!(body.collect()?, [1, 2, 3]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_with_index<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: FnOnce(usize, Items<T>) -> I + Closure,
    {
        must_travel!(F);
        self.map_partitions_as(&label("map_partitions_with_index"), Traits::NEW_KEYS, function)
    }

    /// Like [`try_map_partitions`](Self::try_map_partitions), in a stage whose tasks all run at
    /// once and can wait for each other. The job fails if there are fewer slots than partitions.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let totals = sc.range(0..4, 2).barrier_map_partitions(|task, items| {
    ///     Ok([task.all_gather(&items.sum::<i64>())?])
    /// });
    /// assert_eq!(totals.collect()?, [[1, 5], [1, 5]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn barrier_map_partitions<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: FnOnce(BarrierContext, Items<T>) -> Result<I, Failure> + Closure,
    {
        must_travel!(F);
        let traits = Traits { is_barrier: true, ..Traits::NEW_KEYS };
        Rdd::new(self.data.map_streams(
            &label("barrier_map_partitions"),
            traits,
            move |input, split| {
                let task = BarrierContext(TaskContext(split.task().clone()));
                Ok(stream_of(
                    split.task(),
                    function(task, Items::new(input)).map_err(task_error)?.into_iter(),
                ))
            },
        ))
    }

    /// Each partition as one record.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..4, 2).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn glom(&self) -> Rdd<Vec<T>> {
        Rdd::new(self.data.map_streams(&label("glom"), Traits::NEW_KEYS, |input, split| {
            Ok(Stream::of(split.task(), std::iter::once_with(|| Ok(vec![input.concat()?]))))
        }))
    }

    /// The records of this RDD and then those of `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..2, 1).union(&sc.range(1..2, 1)).collect()?, [0, 1, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn union(&self, other: &Self) -> Self {
        let inputs = [self.data.clone(), other.data.clone()];
        Self::new(Dataset::union(self.data.application(), &label("union"), &inputs))
    }

    /// Joins neighbouring partitions until there are at most `partitions`, without a shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..4, 4).coalesce(2).glom().collect()?, [[0, 1], [2, 3]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn coalesce(&self, partitions: usize) -> Self {
        let label = label("coalesce");
        self.attempt(|| Ok(Self::new(self.data.coalesce(&label, partition_count(partitions)?))))
    }

    /// Pairs the records in the same places. Each partition must have the same length in both.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..2, 2).zip(&sc.range(5..7, 2)).collect()?, [(0, 5), (1, 6)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip<U: 'static>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        let label = label("zip");
        Rdd::from_pairs(&self.data.zip(&label, &other.data), &label)
    }

    /// Pairs each record with a number that no other has. Unlike an index, that takes no shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..4, 2).zip_with_unique_id().values().collect()?, [0, 2, 1, 3]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_unique_id(&self) -> Rdd<(T, u64)> {
        let stride = Captured::new(self.partitions().unwrap_or(1));
        self.map_partitions_as(
            &label("zip_with_unique_id"),
            Traits::NEW_KEYS,
            move |index, items| items.zip((index as u64..).step_by(*stride)),
        )
    }

    /// Sends each partition through a command, a line for each record, and yields the lines that it
    /// prints. No shell reads the command. An exit status other than 0 fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(9..11, 1).pipe(["sed", "s/^/#/"]).collect()?, ["#9", "#10"]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn pipe(&self, command: impl IntoIterator<Item = impl Into<String>>) -> Rdd<Text>
    where
        T: Display,
    {
        let words = command.into_iter().map(Into::into).collect();
        let command = PipeCommand { words, environment: None, check_status: true };
        Rdd::new(self.data.pipe(&label("pipe"), command, |records| {
            let mut lines = Vec::new();
            for record in records {
                let start = lines.len();
                write!(lines, "{record}")
                    .map_err(|error| Error::new(ErrorKind::Function, error))?;
                end_line(&mut lines, start);
            }
            Ok(lines)
        }))
    }
}

impl<T: Record> Rdd<T> {
    /// Deals the records out evenly over `partitions`, by a shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..4, 1).repartition(2).glom().collect()?, [[0, 2], [1, 3]]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn repartition(&self, partitions: usize) -> Self {
        let label = label("repartition");
        self.attempt(|| Ok(Self::new(self.data.repartition(&label, partition_count(partitions)?))))
    }

    /// Pairs each record with its place in the whole RDD.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize(['a', 'b'], 2).zip_with_index().collect()?, [('a', 0), ('b', 1)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64)> {
        let label = label("zip_with_index");
        Rdd::from_pairs(&self.data.zip_with_index(&label), &label)
    }

    /// Every pair of a record of this RDD and a record of `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..2, 1).cartesian(&sc.range(5..6, 1)).collect()?, [(0, 5), (1, 5)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn cartesian<U: Record>(&self, other: &Rdd<U>) -> Rdd<(T, U)> {
        let label = label("cartesian");
        let pairs: Dataset<Pairs<_, _>> = self.data.cartesian(&label, &other.data);
        Rdd::from_pairs(&pairs, &label)
    }
}

impl<K: 'static, V: 'static> Rdd<(K, V)> {
    /// Like [`map_partitions_with_index`](Self::map_partitions_with_index), with the promise that
    /// every key that comes out belongs in its partition. Later keyed operators trust that, and do
    /// not shuffle.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let placed = sc.parallelize([('a', 1), ('a', 2)], 1).partition_by(2);
    /// let doubled = placed.map_partitions_preserving(|_, pairs| pairs.map(|(k, v)| (k, v * 2)));
    /// assert_eq!(doubled.reduce_by_key(|a, b| a + b).collect()?, [('a', 6)]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn map_partitions_preserving<W: 'static, I, F>(&self, function: F) -> Rdd<(K, W)>
    where
        I: IntoIterator<Item = (K, W), IntoIter: 'static>,
        F: FnOnce(usize, Items<(K, V)>) -> I + Closure,
    {
        must_travel!(F);
        self.map_partitions_as(&label("map_partitions_preserving"), Traits::SAME_KEYS, function)
    }
}
