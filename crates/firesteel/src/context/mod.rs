//! The entry point of the Rust front.

mod sources;

use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use firesteel_engine::{Conf, Event, Program, Result};
use firesteel_monitor::StatusTracker;

pub use self::sources::TextOptions;
use crate::batch::Record;
use crate::entry::executor_command;
use crate::plan::{Application, label, load};
use crate::ship::{Closure, build, must_travel};
use crate::{Items, Rdd, TaskContext};

/// A running application: a driver and its executors.
///
/// Clones share the application, and any thread may submit jobs. It stops at
/// [`stop`](Self::stop), or when the last context and the last RDD are dropped.
///
/// ```
/// let sc = firesteel::Context::new("local[3]")?;
/// assert_eq!(sc.parallelize([1, 2, 3, 4, 5], 3).map(|x| x + 1).collect()?, [2, 3, 4, 5, 6]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Application);

/// Settings for a new [`Context`]. They override those given to `firesteel submit`.
///
/// ```
/// let sc = firesteel::Context::builder()
///     .master("local[2]")
///     .app_name("nightly report")
///     .set("spark.executor.memory", "2g")
///     .build()?;
/// assert_eq!(sc.app_name(), "nightly report");
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder(Conf);

impl ContextBuilder {
    /// Where executors run: `local`, `local[N]`, `local[*]`, `local[N,ATTEMPTS]`,
    /// `local-cluster[EXECUTORS,CORES,MB]`, `slurm`, `k8s://URL` or `listen://HOST:PORT`.
    pub fn master(self, url: impl Into<String>) -> Self {
        self.set("spark.master", url)
    }

    /// The application's name.
    pub fn app_name(self, name: impl Into<String>) -> Self {
        self.set("spark.app.name", name)
    }

    /// Any setting, by name.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.set(name, value);
        self
    }

    /// Checks the settings and starts the executors.
    pub fn build(self) -> Result<Context> {
        let mut conf = Conf::from_env()?;
        self.0.iter().for_each(|(name, value)| conf.set(name, value));
        let (executor, check_signals) = (executor_command(), || Ok(()));
        let program = Program {
            build,
            load,
            portable: executor.clone(),
            executor,
            fork_server: None,
            check_signals,
        };
        Application::start(conf, &program, None).map(Context)
    }
}

impl Context {
    /// Starts an application on this [master](ContextBuilder::master).
    pub fn new(master: &str) -> Result<Self> {
        Self::builder().master(master).build()
    }

    /// Starts an application as `firesteel submit` was told to, and otherwise on `local[*]`.
    ///
    /// ```
    /// assert!(firesteel::Context::from_env()?.default_parallelism() >= 1);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn from_env() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts to describe an application.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The application's name; `firesteel` if it was given none.
    pub fn app_name(&self) -> &str {
        self.conf().app_name()
    }

    /// The settings that it was started with.
    pub fn conf(&self) -> &Conf {
        self.0.conf()
    }

    /// `spark.default.parallelism`, or else the number of slots of all executors.
    pub fn default_parallelism(&self) -> usize {
        self.0.default_parallelism() as usize
    }

