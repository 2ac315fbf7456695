//! A dataset of Python records, for the Python package.

use std::path::PathBuf;
use std::time::Duration;

use firesteel::front::{self, Batch, Dataset, Pairs, PipeCommand, Traits, partition_count};
use firesteel::{Estimate, StorageLevel};
use firesteel_engine::Label;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::chain::Steps;
use crate::column::{Column, Hold, IntoColumn};
use crate::errors::{OrRaise, with_python};
use crate::heap::without_gc;
use crate::lines::{compression, feed, write_lines};
use crate::local_batches::LocalBatches;
use crate::site::Site;
use crate::waiting::blocking;

#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Rdd(pub(crate) Dataset<Column>);

impl Rdd {
    /// The package makes datasets only when it needs them, so their errors are due at once.
    pub(crate) fn checked(data: Dataset<Column>) -> PyResult<Self> {
        data.partitions().map(|_| Self(data)).or_raise()
    }

    pub(crate) fn of<B: IntoColumn>(data: &Dataset<B>, label: &Label) -> PyResult<Self> {
        Self::checked(data.map_batches(label, Traits::SAME_KEYS, B::into_column))
    }

    fn visit_batches(
        &self,
        py: Python<'_>,
        label: &Label,
        partitions: Option<Vec<u32>>,
        mut visit: impl FnMut(Column) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut batches = blocking(py, || self.0.collect_batches(label, partitions))?;
        without_gc(py, || batches.try_for_each(|batch| visit(batch.or_raise()?)))
    }
}

#[pymethods]
impl Rdd {
    fn partitions(&self) -> PyResult<u32> {
        self.0.partitions().or_raise()
    }

    fn is_partitioned(&self) -> bool {
        self.0.partitioning().is_some()
    }

    fn debug_string(&self) -> PyResult<String> {
        self.0.debug_string().or_raise()
    }

    fn chain(&self, label: Site, steps: &Steps) -> PyResult<Self> {
        Self::checked(steps.apply(&self.0, &label, Hold::Copy))
    }

    fn coalesce(&self, label: Site, count: i64) -> PyResult<Self> {
        Self::checked(self.0.coalesce(&label, partition_count(count).or_raise()?))
    }

    fn repartition(&self, label: Site, count: i64) -> PyResult<Self> {
        Self::checked(self.0.repartition(&label, partition_count(count).or_raise()?))
    }

    fn funnel(&self, label: Site, count: u32) -> PyResult<Self> {
        Self::checked(self.0.funnel(&label, count))
    }

    fn zip(&self, label: Site, other: &Self) -> PyResult<Self> {
        Self::of(&self.0.zip(&label, &other.0), &label)
    }

    fn cartesian(&self, label: Site, other: &Self) -> PyResult<Self> {
        // As in PySpark, an object is made once for all the pairs that it is in.
        let [left, right] = [self, other].map(|side| {
            side.0.map_batches(&label, Traits::SAME_KEYS, |mut rows: Column| {
                rows.unpack().map(|()| rows)
            })
        });
        Self::of(&left.cartesian(&label, &right), &label)
    }

    fn zip_with_index(&self, label: Site) -> PyResult<Self> {
        Self::of(&self.0.zip_with_index(&label), &label)
    }

    fn pipe(
        &self,
        label: Site,
        words: Vec<String>,
        environment: Vec<(String, String)>,
        check_status: bool,
    ) -> PyResult<Self> {
        let command = PipeCommand { words, environment: Some(environment), check_status };
        Self::of(&self.0.pipe(&label, command, feed), &label)
    }

    fn persist(&self, memory: bool, disk: bool) -> PyResult<()> {
        let level = match (memory, disk) {
            (true, false) => StorageLevel::MemoryOnly,
            (true, true) => StorageLevel::MemoryAndDisk,
            (false, _) => StorageLevel::DiskOnly,
        };
        self.0.persist(level).or_raise()
    }

    fn unpersist(&self) {
        self.0.unpersist();
    }

