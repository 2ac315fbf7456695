//! Pulls records through a chain's steps, in a loop however many there are.

use firesteel::front::{Batch, MAX_ROWS, Stream};
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};

use super::step::{Outcome, Step, pair};
use crate::column::Column;
use crate::errors::{to_python, without_stop_iteration};
use crate::raw::AnyThread;

/// The batches of a chain's parent, a row at a time.
struct Rows {
    stream: Stream<Column>,
    batch: Column,
    unread: std::ops::Range<usize>,
    /// Starts at one and doubles, because Python functions may be running further upstream.
    want: usize,
}

impl Rows {
    #[inline]
    fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if self.unread.is_empty() {
            self.refill()?;
        }
        self.unread.next().map(|row| self.batch.get(py, row)).transpose()
    }

    #[inline(never)]
    fn refill(&mut self) -> PyResult<()> {
        self.batch = Column::default();
        let batch = self.stream.pull(self.want).map_err(|error| {
            // A function that iterates over these rows could catch the exception and carry on.
            self.stream.task().fail(error.clone());
            to_python(error)
        })?;
        self.batch = batch.unwrap_or_default();
        (self.unread, self.want) = (0..self.batch.len(), (2 * self.want).min(MAX_ROWS));
        Ok(())
    }
}

/// What a step has expanded a record into, and has not yet passed on.
struct Expansion {
    records: Py<PyIterator>,
    /// If there is one, the items are values to pair with it.
    key: Option<Py<PyAny>>,
    next_step: usize,
}

#[derive(Default)]
pub(crate) struct Pipeline {
    rows: Option<Rows>,
    steps: Vec<Step>,
    /// Innermost last. New rows are read only when this is empty.
    open: Vec<Expansion>,
}

impl Pipeline {
    pub(super) fn new<'a, 'py>(
        stream: Stream<Column>,
        partition: u32,
        steps: impl Iterator<Item = (&'a String, Bound<'py, PyAny>)>,
    ) -> PyResult<Self> {
        let rows = Rows { stream, batch: Column::default(), unread: 0..0, want: 1 };
        let mut pipeline = Self { rows: Some(rows), ..Self::default() };
        for (kind, argument) in steps {
            let py = argument.py();
            match kind.as_str() {
                "partitions" => {
                    let records = Records(Mutex::new(AnyThread(pipeline)));
                    pipeline = Self::over(argument.call1((partition, records))?.try_iter()?);
                }
                "count" => {
                    pipeline = Self::over(PyTuple::new(py, [pipeline.count(py)?])?.try_iter()?)
                }
                _ => pipeline.steps.push(Step::new(kind, argument, partition)?),
            }
        }
        Ok(pipeline)
    }

    fn over(records: Bound<'_, PyIterator>) -> Self {
        let all = Expansion { records: records.unbind(), key: None, next_step: 0 };
        Self { open: vec![all], ..Self::default() }
    }

    fn count(mut self, py: Python<'_>) -> PyResult<u64> {
        let mut count = 0;
        while self.next(py)?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    #[inline(always)]
    pub(super) fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        'records: while let Some((mut record, first_step)) = self.next_input(py)? {
            for (index, step) in self.steps.iter_mut().enumerate().skip(first_step) {
                match step.apply(record)? {
                    Outcome::One(result) => record = result,
                    Outcome::Dropped => continue 'records,
                    Outcome::Many(records, key) => {
                        let (records, key) = (records.unbind(), key.map(Bound::unbind));
                        self.open.push(Expansion { records, key, next_step: index + 1 });
                        continue 'records;
                    }
                }
            }
            return Ok(Some(record));
        }
        Ok(None)
    }

    /// The next record that has steps ahead of it, and the first of those.
    #[inline(always)]
    fn next_input<'py>(&mut self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyAny>, usize)>> {
        while let Some(Expansion { records, key, next_step }) = self.open.last() {
            match (records.bind(py).clone().next().transpose()?, key) {
                (Some(record), None) => return Ok(Some((record, *next_step))),
                (Some(value), Some(key)) => {
                    return Ok(Some((pair(key.bind(py).clone(), value)?, *next_step)));
                }
                (None, _) => drop(self.open.pop().map(|done| done.records.into_bound(py))),
            }
        }
        let Some(rows) = &mut self.rows else { return Ok(None) };
        Ok(rows.next(py)?.map(|record| (record, 0)))
    }
}

/// The iterator that a `mapPartitions` function is given.
#[pyclass(frozen, module = "firesteel._native")]
struct Records(Mutex<AnyThread>);

#[pymethods]
impl Records {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let busy = || PyValueError::new_err("a partition's iterator is already executing");
        let next = self.0.try_lock().ok_or_else(busy)?.0.next(py);
        next.map_err(|exception| without_stop_iteration(py, exception))
    }
}
