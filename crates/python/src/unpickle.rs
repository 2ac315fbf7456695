//! The one call of `pickle.loads`.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub(crate) fn unpickle<'py>(py: Python<'py>, pickle: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    LOADS.import(py, "pickle", "loads")?.call1((pickle,))
}
