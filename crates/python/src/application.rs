//! A running application, for the Python package.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use bytes::Bytes;
use firesteel::front::{self, Dataset, Decoding, Traits, partition_count};
use firesteel::{Conf, Text};
use firesteel_engine::{CommandLine, JobStatus, Master, Program};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::column::{Column, Packed};
use crate::errors::OrRaise;
use crate::processes::build;
use crate::ray::Ray;
use crate::rdd::Rdd;
use crate::shared::{Accumulator, Broadcast};
use crate::site::Site;
use crate::task::load;
use crate::waiting::{blocking, check_signals};

#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Application(pub(crate) front::Application);

/// The settings that were given to `firesteel submit`.
#[pyfunction]
pub(crate) fn submitted_conf() -> PyResult<BTreeMap<String, String>> {
    Ok(Conf::from_env()
        .or_raise()?
        .iter()
        .map(|(name, value)| (name.into(), value.into()))
        .collect())
}

#[pyfunction]
pub(crate) fn set_log_level(name: &str) -> PyResult<()> {
    firesteel_engine::set_log_level(name).or_raise()
}

impl Application {
    fn decoding(&self, encoding: Option<&str>) -> PyResult<Decoding> {
        Decoding::new(self.0.conf(), encoding).or_raise()
    }
}

fn count(partitions: i64) -> PyResult<u32> {
    partition_count(partitions).or_raise()
}

