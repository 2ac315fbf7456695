//! What is known of an application before its first event.

use std::collections::BTreeMap;
use std::time::SystemTime;

use firesteel_engine::{Conf, Result};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

const HIDDEN: &str = "(hidden)";
/// A setting whose name or value has one of these, in any case, is taken for a secret.
const TELLTALES: [&str; 9] =
    ["secret", "passw", "token", "key", "credential", "auth", ".sas", "sig=", "spark.executorenv."];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) name: String,
    /// In milliseconds since 1970.
    pub(crate) started: u64,
    /// With secrets hidden.
    pub(crate) settings: BTreeMap<String, String>,
}

impl Header {
    pub(crate) fn new(conf: &Conf) -> Result<Self> {
        let parse = |pattern: &str| Regex::new(pattern).ok();
        let users_own = conf.parsed("spark.redaction.regex", "a regular expression", parse)?;
        let is_secret = |text: &str| {
            let lower = text.to_lowercase();
            TELLTALES.iter().any(|word| lower.contains(word))
                || text.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
                || users_own.as_ref().is_some_and(|pattern| pattern.is_match(text))
        };
        let settings = conf.iter().map(|(name, value)| {
            let shown = if is_secret(name) || is_secret(value) { HIDDEN } else { value };
            (name.to_owned(), shown.to_owned())
        });
        Ok(Self {
            name: conf.app_name().to_owned(),
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            settings: settings.collect(),
        })
    }
}
