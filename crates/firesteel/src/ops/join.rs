//! Joins and keyed set operations: each key's left values against its right values.

use firesteel_engine::{Label, Result};
use serde::{Deserialize, Serialize};

use super::{CoGrouped, Groups};
use crate::batch::{Batch, HashKeys, Optional, Pairs, Records};
use crate::plan::{Dataset, Partitioning, Source, Stream, Traits};
use crate::ship::Captured;

/// Which rows a join yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    /// Every left value with every right value of its key.
    Inner,
    /// Those, and left values whose key is not on the right.
    Left,
    /// Those of `Inner`, and right values whose key is not on the left.
    Right,
    /// All three kinds.
    Full,
    /// Only left values whose key is not on the right.
    Subtract,
    /// One row for each key that is on both sides.
    Intersect,
}

impl JoinKind {
    /// How many rows each side brings to a key's product, given how many values it has.
    fn sides(self, lefts: usize, rights: usize) -> (usize, usize) {
        match self {
            Self::Inner => (lefts, rights),
            Self::Left => (lefts, rights.max(1)),
            Self::Right => (lefts.max(1), rights),
            Self::Full => (lefts.max(1), rights.max(1)),
            Self::Subtract => (lefts, usize::from(rights == 0)),
            Self::Intersect => (lefts.min(1), rights.min(1)),
        }
    }
}

/// Keys with a value from each side, or from one.
pub type Joined<K, L, R> = Pairs<K, Pairs<Optional<L>, Optional<R>>>;

/// Where a join stands on one side of a batch of groups.
#[derive(Default)]
struct Cursor {
    /// The place of the current key's first value.
    start: usize,
    /// The value to yield next, counted from there.
    next: usize,
}

/// The rows picked from one side for the next batch.
struct Picks {
    present: Vec<bool>,
    rows: Vec<u32>,
}

impl Picks {
    fn new(capacity: usize) -> Self {
        Self { present: Vec::with_capacity(capacity), rows: Vec::with_capacity(capacity) }
    }

    #[inline]
    fn push(&mut self, cursor: &Cursor, values: usize) {
        self.present.push(values > 0);
        if values > 0 {
            self.rows.push((cursor.start + cursor.next) as u32);
        }
    }

    /// With `is_last`, no later batch picks from these values.
    fn gather<V: Records>(self, values: &mut V, is_last: bool) -> Optional<V> {
        let values = match is_last && self.rows.is_sorted_by(|a, b| a < b) {
            true if self.rows.len() == values.len() => std::mem::take(values),
            true => std::mem::take(values).reorder(&self.rows),
            false => values.gather(&self.rows),
        };
        Optional { present: self.present, values }
    }
}

struct Product<K, L, R> {
    kind: JoinKind,
    input: Stream<CoGrouped<K, L, R>>,
    groups: CoGrouped<K, L, R>,
    key: usize,
    left: Cursor,
    right: Cursor,
}

impl<K: Records, L: Records, R: Records> Source<Joined<K, L, R>> for Product<K, L, R> {
    fn pull(&mut self, want: usize) -> Result<Option<Joined<K, L, R>>> {
        if self.key == self.groups.len() {
            let Some(groups) = self.input.next().transpose()? else { return Ok(None) };
            self.groups = groups;
            (self.key, self.left, self.right) = Default::default();
        }
        let Self { kind, groups, key, left, right, .. } = self;
        let Pairs { keys: left_groups, values: right_groups } = &mut groups.values;
        let (mut keys, mut lefts, mut rights) =
            (Vec::with_capacity(want), Picks::new(want), Picks::new(want));
        while *key < groups.keys.len() && keys.len() < want {
            let (left_values, right_values) =
                (left_groups.lengths[*key], right_groups.lengths[*key]);
            let (left_rows, right_rows) = kind.sides(left_values, right_values);
            while left.next < left_rows && right_rows > 0 && keys.len() < want {
                keys.push(*key as u32);
                lefts.push(left, left_values);
                rights.push(right, right_values);
                right.next += 1;
                if right.next == right_rows {
                    (left.next, right.next) = (left.next + 1, 0);
                }
            }
            if left.next == left_rows || right_rows == 0 {
                *key += 1;
                *left = Cursor { start: left.start + left_values, next: 0 };
                *right = Cursor { start: right.start + right_values, next: 0 };
            }
        }
        let is_last = *key == groups.keys.len();
        let values = Pairs {
            keys: lefts.gather(&mut left_groups.values, is_last),
            values: rights.gather(&mut right_groups.values, is_last),
        };
        Ok(Some(Pairs { keys: groups.keys.gather(&keys), values }))
    }
}

