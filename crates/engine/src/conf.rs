//! Settings, under Spark's names where Spark has one.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Master, Result};

/// The variable in which `firesteel submit` hands its settings to the program.
const SUBMITTED: &str = "FIRESTEEL_CONF";

const OWN_SETTINGS: [&str; 2] = ["firesteel.text.encoding", "firesteel.text.errors"];

/// Ignoring these would leave users believing in a protection that they do not have.
const PROTECTIONS_NOT_GIVEN: [&str; 6] = [
    "spark.acls.enable",
    "spark.authenticate.enableSaslEncryption",
    "spark.io.encryption.enabled",
    "spark.network.crypto.enabled",
    "spark.ssl.enabled",
    "spark.ssl.rpc.enabled",
];

/// An application's settings. Spark settings that only a JVM needs are accepted and ignored.
///
/// ```
/// use firesteel_engine::Conf;
///
/// let mut conf = Conf::default();
/// conf.set("spark.master", "local[2]");
/// assert_eq!(conf.get("spark.master"), Some("local[2]"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conf(BTreeMap<String, String>);

impl Conf {
    /// The settings given to `firesteel submit`; none if the program was started another way.
    pub fn from_env() -> Result<Self> {
        let Some(json) = std::env::var_os(SUBMITTED) else { return Ok(Self::default()) };
        serde_json::from_slice(json.as_encoded_bytes()).map_err(|error| {
            let message = format!("{SUBMITTED} is not a JSON object of strings: {error}");
            Error::new(ErrorKind::InvalidArgument, message).hint("unset that variable")
        })
    }

    /// The name and value of the variable from which [`from_env`](Self::from_env) reads these.
    pub fn to_env(&self) -> (&'static str, String) {
        (SUBMITTED, serde_json::Value::from_iter(self.iter()).to_string())
    }

    /// Sets or replaces a setting.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// A setting's value, if it was set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// All settings, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A setting's value as `parse` reads it. The error says that it must be `expected`.
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        parse(value.trim()).map(Some).ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, format!("{name} cannot be `{value}`"))
                .hint(format!("set it to {expected}"))
        })
    }

    fn count(&self, name: &str) -> Result<Option<u32>> {
        let parse = |text: &str| text.parse().ok().map(NonZero::get);
        self.parsed(name, "a whole number of 1 or more", parse)
    }

    /// A size such as `512m`. As in Spark, units are powers of 1,024.
    fn size(&self, name: &str, bare_unit: u64) -> Result<Option<u64>> {
        self.parsed(name, "a size such as 512m or 4g", |text| {
            let digits = text.trim_end_matches(char::is_alphabetic);
            let unit = match text[digits.len()..].to_ascii_lowercase().as_str() {
                "" => bare_unit,
                "b" => 1,
                "k" | "kb" => 1 << 10,
                "m" | "mb" => 1 << 20,
                "g" | "gb" => 1 << 30,
                "t" | "tb" => 1 << 40,
                _ => return None,
            };
            digits.parse::<u64>().ok()?.checked_mul(unit)
        })
    }

    fn check_names(&self) -> Result<()> {
        for (name, value) in self.iter() {
            let invalid = |message| Error::new(ErrorKind::InvalidArgument, message);
            if name.starts_with("firesteel.") && !OWN_SETTINGS.contains(&name) {
                return Err(invalid(format!("unknown setting {name}"))
                    .hint(format!("use one of {}", OWN_SETTINGS.join(", "))));
            }
            if PROTECTIONS_NOT_GIVEN.contains(&name) && value.trim().eq_ignore_ascii_case("true") {
                return Err(invalid(format!("{name} asks for a protection that firesteel lacks"))
                    .hint("remove the setting if the job may run without it"));
            }
        }
        Ok(())
    }
}

/// The settings that the engine itself obeys, checked once at the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) max_failures: u32,
    pub(crate) default_parallelism: Option<u32>,
    /// The budget of each executor, or none for a share of what the machine has.
    pub(crate) memory: Option<u64>,
    pub(crate) max_direct_result: u64,
    pub(crate) max_result: u64,
    pub(crate) local_dir: PathBuf,
}

impl Settings {
    pub(crate) fn new(conf: &Conf, master: Master) -> Result<Self> {
        conf.check_names()?;
        let executor_memory = conf.size("spark.executor.memory", 1 << 20)?;
        let (max_failures, memory) = match master {
            Master::Local { max_failures, .. } => {
                (max_failures, executor_memory.or(conf.size("spark.driver.memory", 1 << 20)?))
            }
            Master::LocalCluster { megabytes, .. } => (
                conf.count("spark.task.maxFailures")?.unwrap_or(4),
                executor_memory.or(Some(u64::from(megabytes) << 20)),
            ),
        };
        let local_dir = conf.get("spark.local.dir").and_then(|list| list.split(',').next());
        let local_dir = local_dir.map_or_else(std::env::temp_dir, PathBuf::from);
        Ok(Self {
            max_failures,
            default_parallelism: conf.count("spark.default.parallelism")?,
            memory,
            max_direct_result: conf.size("spark.task.maxDirectResultSize", 1)?.unwrap_or(1 << 20),
            max_result: match conf.size("spark.driver.maxResultSize", 1)? {
                Some(0) => u64::MAX,
                limit => limit.unwrap_or(1 << 30),
            },
            local_dir: std::path::absolute(&local_dir).unwrap_or(local_dir),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(name: &str, value: &str) -> Result<Settings> {
        let mut conf = Conf::default();
        conf.set(name, value);
        Settings::new(&conf, "local".parse()?)
    }

    #[test]
    fn sizes_are_read_as_spark_reads_them() {
        for (text, bytes) in
            [("4g", 4 << 30), ("512M", 512 << 20), ("64kb", 64 << 10), ("2", 2 << 20)]
        {
            assert_eq!(settings("spark.driver.memory", text).unwrap().memory, Some(bytes));
        }
        assert_eq!(settings("spark.driver.maxResultSize", "0").unwrap().max_result, u64::MAX);
    }

    #[test]
    fn a_bad_setting_is_refused_by_name() {
        for (name, value) in [
            ("spark.executor.memory", "lots"),
            ("spark.executor.memory", "99999999999t"),
            ("spark.default.parallelism", "0"),
            ("firesteel.text.encodng", "utf-8"),
            ("spark.io.encryption.enabled", "True"),
        ] {
            assert!(settings(name, value).unwrap_err().message().contains(name));
        }
    }

    #[test]
    fn jvm_settings_are_ignored() {
        assert!(settings("spark.serializer", "org.apache.spark.serializer.KryoSerializer").is_ok());
    }
}