    fn drop_shuffles(&self) -> PyResult<()> {
        self.0.drop_shuffles().or_raise()
    }

    fn checkpoint(&self, label: Site, is_local: bool) -> PyResult<()> {
        if is_local { self.0.local_checkpoint(&label) } else { self.0.checkpoint(&label) }
            .or_raise()
    }

    /// Whether the checkpoint is complete, and its folder.
    fn checkpoint_state(&self) -> (bool, Option<String>) {
        self.0.checkpoint_state().map_or((false, None), |state| {
            (state.is_complete, state.folder.as_deref().map(front::url_of))
        })
    }

    fn collect<'py>(
        &self,
        py: Python<'py>,
        label: Site,
        partitions: Option<Vec<u32>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let all = PyList::empty(py);
        self.visit_batches(py, &label, partitions, |batch| {
            (0..batch.len()).try_for_each(|row| all.append(batch.get(py, row)?))
        })?;
        Ok(all)
    }

    /// Collects pairs into a dict.
    fn collect_into(&self, label: Site, target: Bound<'_, PyDict>) -> PyResult<()> {
        let py = target.py();
        self.visit_batches(py, &label, None, |batch| {
            let Pairs { keys, values } = batch.into_pairs(py)?;
            (0..keys.len())
                .try_for_each(|row| target.set_item(keys.get(py, row)?, values.get(py, row)?))
        })
    }

    fn take<'py>(
        &self,
        py: Python<'py>,
        label: Site,
        count: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let rows = blocking(py, || self.0.take(&label, count))?;
        without_gc(py, || rows.to_list(py))
    }

    fn local_batches(&self, label: Site, prefetches: bool) -> LocalBatches {
        LocalBatches::new(self.0.local_batches(label.0, prefetches))
    }

    fn count(&self, py: Python<'_>, label: Site) -> PyResult<u64> {
        blocking(py, || self.0.count(&label))
    }

    fn drain(&self, py: Python<'_>, label: Site) -> PyResult<()> {
        blocking(py, || self.0.drain(&label))
    }

    fn count_distinct_roughly(&self, py: Python<'_>, label: Site, deviation: f64) -> PyResult<u64> {
        blocking(py, || self.0.count_distinct_roughly(&label, deviation))
    }

    /// Estimates of the count, the sum and the mean, from a count and a sum for each partition.
    fn estimates(
        &self,
        py: Python<'_>,
        label: Site,
        seconds: f64,
        confidence: f64,
    ) -> PyResult<[(f64, f64, f64); 3]> {
        let totals = self.0.map_batches(&label, Traits::NEW_KEYS, |rows: Column| {
            with_python(|py| rows.to_list(py)?.extract::<Vec<(f64, f64)>>())
        });
        let timeout = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        let partial = blocking(py, || totals.partial(&label, timeout, confidence))?;
        Ok([partial.count(), partial.sum(), partial.mean()]
            .map(|Estimate { mean, low, high, .. }| (mean, low, high)))
    }

    fn partition_of(
        &self,
        py: Python<'_>,
        label: Site,
        key: Bound<'_, PyAny>,
    ) -> PyResult<Option<Vec<u32>>> {
        let key = Column::copy_of(std::iter::once(key))?;
        blocking(py, || self.0.partition_of(&label, key))
    }

    fn save_text(
        &self,
        py: Python<'_>,
        label: Site,
        path: PathBuf,
        codec: Option<&str>,
    ) -> PyResult<()> {
        let compression = codec.map(compression).transpose()?;
        blocking(py, || self.0.save(&label, &path, compression, write_lines))
    }

    fn save_pickles(&self, py: Python<'_>, label: Site, path: PathBuf) -> PyResult<()> {
        blocking(py, || self.0.save_objects(&label, &path))
    }
}

#[pyfunction]
pub(crate) fn tree_levels(partitions: u32, depth: u32) -> Vec<u32> {
    front::tree_levels(partitions, depth)
}
