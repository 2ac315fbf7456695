//! Containers of any length.

use std::ops::Range;
use std::sync::Arc;

use super::index::Index;
use super::{Lane, Pick, Record, Vector, pick};

/// One operation makes no more items than this for a batch. CPython gets the rows beyond.
pub(crate) const MAX_ITEMS: usize = 1 << 22;

/// The type of a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `list`.
    List,
    /// `tuple`.
    Tuple,
    /// `dict`. Its items are pairs of a key and a value.
    Dict,
    /// `set` or `frozenset`. Only CPython knows the order of its items.
    Set,
    /// Something with a length and items: a range, a group, or a view of a dict.
    View,
    /// Something with nothing but items. The translator sees to it that they are read only once.
    Iterator,
}

/// Where a container's items are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub(crate) fn places(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Spans of these lengths, one after another.
    pub(crate) fn of_lengths(lengths: impl IntoIterator<Item = usize>) -> Vec<Self> {
        let mut end = 0;
        let next = |length| {
            end += length;
            Self::new(end - length, end)
        };
        lengths.into_iter().map(next).collect()
    }
}

/// A span of items for each row. Spans may overlap and leave gaps, so a slice copies no item.
#[derive(Clone, Debug)]
pub struct Sequence {
    /// The type of all rows.
    pub kind: Kind,
    pub(crate) spans: Lane<Span>,
    pub(crate) items: Arc<Vector>,
    /// Finds the keys of a constant dict or set.
    pub(super) index: Option<Arc<Index>>,
}

impl Sequence {
    pub(crate) fn new(kind: Kind, spans: Vec<Span>, items: Vector) -> Self {
        Self { kind, spans: spans.into(), items: Arc::new(items), index: None }
    }

    /// Lists that take the items in turn. There must be fewer than 2^32 of those.
    pub fn lists(lengths: impl IntoIterator<Item = usize>, items: Vector) -> Self {
        Self::new(Kind::List, Span::of_lengths(lengths), items)
    }

    /// The same tuples, as containers of any length.
    pub(crate) fn of_record(record: &Record, rows: usize) -> Self {
        let (spans, width) = (Span::of_lengths((0..rows).map(|_| record.width())), record.width());
        let items = match &record.fields()[..] {
            [only] => only.clone(),
            fields => {
                let row_of = |row| (0..width).map(move |field| Pick::new(field, row));
                pick(fields, &Vec::from_iter((0..rows).flat_map(row_of)))
            }
        };
        Self::new(Kind::Tuple, spans, items)
    }

    #[inline]
    pub(crate) fn span(&self, row: usize) -> Span {
        *self.spans.at(row)
    }

    /// The length of a row.
    #[inline]
    pub fn length(&self, row: usize) -> usize {
        self.span(row).len()
    }

    pub(crate) fn with_kind(&self, kind: Kind) -> Self {
        Self { kind, index: None, ..self.clone() }
    }

    pub(crate) fn with_spans(&self, spans: Vec<Span>) -> Self {
        Self { spans: spans.into(), index: None, ..self.clone() }
    }

    pub(super) fn gather(&self, rows: &[u32]) -> Self {
        Self { spans: self.spans.gather(rows), ..self.clone() }
    }

    /// A dict's keys, with 0, or its values, with 1.
    pub(crate) fn side(&self, side: usize) -> Vector {
        match &*self.items {
            Vector::Record(pairs) => pairs.field(side),
            // Every dict is empty.
            _ => Vector::Nones,
        }
    }

    /// The items of the first rows one after another, and their number. None if they are too many.
    pub fn flatten(&self, rows: usize) -> Option<(Vector, usize)> {
        let (mut total, mut is_in_place) = (0, true);
        for span in (0..rows).map(|row| self.span(row)) {
            is_in_place &= span.start as usize == total || span.len() == 0;
            total += span.len();
        }
        // Items of several types may be so only because of rows that have gone.
        if is_in_place && !matches!(*self.items, Vector::Mixed(_)) {
            return Some((Vector::clone(&self.items), total));
        }
        (total <= MAX_ITEMS).then(|| {
            let mut places = Vec::with_capacity(total);
            (0..rows).for_each(|row| places.extend(self.span(row).start..self.span(row).end));
            (self.items.gather(&places), total)
        })
    }

    /// The same rows, with no items but their own, in order.
    pub(crate) fn compact(&self, rows: usize) -> Option<Self> {
        let spans = || Span::of_lengths((0..rows).map(|row| self.length(row)));
        self.flatten(rows).map(|(items, _)| Self::new(self.kind, spans(), items))
    }

    /// For each item of [`flatten`](Self::flatten), the label of its row.
    pub(crate) fn spread(&self, labels: &[u32]) -> Vec<u32> {
        let mut spread = Vec::new();
        for (row, &label) in labels.iter().enumerate() {
            spread.resize(spread.len() + self.length(row), label);
        }
        spread
    }
}
