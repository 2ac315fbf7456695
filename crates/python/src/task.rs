//! A running task, for the Python package, which is told when each begins and ends.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use firesteel::Result;
use firesteel::front::{self, SharedBytes};
use firesteel_engine::{BlockId, BlockWriter, RddId, TaskBinary, TaskCode, TaskEnv};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;

use crate::errors::{OrRaise, with_python};
use crate::waiting::blocking;

pub(crate) fn load(binary: TaskBinary) -> Result<Arc<dyn TaskCode>> {
    Ok(Arc::new(Announced(front::load(binary)?)))
}

struct Announced(Arc<dyn TaskCode>);

impl TaskCode for Announced {
    fn run(self: Arc<Self>, task: &TaskEnv, output: &mut BlockWriter) -> Result<()> {
        static BEGIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static END: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

        let begin = |py: Python<'_>| {
            BEGIN.import(py, "firesteel._task", "begin")?.call1((Task(task.clone()),)).map(drop)
        };
        let outcome = with_python(begin).and_then(|()| self.0.clone().run(task, output));
        let end = |py: Python<'_>| END.import(py, "firesteel._task", "end")?.call0().map(drop);
        outcome.and(with_python(|py| end(py).inspect(|()| crate::chain::forget_blame())))
    }
}

#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Task(TaskEnv);

#[pymethods]
impl Task {
    /// Its stage, partition, attempt number and id.
    fn identity(&self) -> (u64, u32, u32, u64) {
        let task = self.0.task();
        (task.stage.0, task.partition, task.attempt, task.id.0)
    }

    fn update_scope(&self) -> u32 {
        self.0.update_scope()
    }

    /// Has `pickle` called for an accumulator's update, once the present scope has succeeded.
    fn collect_later(&self, accumulator: u64, pickle: Py<PyAny>) {
        self.0.collect_later(move || {
            let update: PyBackedBytes = with_python(|py| Ok(pickle.call0(py)?.extract(py)?))?;
            Ok(vec![(accumulator, Bytes::copy_from_slice(&update))])
        });
    }

    fn application(&self) -> u64 {
        self.0.application()
    }

    fn properties(&self) -> &BTreeMap<String, String> {
        self.0.properties()
    }

    fn environment(&self) -> &[u8] {
        self.0.environment()
    }

    fn broadcast<'py>(&self, py: Python<'py>, id: u64) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &SharedBytes::fetch(&self.0, RddId(id)).or_raise()?))
    }

    fn broadcast_file(&self, id: u64) -> PyResult<std::path::PathBuf> {
        self.0
            .block_as_file(BlockId::broadcast(RddId(id)))
            .map(|path| path.to_path_buf())
            .or_raise()
    }

    fn peer_hosts(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        blocking(py, || self.0.peer_hosts())
    }

    fn all_gather(&self, py: Python<'_>, message: &str) -> PyResult<Vec<String>> {
        let messages =
            blocking(py, || self.0.all_gather(Bytes::copy_from_slice(message.as_bytes())))?;
        Ok(messages.iter().map(|message| String::from_utf8_lossy(message).into_owned()).collect())
    }
}
