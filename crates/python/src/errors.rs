//! The one place where errors cross between Rust and Python.

use firesteel::{Error, ErrorKind, Result};
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// Runs Python code for the engine. An exception becomes an error that carries it.
pub(crate) fn with_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    Python::attach(|py| work(py).map_err(|exception| from_python(py, exception)))
}

#[cold]
pub(crate) fn from_python(py: Python<'_>, exception: PyErr) -> Error {
    let exception = without_stop_iteration(py, exception).into_value(py);
    let pack = || py.import("firesteel._failures")?.call_method1("pack", (&exception,))?.extract();
    match pack() {
        Ok::<(String, String, PyBackedBytes), PyErr>((summary, trace, payload)) => {
            Error::new(ErrorKind::Function, summary)
                .with_trace(trace)
                .with_payload(payload.to_vec().into())
        }
        Err(_) => Error::new(ErrorKind::Function, exception),
    }
}

/// A `StopIteration` that leaks from a function would end a partition early, and quietly.
#[cold]
pub(crate) fn without_stop_iteration(py: Python<'_>, exception: PyErr) -> PyErr {
    if !exception.is_instance_of::<PyStopIteration>(py) {
        return exception;
    }
    let replacement = PyRuntimeError::new_err("a function raised StopIteration");
    replacement.set_cause(py, Some(exception));
    replacement
}

#[cold]
pub(crate) fn to_python(error: Error) -> PyErr {
    Python::attach(|py| {
        let (kind, text) = (format!("{:?}", error.kind()), error.to_string());
        let parts = (kind, error.message(), &text[error.message().len()..], error.payload());
        let exception =
            py.import("firesteel._failures").and_then(|m| m.call_method1("unpack", parts));
        exception.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Raises an engine's error as a Python exception.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(to_python)
    }
}
