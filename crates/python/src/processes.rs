//! The bodies of the processes that the Python package starts.

use std::ffi::OsString;

use firesteel::front::{build_id, count_foreign_heap};
use firesteel_engine::{self as engine, serve_forks, serve_tasks};
use pyo3::prelude::*;

use crate::errors::{OrRaise, blocking};
use crate::task::load;

/// Serves as an executor, until the driver is gone.
#[pyfunction]
pub(crate) fn run_executor(py: Python<'_>) -> PyResult<()> {
    blocking(py, || engine::run_executor(&build_id()?, load))
}

/// Serves as a fork server, and in each child as a worker, until the executor is gone.
///
/// `os.fork` does the forking, so that the interpreter and its modules can put themselves right.
#[pyfunction]
pub(crate) fn serve_workers(py: Python<'_>) -> PyResult<()> {
    let fork = py.import("os")?.getattr("fork")?;
    if let Some(worker) =
        serve_forks(|| fork.call0().and_then(|pid| pid.extract()).ok()).or_raise()?
    {
        count_foreign_heap(crate::heap::python_bytes);
        serve_tasks(worker, load);
    }
    Ok(())
}

/// Runs the `firesteel` command, and returns its exit status.
#[pyfunction]
pub(crate) fn run_command(arguments: Vec<OsString>, python: OsString) -> u8 {
    firesteel_cli::run(arguments, &python)
}
