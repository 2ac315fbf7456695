//! Groups as Python values: lists, or for one that is on disk an object that streams from there.

use firesteel::Result;
use firesteel::front::{Batch, Groups, Run, RunReader};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::{Column, Ends, IntoColumn};
use crate::errors::{OrRaise, with_python};

impl IntoColumn for Groups<Column> {
    fn into_column(self) -> Result<Column> {
        let lists = Column::Lists(Ends::from_lengths(self.lengths), Box::new(self.values));
        if self.on_disk.is_empty() {
            return Ok(lists);
        }
        with_python(|py| {
            let mut objects = lists.into_objects(py)?;
            for (row, run) in self.on_disk {
                objects[row] = Py::new(py, SpilledValues(run))?.into_any();
            }
            Ok(Column::Objects(objects))
        })
    }
}

/// The values of one key. They have a length, can be iterated again, and are pickled as a list.
#[pyclass(frozen, module = "firesteel._native")]
struct SpilledValues(Run<Column>);

#[pymethods]
impl SpilledValues {
    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let chain = py.import("itertools")?.getattr("chain")?;
        chain.call_method1("from_iterable", (SpilledBatches(Mutex::new(self.0.read())),))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
        Ok((py.get_type::<PyList>(), (), py.None(), self.__iter__(py)?))
    }
}

#[pyclass(frozen, module = "firesteel._native")]
struct SpilledBatches(Mutex<RunReader<Column>>);

#[pymethods]
impl SpilledBatches {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let batch = self.0.lock().next().transpose().or_raise()?;
        batch.filter(|batch| !batch.is_empty()).map(|batch| batch.to_list(py)).transpose()
    }
}
