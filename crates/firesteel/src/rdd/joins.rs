//! Transformations that match the keys of two RDDs.

use firesteel_engine::Label;

use super::{Group, Rdd};
use crate::batch::{Key, Optional, Pairs, Record};
use crate::ops::{JoinKind, Joined};
use crate::plan::{Traits, label};
use crate::ship::Closure;

fn options<V>(Optional { present, values }: Optional<Vec<V>>) -> impl Iterator<Item = Option<V>> {
    let mut values = values.into_iter();
    present.into_iter().map(move |present| if present { values.next() } else { None })
}

impl<K: Key, V: Record> Rdd<(K, V)> {
    /// `sides` turns the two sides of a batch of joined rows into the values of the result.
    fn join_as<W: Record, I: Iterator<Item: 'static>>(
        &self,
        label: &Label,
        other: &Rdd<(K, W)>,
        kind: JoinKind,
        sides: impl Fn(Optional<Vec<V>>, Optional<Vec<W>>) -> I + Closure,
    ) -> Rdd<(K, I::Item)> {
        self.attempt(|| {
            let joined = self.pairs(label).join(
                label,
                &other.pairs(label),
                kind,
                &self.partitioning(Some(other))?,
            );
            let convert = move |Pairs { keys, values }: Joined<Vec<K>, _, _>| {
                Ok(keys.into_iter().zip(sides(values.keys, values.values)).collect())
            };
            Ok(Rdd::new(joined.map_batches(label, Traits::SAME_KEYS, convert)))
        })
    }

    /// Pairs each value with each value that its key has in `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(1, 'a'), (2, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// assert_eq!(left.join(&right).collect()?, [(1, ('a', 'x'))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn join<W: Record>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, W))> {
        self.join_as(&label("join"), other, JoinKind::Inner, |l, r| {
            l.values.into_iter().zip(r.values)
        })
    }

    /// Like [`join`](Self::join), and keeps the pairs whose key is not in `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(2, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// assert_eq!(left.left_outer_join(&right).collect()?, [(2, ('b', None))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn left_outer_join<W: Record>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (V, Option<W>))> {
        self.join_as(&label("left_outer_join"), other, JoinKind::Left, |l, r| {
            l.values.into_iter().zip(options(r))
        })
    }

    /// Like [`join`](Self::join), and keeps the pairs of `other` whose key is not in this RDD.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(2, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// assert_eq!(left.right_outer_join(&right).collect()?, [(1, (None, 'x'))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn right_outer_join<W: Record>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (Option<V>, W))> {
        self.join_as(&label("right_outer_join"), other, JoinKind::Right, |l, r| {
            options(l).zip(r.values)
        })
    }

    /// Like [`join`](Self::join), and keeps the unmatched pairs of both RDDs.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(2, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// let all = left.full_outer_join(&right).take_ordered(9)?;
    /// assert_eq!(all, [(1, (None, Some('x'))), (2, (Some('b'), None))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    #[expect(clippy::type_complexity)]
    pub fn full_outer_join<W: Record>(
        &self,
        other: &Rdd<(K, W)>,
    ) -> Rdd<(K, (Option<V>, Option<W>))> {
        self.join_as(&label("full_outer_join"), other, JoinKind::Full, |l, r| {
            options(l).zip(options(r))
        })
    }

    /// The pairs whose key is not in `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(1, 'a'), (2, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// assert_eq!(left.subtract_by_key(&right).collect()?, [(2, 'b')]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract_by_key<W: 'static>(&self, other: &Rdd<(K, W)>) -> Self {
        let keys = other.map_values(drop);
        self.join_as(&label("subtract_by_key"), &keys, JoinKind::Subtract, |left, _| {
            left.values.into_iter()
        })
    }

    /// Each key of either RDD, with all its values in this one and all in `other`.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let (left, right) = (sc.parallelize([(1, 'a'), (1, 'b')], 1), sc.parallelize([(1, 'x')], 1));
    /// let sizes = left.cogroup(&right).map_values(|(l, r)| (l.len(), r.len()));
    /// assert_eq!(sizes.collect()?, [(1, (2, 1))]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    #[expect(clippy::type_complexity)]
    pub fn cogroup<W: Record>(&self, other: &Rdd<(K, W)>) -> Rdd<(K, (Group<V>, Group<W>))> {
        let label = label("cogroup");
        self.attempt(|| {
            let groups = self.pairs(&label).cogroup(
                &label,
                &other.pairs(&label),
                &self.partitioning(Some(other))?,
            );
            Ok(Rdd::new(groups.map_batches(&label, Traits::SAME_KEYS, |Pairs { keys, values }| {
                let sides = Group::each_of(values.keys).zip(Group::each_of(values.values));
                Ok(std::iter::zip(keys, sides).collect())
            })))
        })
    }

    /// Like [`cogroup`](Self::cogroup), of three RDDs.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let rdd = sc.parallelize([(1, 'a')], 1);
    /// let sizes = rdd.group_with(&rdd.union(&rdd), &rdd).map_values(|(a, b, c)| [a.len(), b.len(), c.len()]);
    /// assert_eq!(sizes.collect()?, [(1, [1, 2, 1])]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    #[expect(clippy::type_complexity)]
    pub fn group_with<W: Record, X: Record>(
        &self,
        second: &Rdd<(K, W)>,
        third: &Rdd<(K, X)>,
    ) -> Rdd<(K, (Group<V>, Group<W>, Group<X>))> {
        self.passing_on(self.cogroup(second)).cogroup(third).map_values(|(both, third)| {
            let (first, second) = both.into_iter().next().unwrap_or_default();
            (first, second, third)
        })
    }
}

impl<T: Key> Rdd<T> {
    /// The records that are in both RDDs, each once.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([1, 2, 2], 1).intersection(&sc.parallelize([2, 3], 1)).collect()?, [2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn intersection(&self, other: &Self) -> Self {
        let (label, kind) = (label("intersection"), JoinKind::Intersect);
        self.as_keys()
            .join_as(&label, &other.as_keys(), kind, |left, _| left.values.into_iter())
            .keys()
    }

    /// The records that are not in `other`, as often as they are in this RDD.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.parallelize([1, 1, 2], 1).subtract(&sc.parallelize([2], 1)).collect()?, [1, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn subtract(&self, other: &Self) -> Self {
        self.as_keys().subtract_by_key(&other.as_keys()).keys()
    }
}
