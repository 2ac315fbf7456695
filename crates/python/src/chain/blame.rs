//! Remembers the step and the record that an exception came from, while it is on its way out.
//!
//! A function that iterates over a partition may catch it, so nothing is put into words until it has
//! come all the way.

use firesteel::Error;
use firesteel::front::Lead;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::column::describe;
use crate::errors::{from_python, without_stop_iteration};

/// A worker runs one task at a time, whose functions may start threads.
static LATEST: Mutex<Option<(PyErr, Blame)>> = Mutex::new(None);

#[derive(Default)]
pub(super) struct Blame {
    /// Its place in the whole chain.
    pub(super) step: usize,
    pub(super) record: Option<Py<PyAny>>,
    pub(super) lead: Option<Lead>,
    /// Whether the record is only the last that a function of a whole partition has read.
    pub(super) is_last_read: bool,
}

impl Blame {
    /// Lays an exception at this step's door, unless it only passes through from an earlier one.
    #[cold]
    pub(super) fn lay(self, py: Python<'_>, exception: PyErr) -> PyErr {
        let exception = without_stop_iteration(py, exception);
        let blame = take(py, &exception).unwrap_or(self);
        *LATEST.lock() = Some((exception.clone_ref(py), blame));
        exception
    }
}

fn take(py: Python<'_>, exception: &PyErr) -> Option<Blame> {
    let latest = LATEST.lock().take();
    latest.filter(|(blamed, _)| blamed.value(py).is(exception.value(py))).map(|(_, blame)| blame)
}

/// Lets go of an exception that was caught.
pub(crate) fn forget_blame() {
    let latest = LATEST.lock().take();
    drop(latest);
}

/// The error of an exception that has left a chain.
#[cold]
pub(super) fn explain(py: Python<'_>, exception: PyErr) -> Error {
    let (blame, error) = (take(py, &exception), from_python(py, exception));
    let Some(Blame { step, record, lead, is_last_read }) = blame else { return error };
    let caveat = if is_last_read { ", the last record that it read" } else { "" };
    error
        .in_step(step as u32)
        .on_record(record.and_then(|record| describe(record.bind(py))).map(|text| text + caveat))
        .with_origin(lead.and_then(|lead| lead.origin()).unwrap_or_default())
}
