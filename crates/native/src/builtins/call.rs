//! The loops that kernels are written with. In each, a row that gives None has failed.

use firesteel::Text;

use crate::vector::{MAX_ITEMS, Span};
use crate::{Kind, Sequence, Vector};

/// One operation makes no more text than this for a batch. CPython gets the rows beyond.
pub(super) const MAX_TEXT_BYTES: usize = 64 << 20;
/// Room for a batch's items is reserved by what so many rows have had.
const SAMPLED_ROWS: usize = 16;

/// One call of a builtin, for at least one row.
pub(super) struct Call {
    pub(super) rows: usize,
    pub(super) minor_version: u8,
    pub(super) failed: Vec<u32>,
}

impl Call {
    pub(super) fn new(rows: usize, minor_version: u8) -> Self {
        Self { rows, minor_version, failed: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn values<T: Default>(
        &mut self,
        mut value: impl FnMut(usize) -> Option<T>,
    ) -> Vec<T> {
        let failed = &mut self.failed;
        let or_fail = |row| {
            value(row).unwrap_or_else(|| {
                note(failed, row);
                T::default()
            })
        };
        (0..self.rows).map(or_fail).collect()
    }

    /// A number, a `bool` or a `str` for each row.
    #[inline(always)]
    pub(super) fn each<T: Default>(
        &mut self,
        value: impl FnMut(usize) -> Option<T>,
    ) -> Option<Vector>
    where
        Vector: From<Vec<T>>,
    {
        Some(self.values(value).into())
    }

    /// A `str` that is written for each row.
    #[inline(always)]
    pub(super) fn texts(
        &mut self,
        mut write: impl FnMut(usize, &mut String) -> Option<()>,
    ) -> Option<Vector> {
        let (mut buffer, mut total) = (String::new(), 0);
        self.each(|row| {
            buffer.clear();
            (total <= MAX_TEXT_BYTES).then(|| write(row, &mut buffer))??;
            total += buffer.len();
            (total <= MAX_TEXT_BYTES).then(|| Text::from(buffer.as_str()))
        })
    }

    /// Items that are added for each row, and each row's span of them.
    #[inline(always)]
    pub(super) fn spans<T>(
        &mut self,
        mut add: impl FnMut(usize, &mut Vec<T>) -> Option<()>,
    ) -> (Vec<Span>, Vec<T>) {
        let (rows, mut items) = (self.rows, Vec::new());
        let spans = self.values(|row| {
            let start = items.len();
            if row == SAMPLED_ROWS {
                items.reserve((start * rows / (row - 2)).min(MAX_ITEMS));
            }
            let outcome = (start <= MAX_ITEMS).then(|| add(row, &mut items)).flatten();
            outcome.map(|()| Span::new(start, items.len())).or_else(|| {
                items.truncate(start);
                None
            })
        });
        (spans, items)
    }

    /// A container of numbers or of `str` for each row.
    #[inline(always)]
    pub(super) fn many<T>(
        &mut self,
        kind: Kind,
        add: impl FnMut(usize, &mut Vec<T>) -> Option<()>,
    ) -> Option<Vector>
    where
        Vector: From<Vec<T>>,
    {
        let (spans, items) = self.spans(add);
        Some(Vector::Sequence(Sequence::new(kind, spans, items.into())))
    }

    /// For each row, the one of `items` that is at some place.
    #[inline(always)]
    pub(super) fn items(
        &mut self,
        items: &Vector,
        mut place: impl FnMut(usize) -> Option<usize>,
    ) -> Option<Vector> {
        let before = self.failed.len();
        let mut places = self.values(|row| place(row).map(|place| place as u32));
        let failed = &self.failed[before..];
        if !failed.is_empty() {
            // They borrow the value of a sound row, which keeps the result from being mixed.
            let sound = (0..self.rows as u32).find(|row| failed.binary_search(row).is_err())?;
            failed.iter().for_each(|&row| places[row as usize] = places[sound as usize]);
        }
        Some(items.gather(&places))
    }
}

#[cold]
fn note(failed: &mut Vec<u32>, row: usize) {
    failed.push(row as u32);
}

/// For `?` in a kernel: goes on only if the condition holds.
#[inline(always)]
pub(super) fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
