//! What a driver shares with its tasks: broadcasts and accumulators.

use std::sync::Arc;

use firesteel::Result;
use firesteel::front::{Application, SharedBytes};
use firesteel_engine::Accumulate;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::{OrRaise, with_python};
use crate::raw::Memory;

#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Broadcast(Arc<SharedBytes>);

impl Broadcast {
    pub(crate) fn shared(&self) -> Arc<SharedBytes> {
        self.0.clone()
    }

    /// Shares the bytes of some buffers, one after another.
    pub(crate) fn new(application: &Application, buffers: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let memories: Option<Vec<_>> = buffers.iter().map(Memory::of).collect();
        let memories =
            memories.ok_or_else(|| PyTypeError::new_err("a buffer is not contiguous"))?;
        let bytes = memories.iter().map(Memory::bytes).collect::<Vec<_>>().concat();
        SharedBytes::new(application, bytes.into()).map(Self).or_raise()
    }
}

#[pymethods]
impl Broadcast {
    fn id(&self) -> u64 {
        self.0.id().0
    }

    fn read<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, &self.0.read().or_raise()?))
    }

    fn unpersist(&self) {
        self.0.unpersist();
    }

    fn destroy(&self) {
        self.0.destroy();
    }
}

struct Merge(Py<PyAny>);

impl Accumulate for Merge {
    fn merge(&self, update: &[u8]) -> Result<()> {
        with_python(|py| self.0.call1(py, (update,)).map(drop))
    }
}

/// Passes tasks' pickled updates to a function, for as long as it lives.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Accumulator {
    #[pyo3(get)]
    id: u64,
    _merge: Arc<dyn Accumulate>,
}

impl Accumulator {
    pub(crate) fn new(application: &Application, merge: Py<PyAny>) -> Self {
        let (driver, merge) = (application.driver(), Arc::new(Merge(merge)) as Arc<dyn Accumulate>);
        let id = driver.claim().id().0;
        driver.register_accumulator(id, Arc::downgrade(&merge));
        Self { id, _merge: merge }
    }
}
