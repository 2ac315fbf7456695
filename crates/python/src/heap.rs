//! The interpreter's heap: its size, which the engine's allocator does not see, and its collector.

use std::cell::Cell;
use std::time::Instant;

use pyo3::intern;
use pyo3::prelude::*;

use crate::raw;

/// A typical small object. Larger ones, and numpy's arrays, come from `malloc` and are counted exactly.
const SMALL_OBJECT_BYTES: i64 = 72;
/// Counting walks the heap, so it may take only one part in so many of the time.
const TIME_SHARE: u32 = 100;

#[derive(Clone, Copy)]
struct Sample {
    valid_until: Instant,
    /// What `malloc` reported, which wraps around, and the true figure that it stands for.
    malloc: (i32, i64),
    bytes: i64,
}

thread_local! {
    static LAST: Cell<Option<Sample>> = const { Cell::new(None) };
}

/// An estimate of its size, as of a moment ago.
pub(crate) fn python_bytes() -> i64 {
    let (last, start) = (LAST.get(), Instant::now());
    if let Some(fresh) = last.filter(|last| start < last.valid_until) {
        return fresh.bytes;
    }
    let count = |py: Python<'_>| py.import("sys")?.call_method0("getallocatedblocks")?.extract();
    let small_objects: i64 = Python::attach(count).unwrap_or(0);
    let (reported, (before, total)) =
        (raw::malloc_bytes(), last.map_or((0, 0), |last| last.malloc));
    let total = total + i64::from(reported.wrapping_sub(before));
    let bytes = total + small_objects * SMALL_OBJECT_BYTES;
    LAST.set(Some(Sample {
        valid_until: start + start.elapsed() * TIME_SHARE,
        malloc: (reported, total),
        bytes,
    }));
    bytes
}

/// Makes many objects that are all kept. The collector would walk them again and again meanwhile.
pub(crate) fn without_gc<T>(py: Python<'_>, make: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let gc = py.import(intern!(py, "gc"))?;
    if !gc.call_method0(intern!(py, "isenabled"))?.is_truthy()? {
        return make();
    }
    gc.call_method0(intern!(py, "disable"))?;
    let made = make();
    gc.call_method0(intern!(py, "enable")).and(made)
}

/// Calls a function that makes many objects, which are all kept.
#[pyfunction]
pub(crate) fn call_without_gc(function: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    without_gc(function.py(), || function.call0())
}
