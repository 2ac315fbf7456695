//! The one gate for blocking calls, and what a thread does while it waits for a job.

use std::cell::{Cell, RefCell};

use firesteel::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::errors::to_python;

static WHILE_WAITING: Mutex<Option<Py<PyAny>>> = Mutex::new(None);

thread_local! {
    /// What a signal handler raised while this thread was waiting for a job.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static HAS_WAITED: Cell<bool> = const { Cell::new(false) };
}

/// Has a function called now and then by each thread that waits for long, and with True as that ends.
#[pyfunction]
pub(crate) fn while_waiting(function: Option<Py<PyAny>>) {
    let earlier = std::mem::replace(&mut *WHILE_WAITING.lock(), function);
    drop(earlier);
}

fn tell(py: Python<'_>, is_last: bool) -> PyResult<()> {
    let function = WHILE_WAITING.lock().as_ref().map(|function| function.clone_ref(py));
    function.map_or(Ok(()), |function| function.call1(py, (is_last,)).map(drop))
}

/// Lets other Python threads run during `work`. A job that it waits for honours Ctrl-C.
pub(crate) fn blocking<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Ungil,
) -> PyResult<T> {
    let outcome =
        py.detach(work).map_err(|error| INTERRUPTION.take().unwrap_or_else(|| to_python(error)));
    if HAS_WAITED.take() {
        tell(py, true)?;
    }
    outcome
}

/// The engine calls this while a thread waits for a job.
pub(crate) fn check_signals() -> Result<()> {
    HAS_WAITED.set(true);
    let check = |py: Python<'_>| py.check_signals().and_then(|()| tell(py, false));
    Python::try_attach(check).unwrap_or(Ok(())).map_err(|exception| {
        INTERRUPTION.set(Some(exception));
        Error::new(ErrorKind::Interrupted, "the job was interrupted")
    })
}
