//! Frames of Python values. The extension cannot be linked to, so its modules are compiled in.

#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../crates/python/src/column/mod.rs"]
mod column;
#[path = "../../crates/python/src/errors.rs"]
mod errors;
mod limit;
#[path = "../../crates/python/src/raw.rs"]
mod raw;
#[path = "../../crates/python/src/unpickle.rs"]
mod unpickle;

use column::Column;
use firesteel::front::{Batch, Records};
use pyo3::Python;

/// A run of `None` takes no bytes, so a few bytes may rightly stand for billions of values.
fn values(column: &Column) -> usize {
    match column {
        Column::Tuples(fields) | Column::Named(_, fields) => fields.iter().map(values).sum(),
        Column::Lists(_, items) => column.len() + values(items),
        _ => column.len(),
    }
}

/// A pickle is code, so none of the fuzzer's is loaded.
const NO_PICKLES: &std::ffi::CStr =
    c"import pickle, sys; pickle.loads = len; sys.modules['firesteel'] = None";

libfuzzer_sys::fuzz_target!(
    init: Python::attach(|py| py.run(NO_PICKLES, None, None)).expect("it runs"),
    |bytes: &[u8]| {
        if let Ok(column) = Column::decode(&mut { bytes })
            && values(&column) < 100_000
        {
            column.encode_all(&mut Vec::new()).expect("it encodes");
            let _ = Python::attach(|py| column.into_objects(py));
        }
    }
);
