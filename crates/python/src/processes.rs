//! The bodies of the processes that the Python package starts.

use std::ffi::OsString;

use firesteel::front::{self, count_foreign_heap};
use firesteel_engine::{self as engine, CommandLine, Ticket, serve_forks, serve_tasks};
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::task::load;
use crate::waiting::blocking;

/// Functions travel as bytecode, which each minor version of Python changes.
pub(crate) fn build() -> firesteel::Result<String> {
    let python = Python::attach(|py| (py.version_info().major, py.version_info().minor));
    Ok(format!("{} on Python {}.{}", front::build()?, python.0, python.1))
}

/// Serves as an executor, until the driver is gone. `program` with `arguments` is its fork server.
#[pyfunction]
pub(crate) fn run_executor(
    py: Python<'_>,
    program: OsString,
    arguments: Vec<OsString>,
) -> PyResult<()> {
    let fork_server = CommandLine { program, arguments, ..CommandLine::default() };
    blocking(py, || {
        engine::run_executor(
            &Ticket::read(std::io::stdin().lock())?,
            &build()?,
            load,
            Some(fork_server),
        )
    })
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
