//! Tells whether an object has been changed, at a small part of the cost of unpickling it again.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashSet;
use pyo3::prelude::*;
use pyo3::types::{
    PyBytes, PyDict, PyFloat, PyFunction, PyInt, PyList, PyModule, PyString, PyTuple, PyType,
};

use crate::raw::{Memory, references};

/// A hash of all that can be reached from `root`, as the garbage collector and the buffer protocol
/// show it. What an extension type hides from both is not seen.
#[pyfunction]
pub(crate) fn fingerprint(root: Bound<'_, PyAny>) -> PyResult<u64> {
    let referents = root.py().import("gc")?.getattr("get_referents")?;
    let mut walk = Walk {
        hasher: foldhash::quality::FixedState::default().build_hasher(),
        seen: HashSet::default(),
        unvisited: Vec::new(),
    };
    walk.add(&root, 0)?;
    // Each item is referred to by its container, and by whatever it is being read through.
    while let Some(container) = walk.unvisited.pop() {
        walk.hasher.write_u8(0);
        if let Ok(tuple) = container.cast_exact::<PyTuple>() {
            tuple.as_slice().iter().try_for_each(|item| walk.add(item, 1))?;
        } else if let Ok(list) = container.cast_exact::<PyList>() {
            list.iter().try_for_each(|item| walk.add(&item, 2))?;
        } else if let Ok(dict) = container.cast_exact::<PyDict>() {
            dict.iter().try_for_each(|(key, value)| {
                walk.add(&key, 2).and_then(|()| walk.add(&value, 2))
            })?;
        } else {
            walk.add_memory(&container);
            let parts = referents.call1((container,))?.cast_into::<PyList>()?;
            parts.iter().try_for_each(|part| walk.add(&part, 3))?;
        }
    }
    Ok(walk.hasher.finish())
}

struct Walk<'py, H> {
    hasher: H,
    seen: HashSet<usize>,
    unvisited: Vec<Bound<'py, PyAny>>,
}

impl<'py, H: Hasher> Walk<'py, H> {
    /// With no more than the `known` references, an object cannot be met again.
    fn add(&mut self, object: &Bound<'py, PyAny>, known: usize) -> PyResult<()> {
        let address = object.as_ptr().addr();
        self.hasher.write_usize(address);
        if object.is_exact_instance_of::<PyString>()
            || object.is_exact_instance_of::<PyInt>()
            || object.is_exact_instance_of::<PyFloat>()
            || object.is_exact_instance_of::<PyBytes>()
        {
            // The address alone will not do: a new value often lands where the old one was.
            self.hasher.write_isize(object.hash()?);
        } else if !is_code(object) && (references(object) <= known || self.seen.insert(address)) {
            self.unvisited.push(object.clone());
        }
        Ok(())
    }

    fn add_memory(&mut self, object: &Bound<'py, PyAny>) {
        // A numpy array in Fortran's order shows its memory once it is transposed.
        let transposed = || object.getattr("T").ok().as_ref().and_then(Memory::of);
        let is_array = crate::raw::with_type_name(object, |name| name == b"numpy.ndarray");
        if let Some(memory) = Memory::of(object).or_else(|| is_array.then(transposed)?) {
            self.hasher.write(memory.bytes());
        }
    }
}

/// These lead on to whole modules, whose state is not the broadcast's.
fn is_code(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyType>()
        || object.is_instance_of::<PyModule>()
        || object.is_instance_of::<PyFunction>()
}
