//! The class of a column of named tuples.

use std::sync::Arc;

use firesteel::Result;
use firesteel_native::TupleClass;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::reader::{Reader, damaged, write_count, write_counted};
use crate::unpickle::unpickle;

pub(crate) struct Class {
    /// With spaces between them.
    fields: String,
    pub(super) pickle: Vec<u8>,
    /// Those of the classes that the pickle only names.
    pub(super) definitions: Vec<Arc<[u8]>>,
    loaded: PyOnceLock<Py<PyAny>>,
}

impl Class {
    /// None unless the value is a named tuple whose class adds nothing but names.
    pub(crate) fn of(value: &Bound<'_, PyAny>) -> Option<Arc<Self>> {
        static DESCRIBE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, kind) = (value.py(), value.cast::<PyTuple>().ok()?.get_type());
        let describe = DESCRIBE.import(py, "firesteel._pickling", "describe_named_tuple").ok()?;
        let (fields, pickle, definitions): (String, PyBackedBytes, Vec<PyBackedBytes>) =
            describe.call1((&kind,)).ok()?.extract().ok()?;
        let definitions = definitions.iter().map(|definition| Arc::from(&**definition)).collect();
        let class =
            Self { fields, pickle: pickle.to_vec(), definitions, loaded: PyOnceLock::new() };
        class.loaded.set(py, kind.into_any().unbind()).ok()?;
        Some(Arc::new(class))
    }

    pub(crate) fn width(&self) -> usize {
        self.fields.split(' ').count()
    }

    /// The value's items, if it is of this class and they are all that it holds.
    pub(crate) fn items<'a, 'py>(
        &self,
        value: &'a Bound<'py, PyAny>,
    ) -> Option<&'a [Bound<'py, PyAny>]> {
        let py = value.py();
        // A class that was pickled by value has lost its `__slots__`.
        let has_attributes = || {
            let attributes = value.getattr_opt(intern!(py, "__dict__"))?;
            attributes.map_or(Ok(false), |attributes| attributes.is_truthy())
        };
        let is_plain = value.get_type().is(self.load(py).ok()?) && !has_attributes().ok()?;
        let items = value.cast::<PyTuple>().ok()?.as_slice();
        (is_plain && items.len() == self.width()).then_some(items)
    }

    pub(super) fn load<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        let load = || {
            define(py, &self.definitions)?;
            unpickle(py, &self.pickle).map(Bound::unbind)
        };
        Ok(self.loaded.get_or_try_init(py, load)?.bind(py))
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        write_counted(self.fields.as_bytes(), out);
        write_counted(&self.pickle, out);
        write_definitions(&self.definitions, out);
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let fields = str::from_utf8(reader.counted()?).map_err(|_| damaged())?.to_owned();
        let (pickle, definitions) = (reader.counted()?.to_vec(), read_definitions(reader)?);
        Ok(Self { fields, pickle, definitions, loaded: PyOnceLock::new() })
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.pickle == other.pickle && self.fields == other.fields
    }
}

impl TupleClass for Class {
    fn fields(&self) -> &str {
        &self.fields
    }

    fn id(&self) -> &[u8] {
        &self.pickle
    }
}

/// A named tuple of this class.
pub(super) fn instance<'py>(
    class: &Bound<'py, PyAny>,
    items: Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    items.get_type().call_method1(intern!(class.py(), "__new__"), (class, &items))
}

/// Makes classes that were pickled by value known to the pickles that name them.
pub(super) fn define(py: Python<'_>, definitions: &[Arc<[u8]>]) -> PyResult<()> {
    static DEFINE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    definitions.iter().try_for_each(|class| {
        DEFINE.import(py, "firesteel._pickling", "define_class")?.call1((&**class,)).map(drop)
    })
}

pub(super) fn write_definitions(definitions: &[Arc<[u8]>], out: &mut Vec<u8>) {
    write_count(definitions.len(), out);
    definitions.iter().for_each(|class| write_counted(class, out));
}

pub(super) fn read_definitions(reader: &mut Reader<'_>) -> Result<Vec<Arc<[u8]>>> {
    (0..reader.count()?).map(|_| reader.counted().map(Into::into)).collect()
}
