//! What `toLocalIterator` reads from.

use firesteel::Result;
use firesteel::front::Batch;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::column::Column;
use crate::waiting::blocking;

/// The objects of so few rows are used and freed while they are in the processor's cache, and before
/// the garbage collector looks at them.
const ROWS: usize = 256;

/// An iterator over lists of records.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct LocalBatches(Mutex<Box<dyn Iterator<Item = Result<Column>> + Send>>);

impl LocalBatches {
    pub(crate) fn new(batches: impl Iterator<Item = Result<Column>> + Send + 'static) -> Self {
        let cut = |batch: Result<Column>| match batch {
            Ok(batch) => batch.into_chunks(ROWS).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        };
        Self(Mutex::new(Box::new(batches.flat_map(cut))))
    }
}

#[pymethods]
impl LocalBatches {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let batch = blocking(py, || self.0.lock().next().transpose())?;
        batch.map(|batch| batch.to_list(py)).transpose()
    }
}
