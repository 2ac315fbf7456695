//! Pulls records through a chain's steps, in a loop however many there are.

use firesteel::front::Batch;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};

use super::rows::Rows;
use super::step::{Outcome, Step, pair};
use crate::column::Column;
use crate::errors::without_stop_iteration;
use crate::raw::AnyThread;

/// What a step has expanded a record into, and has not yet passed on.
struct Expansion {
    records: Py<PyIterator>,
    /// If there is one, the items are values to pair with it.
    key: Option<Py<PyAny>>,
    next_step: usize,
}

/// What has come through all steps.
pub(super) enum Next<'py> {
    Record(Bound<'py, PyAny>),
    /// A whole batch, which waits to be taken.
    Batch,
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
        rows: Rows,
        partition: u32,
        steps: impl Iterator<Item = (&'a String, Bound<'py, PyAny>)>,
    ) -> PyResult<Self> {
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
        loop {
            count += match self.next(py)? {
                Some(Next::Record(_)) => 1,
                Some(Next::Batch) => self.take_batch(|batch| Some(batch.len() as u64)).unwrap_or(0),
                None => return Ok(count),
            };
        }
    }

    /// Offers `take` the batch that [`next`](Self::next) has announced.
    pub(super) fn take_batch<B>(
        &mut self,
        take: impl FnOnce(&mut Column) -> Option<B>,
    ) -> Option<B> {
        self.rows.as_mut()?.take_batch(take)
    }

    pub(super) fn next_record<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        match (self.next(py)?, &mut self.rows) {
            (Some(Next::Record(record)), _) => Ok(Some(record)),
            (Some(Next::Batch), Some(rows)) => rows.next(py),
            _ => Ok(None),
        }
    }

    #[inline(always)]
    pub(super) fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Next<'py>>> {
        'records: loop {
            let (mut record, first_step) = match (self.next_expanded(py)?, &mut self.rows) {
                (Some(expanded), _) => expanded,
                (None, None) => return Ok(None),
                (None, Some(rows)) => {
                    if rows.advance(py)? && rows.steps_done() == self.steps.len() {
                        return Ok(Some(Next::Batch));
                    }
                    let Some(record) = rows.next(py)? else { return Ok(None) };
                    (record, rows.steps_done())
                }
            };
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
            return Ok(Some(Next::Record(record)));
        }
    }

    /// The next record that a step has expanded another into, and the first step ahead of it.
    #[inline(always)]
    fn next_expanded<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Option<(Bound<'py, PyAny>, usize)>> {
        while let Some(Expansion { records, key, next_step }) = self.open.last() {
            match (records.bind(py).clone().next().transpose()?, key) {
                (Some(record), None) => return Ok(Some((record, *next_step))),
                (Some(value), Some(key)) => {
                    return Ok(Some((pair(key.bind(py).clone(), value)?, *next_step)));
                }
                (None, _) => drop(self.open.pop().map(|done| done.records.into_bound(py))),
            }
        }
        Ok(None)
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
        let next = self.0.try_lock().ok_or_else(busy)?.0.next_record(py);
        next.map_err(|exception| without_stop_iteration(py, exception))
    }
}
