//! The input of a chain, after those of its steps that run natively.

use std::collections::VecDeque;
use std::ops::Range;

use firesteel::front::{Batch, Lead, MAX_ROWS, Stream};
use pyo3::prelude::*;

use crate::column::Column;
use crate::errors::to_python;
use crate::native::{self, Piece, Prefix, Usage};

/// Steps that have not been translated yet.
pub(super) struct Untranslated {
    pub(super) kinds: Vec<String>,
    pub(super) arguments: Py<PyAny>,
    pub(super) copied_after: Option<usize>,
    /// How many more values go to CPython first.
    pub(super) warm_up: usize,
}

pub(super) struct Rows {
    stream: Stream<Column>,
    /// Starts at one and doubles, because Python functions may be running further upstream.
    want: usize,
    untranslated: Option<Untranslated>,
    prefix: Option<Prefix>,
    waiting: VecDeque<Piece>,
    current: Piece,
    unread: Range<usize>,
    usage: Usage,
}

impl Rows {
    pub(super) fn new(
        stream: Stream<Column>,
        untranslated: Option<Untranslated>,
        usage: Usage,
    ) -> Self {
        let (waiting, current) = (VecDeque::new(), Piece::default());
        Self { stream, want: 1, untranslated, prefix: None, waiting, current, unread: 0..0, usage }
    }

    /// The number of the input row behind the row that was read last.
    #[inline]
    pub(super) fn input_row(&self) -> Option<u64> {
        self.current.inputs.row(self.unread.start.checked_sub(1)?)
    }

    pub(super) fn lead(&self) -> Option<Lead> {
        self.stream.trail().follow(self.input_row()?)
    }

    /// How many steps the current batch has been through.
    #[inline]
    pub(super) fn steps_done(&self) -> usize {
        self.current.steps_done
    }

    /// Moves on if the current batch has been read. Returns whether there is one that is untouched.
    #[inline]
    pub(super) fn advance(&mut self, py: Python<'_>) -> PyResult<bool> {
        if self.unread.is_empty() {
            self.refill(py)?;
        }
        Ok(self.unread.start == 0 && !self.unread.is_empty())
    }

    /// The next row of the current batch.
    #[inline]
    pub(super) fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.unread.next().map(|row| self.current.records.get(py, row)).transpose()
    }

    /// The batch counts as read, unless `take` declines it.
    pub(super) fn take_batch<B>(
        &mut self,
        take: impl FnOnce(&mut Piece) -> Option<B>,
    ) -> Option<B> {
        take(&mut self.current).inspect(|_| self.unread = 0..0)
    }

    #[inline(never)]
    fn refill(&mut self, py: Python<'_>) -> PyResult<()> {
        (self.unread, self.current.records) = (0..0, Column::default());
        while self.unread.is_empty() {
            if let Some(piece) = self.waiting.pop_front() {
                (self.unread, self.current) = (0..piece.records.len(), piece);
                continue;
            }
            let first = self.stream.next_row();
            let Some(batch) = self.pull()? else { break };
            self.warm_up(py, &batch)?;
            let rows = batch.len();
            match &mut self.prefix {
                Some(prefix) => self.waiting.extend(prefix.run(batch, &mut self.usage)),
                None => self.waiting.push_back(Piece::untouched(batch)),
            }
            self.waiting.iter_mut().for_each(|piece| piece.inputs.first = first);
            let untouched = self.waiting.iter().filter(|piece| piece.steps_done == 0);
            let native = rows - untouched.map(|piece| piece.records.len()).sum::<usize>();
            self.usage.count(
                rows,
                native,
                self.waiting.front().map_or(0, |piece| piece.steps_done),
            );
        }
        Ok(())
    }

    fn pull(&mut self) -> PyResult<Option<Column>> {
        let want =
            self.prefix.as_ref().map_or(self.want, |prefix| prefix.rows_wanted().min(self.want));
        self.want = (2 * self.want).min(MAX_ROWS);
        self.stream.pull(want).map_err(|error| {
            // A function that iterates over these rows could catch the exception and carry on.
            self.stream.task().fail(error.clone());
            to_python(error)
        })
    }

    fn warm_up(&mut self, py: Python<'_>, batch: &Column) -> PyResult<()> {
        let is_due = |steps: &mut Untranslated| {
            steps.warm_up = steps.warm_up.saturating_sub(native::weight(batch));
            steps.warm_up == 0 && !batch.has_objects()
        };
        if let Some(steps) = self.untranslated.take_if(is_due) {
            self.prefix = Prefix::translate(
                &steps.kinds,
                steps.arguments.bind(py),
                steps.copied_after,
                &mut self.usage,
            )?;
        }
        Ok(())
    }
}
