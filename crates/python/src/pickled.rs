//! Functions on their way to tasks.

use std::sync::Arc;

use bytes::Bytes;
use firesteel::front::{SharedBytes, keep_with_recipe};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use crate::shared::Broadcast;
use crate::unpickle::unpickle;

/// A pickle, which keeps the broadcasts that it names alive in the driver.
#[pyclass(frozen, module = "firesteel._native")]
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pickled {
    bytes: Bytes,
    #[serde(skip_deserializing, serialize_with = "keep")]
    broadcasts: Vec<Arc<SharedBytes>>,
}

fn keep<S: Serializer>(broadcasts: &[Arc<SharedBytes>], serializer: S) -> Result<S::Ok, S::Error> {
    broadcasts.iter().for_each(|broadcast| keep_with_recipe(broadcast.clone()));
    serializer.serialize_unit()
}

#[pymethods]
impl Pickled {
    #[new]
    fn new(bytes: &[u8], broadcasts: Vec<Bound<'_, Broadcast>>) -> Self {
        let broadcasts = broadcasts.iter().map(|broadcast| broadcast.get().shared()).collect();
        Self { bytes: Bytes::copy_from_slice(bytes), broadcasts }
    }

    /// A fresh copy, with its own globals.
    pub(crate) fn load<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        unpickle(py, &self.bytes)
    }
}
