//! Pulls records through a chain's steps, in a loop however many there are.

use firesteel::front::Batch;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyTuple};

use super::any_thread::AnyThread;
use super::blame::Blame;
use super::rows::Rows;
use super::step::{Outcome, Step, pair};
use crate::errors::without_stop_iteration;
use crate::native::Piece;

/// What a step has expanded a record into, and has not yet passed on.
struct Expansion {
    records: Py<PyIterator>,
    /// If there is one, the items are values to pair with it.
    key: Option<Py<PyAny>>,
    next_step: usize,
    /// The record that was expanded. A whole partition has none.
    source: Option<Py<PyAny>>,
}

/// What has come through all steps.
pub(super) enum Next<'py> {
    Record(Bound<'py, PyAny>),
    /// A whole batch, which waits to be taken.
    Batch,
}

#[derive(Default)]
pub(super) struct Pipeline {
    rows: Option<Rows>,
    /// In the place of rows, what the function of a whole partition before these steps was given.
    inner: Option<Py<Records>>,
    /// How many steps of the chain come before these.
    earlier_steps: usize,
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
        for (step, (kind, argument)) in steps.enumerate() {
            let py = argument.py();
            match kind.as_str() {
                "partitions" => {
                    let inner = Py::new(py, Records(Mutex::new((AnyThread(pipeline), None))))?;
                    let results =
                        argument.call1((partition, &inner)).and_then(|all| all.try_iter());
                    let results = results
                        .map_err(|exception| inner.get().blame(py, step).lay(py, exception))?;
                    pipeline = Self { inner: Some(inner), ..Self::after(step, results) };
                }
                "count" => {
                    pipeline =
                        Self::after(step, PyTuple::new(py, [pipeline.count(py)?])?.try_iter()?)
                }
                _ => pipeline.steps.push(Step::new(kind, argument, partition)?),
            }
        }
        Ok(pipeline)
    }

    /// The steps that follow one of a whole partition, which has these results.
    fn after(step: usize, results: Bound<'_, PyIterator>) -> Self {
        let all = Expansion { records: results.unbind(), key: None, next_step: 0, source: None };
        Self { open: vec![all], earlier_steps: step + 1, ..Self::default() }
    }

    /// The input, unless a step of a whole partition lies between.
    pub(super) fn rows(&self) -> Option<&Rows> {
        self.rows.as_ref()
    }

    /// Blames the step before `next_step`, and the latest record of the input.
    #[cold]
    pub(super) fn blame(&self, next_step: Option<usize>, record: Option<Py<PyAny>>) -> Blame {
        let step = (self.earlier_steps + next_step.unwrap_or(self.steps.len())).saturating_sub(1);
        Blame { step, record, lead: self.rows().and_then(Rows::lead), is_last_read: false }
    }

    fn count(mut self, py: Python<'_>) -> PyResult<u64> {
        let mut count = 0;
        loop {
            count += match self.next(py)? {
                Some(Next::Record(_)) => 1,
                Some(Next::Batch) => {
                    self.take_batch(|batch| Some(batch.records.len() as u64)).unwrap_or(0)
                }
                None => return Ok(count),
            };
        }
    }

    /// Offers `take` the batch that [`next`](Self::next) has announced.
    pub(super) fn take_batch<B>(
        &mut self,
        take: impl FnOnce(&mut Piece) -> Option<B>,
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
                match step.apply(&record) {
                    Ok(Outcome::One(result)) => record = result,
                    Ok(Outcome::Dropped) => continue 'records,
                    Ok(Outcome::Many(records, key)) => {
                        let (records, key) = (records.unbind(), key.map(Bound::unbind));
                        let source = Some(record.unbind());
                        self.open.push(Expansion { records, key, next_step: index + 1, source });
                        continue 'records;
                    }
                    Err(exception) => {
                        return Err(self
                            .blame(Some(index + 1), Some(record.unbind()))
                            .lay(py, exception));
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
        while let Some(Expansion { records, key, next_step, source }) = self.open.last() {
            let blame = |exception| {
                let blame = match (source, &self.inner) {
                    (None, Some(inner)) => inner.get().blame(py, self.earlier_steps - 1),
                    _ => self.blame(
                        Some(*next_step),
                        source.as_ref().map(|source| source.clone_ref(py)),
                    ),
                };
                blame.lay(py, exception)
            };
            match (records.bind(py).clone().next().transpose().map_err(blame)?, key) {
                (Some(record), None) => return Ok(Some((record, *next_step))),
                (Some(value), Some(key)) => {
                    return Ok(Some((pair(key.bind(py).clone(), value)?, *next_step)));
                }
                (None, _) => drop(self.open.pop().map(|done| {
                    (done.records.into_bound(py), done.source.map(|source| source.into_bound(py)))
                })),
            }
        }
        Ok(None)
    }
}

/// The iterator that a `mapPartitions` function is given, with the record that it gave last.
#[pyclass(frozen, module = "firesteel._native")]
struct Records(Mutex<(AnyThread, Option<Py<PyAny>>)>);

impl Records {
    #[cold]
    fn blame(&self, py: Python<'_>, step: usize) -> Blame {
        let state = self.0.try_lock();
        let Some((AnyThread(pipeline), Some(last))) = state.as_deref() else {
            return Blame { step, ..Blame::default() };
        };
        Blame { step, is_last_read: true, ..pipeline.blame(None, Some(last.clone_ref(py))) }
    }
}

#[pymethods]
impl Records {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let busy = || PyValueError::new_err("a partition's iterator is already executing");
        let (AnyThread(pipeline), last) = &mut *self.0.try_lock().ok_or_else(busy)?;
        drop(last.take().map(|last| last.into_bound(py)));
        let next =
            pipeline.next_record(py).map_err(|exception| without_stop_iteration(py, exception))?;
        *last = next.clone().map(Bound::unbind);
        Ok(next)
    }
}
