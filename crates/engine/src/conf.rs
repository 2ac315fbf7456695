//! Settings, under Spark's names where Spark has one.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

/// The variable in which `firesteel submit` hands its settings to the program.
const SUBMITTED: &str = "FIRESTEEL_CONF";

const OWN_SETTINGS: &[&str] = &[
    "firesteel.executor.command",
    "firesteel.executor.startTimeout",
    "firesteel.listen.ticketFile",
    "firesteel.python.native",
    "firesteel.records.show",
    "firesteel.slurm.account",
    "firesteel.slurm.options",
    "firesteel.slurm.partition",
    "firesteel.slurm.time",
    "firesteel.text.encoding",
    "firesteel.text.errors",
    "firesteel.ui.token",
];

/// Ignoring these would leave users believing in a protection that they do not have.
const PROTECTIONS_NOT_GIVEN: [&str; 2] = ["spark.acls.enable", "spark.io.encryption.enabled"];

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

    /// A setting that is a whole number of 1 or more.
    pub fn count(&self, name: &str) -> Result<Option<u32>> {
        let parse = |text: &str| text.parse().ok().map(NonZero::get);
        self.parsed(name, "a whole number of 1 or more", parse)
    }

    /// A setting that is `true` or `false`.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "true or false", |text| text.to_ascii_lowercase().parse().ok())
    }

    /// A size such as `512m`, in bytes. As in Spark, units are powers of 1,024.
    pub fn size(&self, name: &str, bare_unit: u64) -> Result<Option<u64>> {
        self.parsed(name, "a size such as 512m or 4g", |text| {
            with_unit(text, |unit| match unit {
                "" => Some(bare_unit),
                "b" => Some(1),
                "k" | "kb" => Some(1 << 10),
                "m" | "mb" => Some(1 << 20),
                "g" | "gb" => Some(1 << 30),
                "t" | "tb" => Some(1 << 40),
                _ => None,
            })
        })
    }

    /// A time such as `30s`.
    pub fn time(&self, name: &str, bare_unit: Duration) -> Result<Option<Duration>> {
        self.parsed(name, "a time such as 500ms, 30s or 10min", |text| {
            let microseconds = with_unit(text, |unit| match unit {
                "" => Some(bare_unit.as_micros() as u64),
                "us" => Some(1),
                "ms" => Some(1_000),
                "s" => Some(1_000_000),
                "m" | "min" => Some(60_000_000),
                "h" => Some(3_600_000_000),
                "d" => Some(86_400_000_000),
                _ => None,
            });
            microseconds.map(Duration::from_micros)
        })
    }

    /// `spark.app.name`, or else `firesteel`.
    pub fn app_name(&self) -> &str {
        self.get("spark.app.name").unwrap_or("firesteel")
    }

    /// How long an executor may take to arrive.
    pub fn start_timeout(&self) -> Result<Duration> {
        let timeout = self.time("firesteel.executor.startTimeout", Duration::from_secs(1))?;
        Ok(timeout.unwrap_or(Duration::from_secs(300)))
    }

    pub(crate) fn check_names(&self) -> Result<()> {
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

fn with_unit(text: &str, worth: impl FnOnce(&str) -> Option<u64>) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    digits.parse::<u64>().ok()?.checked_mul(worth(&text[digits.len()..].to_ascii_lowercase())?)
}