/// The id, group, status and stage ids of a job.
type JobRow = (u64, Option<String>, &'static str, Vec<u64>);
/// The id, name and activity of a stage, its tasks (all, active, completed and failed),
/// and its latest attempt.
type StageRow = (u64, String, bool, [u32; 5]);

#[pymethods]
impl Application {
    fn broadcast(&self, buffers: Vec<Bound<'_, PyAny>>) -> PyResult<Broadcast> {
        Broadcast::new(&self.0, buffers)
    }

    fn accumulator(&self, merge: Py<PyAny>) -> Accumulator {
        Accumulator::new(&self.0, merge)
    }

    /// `python` with `arguments` starts a process of the package, whose role is added at the end.
    #[new]
    fn new(
        py: Python<'_>,
        settings: BTreeMap<String, String>,
        python: OsString,
        arguments: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
    ) -> PyResult<Self> {
        let command = |role: &str| CommandLine {
            program: python.clone(),
            name: None,
            arguments: arguments.iter().cloned().chain([role.into()]).collect(),
            environment: environment.clone(),
        };
        let (executor, fork_server) = (command("executor"), Some(command("workers")));
        let arguments = ["-c", "from firesteel._process import main; main()", "executor"]
            .map(Into::into)
            .into();
        let portable = CommandLine { arguments, ..CommandLine::default() };
        let program = Program { build, load, executor, portable, fork_server, check_signals };
        let mut conf = Conf::default();
        settings.into_iter().for_each(|(name, value)| conf.set(name, value));
        let on_ray = conf.get("spark.master").and_then(|url| url.trim().strip_prefix("ray://"));
        let ray = on_ray.map(|address| Ray::connect(py, address, &conf)).transpose()?;
        blocking(py, || {
            front::Application::start(conf, &program, ray.map(|ray| Box::new(ray) as _))
        })
        .map(Self)
    }

    fn is_on_cluster(&self) -> bool {
        matches!(self.0.driver().master(), Master::Cluster(_))
    }

    fn hadoop_setting(&self, name: &str) -> Option<String> {
        self.0.hadoop_settings.lock().get(name).cloned()
    }

    fn set_hadoop_setting(&self, name: String, value: Option<String>) {
        let mut settings = self.0.hadoop_settings.lock();
        match value {
            Some(value) => settings.insert(name, value),
            None => settings.remove(&name),
        };
    }

    fn stop(&self, py: Python<'_>) {
        py.detach(|| self.0.stop());
    }

    fn ui_url(&self) -> Option<&str> {
        self.0.monitor().ui_url()
    }

    /// The title, the finished tasks, all tasks and the pace of each bar that should show now.
    fn progress(&self) -> Vec<(String, u64, u64, String)> {
        let bars = self.0.monitor().progress().into_iter();
        bars.map(|bar| (bar.title, bar.done, bar.tasks, bar.pace)).collect()
    }

    fn check_running(&self) -> PyResult<()> {
        self.0.driver().check_running().or_raise()
    }

    fn number(&self) -> u64 {
        self.0.number()
    }

    fn default_parallelism(&self) -> u32 {
        self.0.default_parallelism()
    }

    fn set_environment(&self, pickled: &[u8]) {
        self.0.set_environment(Bytes::copy_from_slice(pickled));
    }

    #[staticmethod]
    fn partition_count(partitions: i64) -> PyResult<u32> {
        count(partitions)
    }

    /// One partition for the items between each two `edges`.
    fn parallelize(
        &self,
        label: Site,
        items: Bound<'_, PyList>,
        edges: Vec<usize>,
    ) -> PyResult<Rdd> {
        let copy = |edges: &[usize]| Column::copy_of(items.get_slice(edges[0], edges[1]).iter());
        let slices = edges.windows(2).map(copy).collect::<PyResult<Vec<_>>>()?;
        Rdd::checked(Dataset::parallelize(&self.0, &label, slices))
    }

    fn range(&self, label: Site, numbers: (i64, i64, u64), partitions: i64) -> PyResult<Rdd> {
        Rdd::of(&Dataset::range(&self.0, &label, numbers, count(partitions)?), &label)
    }

    fn empty(&self, label: Site) -> PyResult<Rdd> {
        Rdd::checked(Dataset::empty(&self.0, &label))
    }

    fn union(&self, label: Site, inputs: Vec<Bound<'_, Rdd>>) -> PyResult<Rdd> {
        let inputs: Vec<_> = inputs.iter().map(|input| input.get().0.clone()).collect();
        Rdd::checked(Dataset::union(&self.0, &label, &inputs))
    }

    fn text_files(
        &self,
        label: Site,
        paths: PathBuf,
        partitions: i64,
        encoding: Option<&str>,
    ) -> PyResult<Rdd> {
        Rdd::of(
            &Dataset::text_files(
                &self.0,
                &label,
                &paths,
                count(partitions)?,
                self.decoding(encoding)?,
            ),
            &label,
        )
    }

    fn byte_lines(&self, label: Site, paths: PathBuf, partitions: i64) -> PyResult<Rdd> {
        let lines =
            Dataset::text_files(&self.0, &label, &paths, count(partitions)?, Decoding::raw_bytes());
        Rdd::checked(lines.map_batches(&label, Traits::NEW_KEYS, |lines| Ok(as_raw_bytes(&lines))))
    }

    fn whole_text_files(
        &self,
        label: Site,
        paths: PathBuf,
        partitions: i64,
        encoding: Option<&str>,
        as_bytes: bool,
    ) -> PyResult<Rdd> {
        let decoding = if as_bytes { Decoding::raw_bytes() } else { self.decoding(encoding)? };
        let files =
            Dataset::whole_text_files(&self.0, &label, &paths, count(partitions)?, decoding);
        if !as_bytes {
            return Rdd::of(&files, &label);
        }
        Rdd::checked(files.map_batches(&label, Traits::NEW_KEYS, |files| {
            Ok(Column::Tuples(vec![Column::Strs(files.keys), as_raw_bytes(&files.values)]))
        }))
    }

    fn binary_files(&self, label: Site, paths: PathBuf, partitions: i64) -> PyResult<Rdd> {
        Rdd::of(&Dataset::binary_files(&self.0, &label, &paths, count(partitions)?), &label)
    }

    fn binary_records(&self, label: Site, paths: PathBuf, length: i64) -> PyResult<Rdd> {
        Rdd::of(&Dataset::binary_records(&self.0, &label, &paths, length), &label)
    }

    fn pickle_files(&self, label: Site, paths: PathBuf) -> PyResult<Rdd> {
        Rdd::checked(Dataset::object_files(&self.0, &label, &paths))
    }

    fn set_checkpoint_dir(&self, path: PathBuf) -> PyResult<()> {
        self.0.set_checkpoint_dir(&path).or_raise()
    }

    fn checkpoint_dir(&self) -> Option<String> {
        self.0.checkpoint_dir().as_deref().map(front::url_of)
    }

    fn local_properties(&self) -> BTreeMap<String, String> {
        self.0.local_properties()
    }

    fn set_local_property(&self, name: &str, value: Option<&str>) {
        self.0.set_local_property(name, value);
    }

    fn job_tags(&self) -> BTreeSet<String> {
        self.0.job_tags()
    }

    fn set_job_tags(&self, tags: BTreeSet<String>) -> PyResult<()> {
        self.0.edit_job_tags(|old| *old = tags).or_raise()
    }

    fn cancel_job_group(&self, group: &str) {
        self.0.cancel_job_group(group);
    }

    fn cancel_jobs_with_tag(&self, tag: &str) {
        self.0.cancel_jobs_with_tag(tag);
    }

    fn cancel_all_jobs(&self) {
        self.0.cancel_all_jobs();
    }

    fn jobs(&self) -> Vec<JobRow> {
        let jobs = self.0.monitor().status().jobs().into_iter();
        jobs.map(|job| {
            let status = match job.status {
                JobStatus::Running => "RUNNING",
                JobStatus::Succeeded => "SUCCEEDED",
                JobStatus::Failed | JobStatus::Cancelled => "FAILED",
            };
            (job.id.0, job.group, status, job.stages.iter().map(|stage| stage.0).collect())
        })
        .collect()
    }

    fn stages(&self) -> Vec<StageRow> {
        let stages = self.0.monitor().status().stages().into_iter();
        stages
            .map(|s| {
                (
                    s.id.0,
                    s.name,
                    s.is_active,
                    [s.tasks, s.active_tasks, s.completed_tasks, s.failed_tasks, s.attempt],
                )
            })
            .collect()
    }

    /// The host, slots and running tasks of each executor.
    fn executors(&self) -> Vec<(String, u32, u32)> {
        let executors = self.0.monitor().status().executors().into_iter();
        executors.map(|executor| (executor.host, executor.slots, executor.active_tasks)).collect()
    }
}

/// Undoes [`Decoding::raw_bytes`].
fn as_raw_bytes(texts: &[Text]) -> Column {
    Column::Packed(Packed::of_bytes(
        texts.iter().map(|text| Vec::from_iter(text.chars().map(|c| c as u8))),
    ))
}
