//! What all datasets of one context share, in either front.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use firesteel_engine::{
    Conf, Driver, Error, ErrorKind, JobProperties, Launcher, Node, Program, Result, ResultUse,
    TaskEnv, text_variables,
};
use firesteel_monitor::Monitor;
use parking_lot::Mutex;

/// Work to do after the next job that computes a node.
pub(crate) type FollowUp = (Node, Box<dyn FnMut(&Application) -> Result<()> + Send>);

/// A cheap handle to a running application. It stops when the last handle is dropped.
#[derive(Clone)]
pub struct Application(Arc<Shared>);

pub struct Shared {
    number: u64,
    conf: Conf,
    driver: Arc<Driver>,
    monitor: Monitor,
    environment: Mutex<Bytes>,
    /// The `spark.hadoop.*` settings without that prefix. Programs may change them as they run.
    pub hadoop_settings: Mutex<BTreeMap<String, String>>,
    /// Empty until a path in an object store is used, so that no secret travels without need.
    storage_options: Mutex<BTreeMap<String, String>>,
    pub(crate) checkpoint_dir: Mutex<Option<PathBuf>>,
    pub(crate) follow_ups: Mutex<Vec<FollowUp>>,
}

impl Deref for Application {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Shared {
    /// Cancels all jobs, ends all executors, and closes the UI and the event log.
    pub fn stop(&self) {
        self.driver.stop();
        self.monitor.stop();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Application {
    /// Starts the executors that `conf` names. A front may bring its own launcher for that master.
    pub fn start(
        conf: Conf,
        program: &Program,
        launcher: Option<Box<dyn Launcher>>,
    ) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let connect = |url: &str| {
            launcher.map_or_else(|| firesteel_cluster::launcher(url, &conf, program), Ok)
        };
        let hadoop = conf.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix("spark.hadoop.")?.into(), value.into()))
        });
        let monitor = Monitor::start(&conf)?;
        let driver = Driver::start(&conf, program, monitor.observer(), connect)?;
        monitor.attach(&driver);
        Ok(Self(Arc::new(Shared {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            driver,
            monitor,
            hadoop_settings: Mutex::new(hadoop.collect()),
            storage_options: Mutex::default(),
            conf,
            environment: Mutex::default(),
            checkpoint_dir: Mutex::default(),
            follow_ups: Mutex::default(),
        })))
    }

    /// The settings that it was started with.
    pub fn conf(&self) -> &Conf {
        &self.conf
    }

    /// The engine's driver.
    pub fn driver(&self) -> &Arc<Driver> {
        &self.driver
    }

    /// What watches the event stream.
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// `spark.default.parallelism`, or else the number of slots.
    pub fn default_parallelism(&self) -> u32 {
        self.driver.configured_parallelism().unwrap_or(self.driver.slots())
    }

    /// Tells this application from the others of this process.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The running task, if it belongs to the application with this number. Ids of another
    /// application would name something else here.
    pub(crate) fn own_task(number: u64, what: &str) -> Result<TaskEnv> {
        TaskEnv::current().filter(|task| task.application() == number).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidArgument,
                format!("{what} of another context cannot be used"),
            )
        })
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.number == other.number
    }

    /// Sets what every task of later jobs finds as its environment.
    pub fn set_environment(&self, environment: Bytes) {
        *self.environment.lock() = environment;
    }

    /// The driver's settings and variables for object stores, which later jobs' tasks get too. Those
    /// that lead to a file or a container's own service mean nothing on another host.
    pub(crate) fn refresh_storage_options(&self) -> BTreeMap<String, String> {
        let travels = |(name, _): &(String, String)| {
            ["AWS_", "GOOGLE_", "AZURE_"].iter().any(|start| name.starts_with(start))
                && !["FILE", "PATH", "CREDENTIALS", "ROLE"].iter().any(|word| name.contains(word))
        };
        let variables = text_variables().filter(travels);
        let options: BTreeMap<_, _> =
            variables.chain(self.hadoop_settings.lock().clone()).collect();
        self.storage_options.lock().clone_from(&options);
        options
    }

    pub(crate) fn job_properties(&self, results: ResultUse) -> JobProperties {
        JobProperties {
            application: self.number,
            results,
            storage: self.storage_options.lock().clone(),
            local: self.local_properties(),
            environment: self.environment.lock().clone(),
        }
    }
}
