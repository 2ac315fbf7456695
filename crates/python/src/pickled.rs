//! Functions on their way to tasks.

use std::sync::Arc;

use bytes::Bytes;
use firesteel::front::SharedBytes;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use serde::{Deserialize, Serialize};

use crate::shared::Broadcast;

/// A pickle, which keeps the broadcasts that it names alive in the driver.
#[pyclass(frozen, module = "firesteel._native")]
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pickled {
    bytes: Bytes,
    #[serde(skip)]
    _broadcasts: Vec<Arc<SharedBytes>>,
}

#[pymethods]
impl Pickled {
    #[new]
    fn new(bytes: &[u8], broadcasts: Vec<Bound<'_, Broadcast>>) -> Self {
        let broadcasts = broadcasts.iter().map(|broadcast| broadcast.get().shared()).collect();
        Self { bytes: Bytes::copy_from_slice(bytes), _broadcasts: broadcasts }
    }
}

impl Pickled {
    /// A fresh copy, with its own globals.
    pub(crate) fn load<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        LOADS.import(py, "pickle", "loads")?.call1((&*self.bytes,))
    }
}
