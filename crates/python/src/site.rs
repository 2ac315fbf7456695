//! Where the user's program has called an operator.

use firesteel_engine::Label;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// An operator's name with the file and line of the user's call.
pub(crate) struct Site(pub(crate) Label);

impl std::ops::Deref for Site {
    type Target = Label;

    fn deref(&self) -> &Label {
        &self.0
    }
}

impl FromPyObject<'_, '_> for Site {
    type Error = PyErr;

    fn extract(site: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (operator, file, line): (String, Bound<'_, PyString>, u32) = site.extract()?;
        Ok(Self(Label {
            operator: operator.into(),
            file: file.to_string_lossy().into_owned().into(),
            line,
        }))
    }
}