/// Turns each key whose values are on disk into a series of small groups with the same product.
fn in_memory<K: Records, L: Records, R: Records>(
    input: Stream<CoGrouped<K, L, R>>,
    kind: JoinKind,
) -> Stream<CoGrouped<K, L, R>> {
    let task = input.task().clone();
    let parts = input.flat_map(|batch| {
        let cut = |batch: CoGrouped<K, L, R>| {
            let edges = batch.values.keys.on_disk.iter().flat_map(|&(row, _)| [row, row + 1]);
            let starts: Vec<_> = std::iter::once(0).chain(edges).collect();
            if starts.len() == 1 { vec![batch] } else { batch.cut(starts.into_iter()) }
                .into_iter()
                .map(Ok)
                .collect()
        };
        batch.map_or_else(|error| vec![Err(error)], cut)
    });
    Stream::of(&task, parts.flat_map(move |part| expand(part, kind)))
}

type Parts<B> = Box<dyn Iterator<Item = Result<B>>>;

/// `part` has no key on disk, or just that one.
fn expand<K: Records, L: Records, R: Records>(
    part: Result<CoGrouped<K, L, R>>,
    kind: JoinKind,
) -> Parts<CoGrouped<K, L, R>> {
    let on_disk = |part: &CoGrouped<K, L, R>| {
        let Pairs { keys: left, values: right } = &part.values;
        let ((_, left), (_, right)) = left.on_disk.first().zip(right.on_disk.first())?;
        Some((part.keys.duplicate(), left.clone(), right.clone()))
    };
    let Some((key, left, right)) = part.as_ref().ok().and_then(on_disk) else {
        return Box::new(std::iter::once(part));
    };
    let (left_rows, right_rows) = kind.sides(left.rows(), right.rows());
    let pairs: Parts<(L, R)> = match (left.rows(), right.rows()) {
        _ if left_rows == 0 || right_rows == 0 => Box::new(std::iter::empty()),
        (_, 0) => Box::new(left.read().map(|left| Ok((left?, R::default())))),
        (0, _) => Box::new(right.read().map(|right| Ok((L::default(), right?)))),
        _ => Box::new(right.within(left.read())),
    };
    let pairs = pairs.take(if kind == JoinKind::Intersect { 1 } else { usize::MAX });
    Box::new(pairs.map(move |pair| {
        pair.map(|(left, right)| Pairs {
            keys: key.duplicate(),
            values: Pairs { keys: Groups::of(left), values: Groups::of(right) },
        })
    }))
}

impl<K: HashKeys, V: Records> Dataset<Pairs<K, V>> {
    /// Joins by key. Within a key, the loop over left values is the outer one.
    pub fn join<W: Records>(
        &self,
        label: &Label,
        other: &Dataset<Pairs<K, W>>,
        kind: JoinKind,
        partitioning: &Partitioning,
    ) -> Dataset<Joined<K, V, W>> {
        let kind = Captured::new(kind);
        self.cogroup(label, other, partitioning).map_streams(
            label,
            Traits::SAME_KEYS,
            move |input, split| {
                let (groups, key, left, right) = Default::default();
                Ok(Stream::new(
                    split.task(),
                    Product {
                        kind: *kind,
                        input: in_memory(input, *kind),
                        groups,
                        key,
                        left,
                        right,
                    },
                ))
            },
        )
    }
}
