//! The flags of `spark-submit`, each of which stands for a setting.

use std::path::PathBuf;

use firesteel_engine::{Conf, Error, ErrorKind, IoContext, Result};

#[derive(clap::Args)]
pub(crate) struct Settings {
    /// local, local[N], local[*], local[N,ATTEMPTS], local-cluster[EXECUTORS,CORES,MB], slurm,
    /// k8s://URL, ray://ADDRESS or listen://HOST:PORT
    #[arg(long, value_name = "URL")]
    master: Option<String>,
    /// The application's name
    #[arg(long)]
    name: Option<String>,
    /// Any setting; may be repeated
    #[arg(short, long, value_name = "NAME=VALUE")]
    conf: Vec<String>,
    /// A file of settings, one NAME=VALUE or NAME VALUE to a line
    #[arg(long, value_name = "FILE")]
    properties_file: Option<PathBuf>,
    /// The memory budget under a local master, such as 4g
    #[arg(long, value_name = "SIZE")]
    driver_memory: Option<String>,
    /// The memory budget of each executor
    #[arg(long, value_name = "SIZE")]
    executor_memory: Option<String>,
    /// The slots of each executor on a cluster
    #[arg(long, value_name = "COUNT")]
    executor_cores: Option<String>,
    /// How many executors a cluster is asked for
    #[arg(long, value_name = "COUNT")]
    num_executors: Option<String>,
    /// The Slurm partition to ask for
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// Modules and zip files that Python tasks can import
    #[arg(long, value_name = "A,B")]
    py_files: Option<String>,
    /// Files that Python tasks find with SparkFiles.get
    #[arg(long, value_name = "A,B")]
    files: Option<String>,
    /// Archives that are unpacked for Python tasks
    #[arg(long, value_name = "A,B")]
    archives: Option<String>,
    /// Only client: the driver runs here
    #[arg(long, value_parser = ["client"])]
    deploy_mode: Option<String>,
    /// Accepted and ignored, as are the other flags for a JVM
    #[arg(
        long,
        allow_hyphen_values = true,
        aliases = [
            "packages", "exclude-packages", "repositories", "driver-class-path", "driver-cores",
            "driver-java-options", "driver-library-path", 
            "total-executor-cores",
        ],
    )]
    jars: Vec<String>,
    /// Accepted and ignored
    #[arg(short, long, hide = true)]
    verbose: bool,
}

impl Settings {
    /// A flag overrides `--conf`, which overrides the properties file.
    pub(crate) fn into_conf(self) -> Result<Conf> {
        let mut conf = Conf::default();
        if let Some(path) = &self.properties_file {
            let text =
                std::fs::read_to_string(path).cannot(|| format!("read {}", path.display()))?;
            let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
            for line in lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '!'])) {
                let (name, value) = line.split_once(['=', ':', ' ', '\t']).unwrap_or((line, ""));
                let value = value.trim_start();
                conf.set(name, value.strip_prefix(['=', ':']).unwrap_or(value).trim_start());
            }
        }
        for setting in &self.conf {
            let (name, value) = setting.split_once('=').ok_or_else(|| {
                Error::new(ErrorKind::InvalidArgument, format!("--conf {setting} has no value"))
                    .hint("write --conf NAME=VALUE")
            })?;
            conf.set(name, value);
        }
        let flags = [
            ("spark.master", self.master),
            ("spark.app.name", self.name),
            ("spark.driver.memory", self.driver_memory),
            ("spark.executor.memory", self.executor_memory),
            ("spark.executor.cores", self.executor_cores),
            ("spark.executor.instances", self.num_executors),
            ("firesteel.slurm.partition", self.queue),
            ("spark.submit.pyFiles", self.py_files),
            ("spark.files", self.files),
            ("spark.archives", self.archives),
        ];
        for (name, value) in flags {
            value.into_iter().for_each(|value| conf.set(name, value));
        }
        Ok(conf)
    }
}
