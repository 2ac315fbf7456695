//! The folders in which added files are kept: the driver's, and each host's cache.

use std::path::{Path, PathBuf};

use firesteel_engine::SweptDir;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::{OrRaise, with_python};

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

/// The folder with this hash in the host's cache. If there is none, `fill` is called with a new one.
#[pyfunction]
pub(crate) fn cached_on_host(hash: &str, fill: Py<PyAny>) -> PyResult<PathBuf> {
    let fill = |folder: &Path| with_python(|py| fill.call1(py, (folder,)).map(drop));
    firesteel_engine::cached_on_host(&std::env::temp_dir(), hash, fill).or_raise()
}
