//! What a driver shares with its tasks: broadcasts, accumulators and a folder of files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use firesteel::Result;
use firesteel::front::SharedBytes;
use firesteel_engine::{Accumulate, SweptDir};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::application::Application;
use crate::errors::{OrRaise, with_python};

#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Broadcast(Arc<SharedBytes>, Mutex<Bytes>);

impl Broadcast {
    pub(crate) fn shared(&self) -> Arc<SharedBytes> {
        self.0.clone()
    }
}

#[pymethods]
impl Broadcast {
    #[new]
    fn new(application: &Application, pickled: &[u8]) -> Self {
        let bytes = Bytes::copy_from_slice(pickled);
        Self(Arc::new(SharedBytes::new(&application.0, bytes.clone())), Mutex::new(bytes))
    }

    fn id(&self) -> u64 {
        self.0.id().0
    }

    fn pickled<'py>(&self, py: Python<'py>) -> Bound<'py, pyo3::types::PyBytes> {
        pyo3::types::PyBytes::new(py, &self.1.lock())
    }

    fn unpersist(&self) {
        self.0.unpersist();
    }

    fn destroy(&self) {
        self.0.destroy();
        *self.1.lock() = Bytes::new();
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

#[pymethods]
impl Accumulator {
    #[new]
    fn new(application: &Application, merge: Py<PyAny>) -> Self {
        let (driver, merge) =
            (application.0.driver(), Arc::new(Merge(merge)) as Arc<dyn Accumulate>);
        let id = driver.claim().id().0;
        driver.register_accumulator(id, Arc::downgrade(&merge));
        Self { id, _merge: merge }
    }
}

/// A private folder that does not outlive the driver.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Folder {
    #[pyo3(get)]
    path: std::ffi::OsString,
    folder: Mutex<Option<SweptDir>>,
}

#[pymethods]
impl Folder {
    #[new]
    fn new(parent: PathBuf) -> PyResult<Self> {
        let folder = SweptDir::create(Path::new(&parent), "firesteel-files-", 0o700).or_raise()?;
        Ok(Self { path: folder.path().into(), folder: Mutex::new(Some(folder)) })
    }

    fn remove(&self) {
        self.folder.lock().take();
    }
}
