//! Packed rows of objects that are only some immutable attributes, as most dataclasses are.
//!
//! A pickle of each would look its class up again for every row.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::is_immutable;
use crate::unpickle::unpickle;

/// A class, and the names of an instance's attributes.
pub(super) struct Layout {
    class: Py<PyAny>,
    names: Vec<Py<PyAny>>,
    /// Of those two. None if the class has a say in how it is pickled.
    pub(super) pickle: Option<Vec<u8>>,
}

/// The attributes of a value, if it has some and none of them can change.
pub(super) fn attributes<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyDict>> {
    let attributes: Bound<'_, PyDict> = crate::raw::instance_dict(value)?.cast_into_exact().ok()?;
    let is_simple = |(name, value): (Bound<'_, PyAny>, _)| {
        name.is_exact_instance_of::<PyString>() && is_immutable(&value)
    };
    attributes.iter().all(is_simple).then_some(attributes)
}

impl Layout {
    /// That of a value, with the definitions of the classes that its pickle only names.
    pub(super) fn of(
        value: &Bound<'_, PyAny>,
        attributes: &Bound<'_, PyDict>,
    ) -> PyResult<(Self, Vec<PyBackedBytes>)> {
        static DESCRIBE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, class) = (value.py(), value.get_type().into_any().unbind());
        let names = Vec::from_iter(attributes.iter().map(|(name, _)| name.unbind()));
        let arguments = PyTuple::new(py, Vec::from_iter([&class].into_iter().chain(&names)))?;
        let describe = DESCRIBE.import(py, "firesteel._pickling", "describe_instances")?;
        let (pickle, definitions) = describe.call1(arguments)?.extract::<Option<_>>()?.unzip();
        let pickle = pickle.map(|pickle: PyBackedBytes| pickle.to_vec());
        Ok((Self { class, names, pickle }, definitions.unwrap_or_default()))
    }

    pub(super) fn load(py: Python<'_>, pickle: &[u8]) -> PyResult<Self> {
        let (class, names) = unpickle(py, pickle)?.extract()?;
        Ok(Self { class, names, pickle: Some(pickle.to_vec()) })
    }

    pub(super) fn fits(&self, value: &Bound<'_, PyAny>, attributes: &Bound<'_, PyDict>) -> bool {
        value.get_type().is(&self.class)
            && attributes.len() == self.names.len()
            && attributes.iter().zip(&self.names).all(|((name, _), known)| name.is(known))
    }

    /// An instance whose attributes have the values that `next` gives.
    pub(super) fn instance<'py>(
        &self,
        py: Python<'py>,
        mut next: impl FnMut() -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static NEW: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let new = NEW
            .get_or_try_init(py, || py.get_type::<PyAny>().getattr("__new__").map(Bound::unbind))?;
        let instance = new.bind(py).call1((&self.class,))?;
        let attributes = instance.getattr(intern!(py, "__dict__"))?;
        self.names.iter().try_for_each(|name| attributes.set_item(name, next()?))?;
        Ok(instance)
    }
}