    /// Cancels all jobs, ends all executors and removes their files. Later actions fail.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.stop();
    /// assert_eq!(sc.range(0..9, 1).count().unwrap_err().kind(), firesteel::ErrorKind::Stopped);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn stop(&self) {
        self.0.stop();
    }

    /// Runs a function on each of the listed partitions, and returns its results in that order.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let sums = sc.run_job(&sc.range(0..6, 3), [2, 0], |_task, items| items.sum::<i64>())?;
    /// assert_eq!(sums, [9, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn run_job<T: 'static, U: Record, F>(
        &self,
        rdd: &Rdd<T>,
        partitions: impl IntoIterator<Item = usize>,
        function: F,
    ) -> Result<Vec<U>>
    where
        F: FnOnce(TaskContext, Items<T>) -> U + Closure,
    {
        must_travel!(F);
        let partitions = partitions.into_iter().map(|index| index.try_into().unwrap_or(u32::MAX));
        rdd.data.summarize(&label("run_job"), Some(partitions.collect()), move |input, split| {
            Ok(function(TaskContext(split.task().clone()), Items::new(input)))
        })
    }

    /// Has [checkpoints](Rdd::checkpoint) written to a new folder within `path`.
    pub fn set_checkpoint_dir(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.set_checkpoint_dir(path.as_ref())
    }

    /// The folder that checkpoints are written to, if one has been set.
    pub fn checkpoint_dir(&self) -> Option<PathBuf> {
        self.0.checkpoint_dir()
    }

    /// Sets or removes a property that this thread's jobs pass to their tasks.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.set_local_property("tenant", Some("acme"));
    /// let seen = sc.run_job(&sc.range(0..1, 1), [0], |task, _| task.local_property("tenant"))?;
    /// assert_eq!(seen, [sc.local_property("tenant")]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn set_local_property(&self, name: &str, value: Option<&str>) {
        self.0.set_local_property(name, value);
    }

    /// A property of this thread.
    pub fn local_property(&self, name: &str) -> Option<String> {
        self.0.local_properties().remove(name)
    }

    /// Puts this thread's later jobs in a group, or in none.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.set_job_group(Some("reports"));
    /// sc.range(0..9, 1).count()?;
    /// assert_eq!(sc.status_tracker().jobs()[0].group.as_deref(), Some("reports"));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn set_job_group(&self, group: Option<&str>) {
        self.0.set_job_group(group);
    }

    /// Gives this thread's later jobs a tag, which must not be empty or hold a comma.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// sc.add_job_tag("hourly")?;
    /// assert_eq!(sc.job_tags(), ["hourly"]);
    /// sc.remove_job_tag("hourly")?;
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn add_job_tag(&self, tag: &str) -> Result<()> {
        self.0.edit_job_tags(|tags| _ = tags.insert(tag.to_owned()))
    }

    /// Takes a tag from this thread's later jobs.
    pub fn remove_job_tag(&self, tag: &str) -> Result<()> {
        self.0.edit_job_tags(|tags| _ = tags.remove(tag))
    }

    /// The tags of this thread's jobs.
    pub fn job_tags(&self) -> Vec<String> {
        self.0.job_tags().into_iter().collect()
    }

    /// Cancels the running jobs of a group. Their actions return at once, and their tasks stop at
    /// their next batch.
    pub fn cancel_job_group(&self, group: &str) {
        self.0.cancel_job_group(group);
    }

    /// Cancels the running jobs that have a tag.
    pub fn cancel_jobs_with_tag(&self, tag: &str) {
        self.0.cancel_jobs_with_tag(tag);
    }

    /// Cancels all running jobs.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let endless = sc.range(0..i64::MAX, 2);
    /// let counting = std::thread::spawn(move || endless.count());
    /// while !counting.is_finished() {
    ///     sc.cancel_all_jobs();
    /// }
    /// assert_eq!(counting.join().unwrap().unwrap_err().kind(), firesteel::ErrorKind::Cancelled);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn cancel_all_jobs(&self) {
        self.0.cancel_all_jobs();
    }

    /// The state of jobs, stages and executors.
    pub fn status_tracker(&self) -> StatusTracker {
        self.0.monitor().status()
    }

    /// Where the web UI is, with its token. There is one if the feature `ui` is on.
    ///
    /// ```
    /// let sc = firesteel::Context::builder().set("spark.ui.enabled", "false").build()?;
    /// assert_eq!(sc.ui_url(), None);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn ui_url(&self) -> Option<&str> {
        self.0.monitor().ui_url()
    }

    /// The file that events are written to, if `spark.eventLog.enabled` is true.
    ///
    /// ```
    /// # let dir = tempfile::tempdir().unwrap();
    /// let sc = firesteel::Context::builder()
    ///     .set("spark.eventLog.enabled", "true")
    ///     .set("spark.eventLog.dir", dir.path().to_string_lossy())
    ///     .build()?;
    /// assert!(sc.event_log().is_some_and(|file| file.starts_with(dir.path())));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn event_log(&self) -> Option<&Path> {
        self.0.monitor().event_log()
    }

    /// Every event from now on, with each task's metrics. They pile up until they are received.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// use firesteel::status::Event;
    ///
    /// let events = sc.events();
    /// sc.range(0..9, 3).count()?;
    /// assert_eq!(events.try_iter().filter(|e| matches!(e, Event::TaskEnded { .. })).count(), 3);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn events(&self) -> Receiver<Event> {
        self.0.driver().subscribe()
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let master = self.0.driver().master();
        formatter.debug_tuple("Context").field(&self.app_name()).field(master).finish()
    }
}
