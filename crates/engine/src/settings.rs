//! The settings that the engine itself obeys, checked once at the start.

use std::path::PathBuf;
use std::time::Duration;

use firesteel_scheduler::{Policy, Speculation};
use serde::{Deserialize, Serialize};

use crate::{Conf, Master, Result};

/// Those that the driver and its executors share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) is_on_cluster: bool,
    pub(crate) default_parallelism: Option<u32>,
    /// The budget of each executor, or none for what its launcher says or its machine has.
    pub(crate) memory: Option<u64>,
    pub(crate) max_direct_result: u64,
    pub(crate) max_result: u64,
    pub(crate) local_dir: Option<PathBuf>,
    /// A peer that is silent for this long is lost.
    pub(crate) network_timeout: Duration,
    pub(crate) heartbeat: Duration,
    /// How long an executor may take to arrive.
    pub(crate) start_timeout: Duration,
    /// How long the application waits for all executors, once it has one.
    pub(crate) wait_for_all: Duration,
    /// Whether errors and events may hold records and keys.
    pub(crate) shows_records: bool,
}

impl Settings {
    pub(crate) fn new(conf: &Conf, master: &Master) -> Result<Self> {
        conf.check_names()?;
        let driver_memory = conf.size("spark.driver.memory", 1 << 20)?;
        let local_memory = driver_memory.filter(|_| matches!(master, Master::Local { .. }));
        let local_dir = conf.get("spark.local.dir").and_then(|list| list.split(',').next());
        let seconds = |name, default| Ok(conf.time(name, SECOND)?.unwrap_or(default * SECOND));
        let network_timeout = seconds("spark.network.timeout", 30)?.max(SECOND / 10);
        let heartbeat = conf.time("spark.executor.heartbeatInterval", MILLISECOND)?;
        Ok(Self {
            is_on_cluster: matches!(master, Master::Cluster(_)),
            default_parallelism: conf.count("spark.default.parallelism")?,
            memory: conf.size("spark.executor.memory", 1 << 20)?.or(local_memory),
            max_direct_result: conf.size("spark.task.maxDirectResultSize", 1)?.unwrap_or(1 << 20),
            max_result: match conf.size("spark.driver.maxResultSize", 1)? {
                Some(0) => u64::MAX,
                limit => limit.unwrap_or(1 << 30),
            },
            local_dir: local_dir.map(|dir| std::path::absolute(dir).unwrap_or(dir.into())),
            network_timeout,
            heartbeat: heartbeat.unwrap_or(5 * SECOND).clamp(MILLISECOND, network_timeout / 4),
            start_timeout: conf.start_timeout()?,
            wait_for_all: seconds("spark.scheduler.maxRegisteredResourcesWaitingTime", 30)?,
            shows_records: conf.flag("firesteel.records.show")?.unwrap_or(true),
        })
    }
}

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);

/// The scheduler's settings.
pub(crate) fn policy(conf: &Conf, master: &Master) -> Result<Policy> {
    let (default, usual) = (Policy::default(), Speculation::default());
    let number = |name, range: std::ops::RangeInclusive<f64>| {
        let expected = format!("a number from {} to {}", range.start(), range.end());
        conf.parsed(name, &expected, |text| text.parse().ok().filter(|x| range.contains(x)))
    };
    let speculation = Speculation {
        quantile: number("spark.speculation.quantile", 0.0..=1.0)?.unwrap_or(usual.quantile),
        multiplier: number("spark.speculation.multiplier", 0.0..=1e6)?.unwrap_or(usual.multiplier),
        min_runtime: conf
            .time("spark.speculation.minTaskRuntime", MILLISECOND)?
            .unwrap_or(usual.min_runtime),
    };
    let is_fair = conf.parsed("spark.scheduler.mode", "FIFO or FAIR", |mode| {
        ["FIFO", "FAIR"].iter().position(|known| mode.eq_ignore_ascii_case(known)).map(|at| at == 1)
    })?;
    let exclusion = conf.time("spark.excludeOnFailure.timeout", MILLISECOND)?.or(default.exclusion);
    let may_exclude = conf.flag("spark.excludeOnFailure.enabled")?.unwrap_or(true);
    let slot_timeout =
        conf.time("spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout", SECOND)?;
    Ok(Policy {
        max_failures: match *master {
            Master::Local { max_failures, .. } => max_failures,
            _ => conf.count("spark.task.maxFailures")?.unwrap_or(default.max_failures),
        },
        max_stage_attempts: conf
            .count("spark.stage.maxConsecutiveAttempts")?
            .unwrap_or(default.max_stage_attempts),
        locality_wait: conf
            .time("spark.locality.wait", MILLISECOND)?
            .unwrap_or(default.locality_wait),
        slot_timeout: slot_timeout.unwrap_or(default.slot_timeout),
        max_slots: master.total_slots().unwrap_or(default.max_slots),
        exclusion: exclusion.filter(|_| may_exclude),
        speculation: conf.flag("spark.speculation")?.unwrap_or(false).then_some(speculation),
        is_fair: is_fair.unwrap_or(default.is_fair),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(name: &str, value: &str) -> Result<(Settings, Policy)> {
        let (mut conf, master) = (Conf::default(), "local".parse()?);
        conf.set(name, value);
        Ok((Settings::new(&conf, &master)?, policy(&conf, &master)?))
    }

    #[test]
    fn sizes_and_times_are_read_as_spark_reads_them() {
        for (text, bytes) in
            [("4g", 4 << 30), ("512M", 512 << 20), ("64kb", 64 << 10), ("2", 2 << 20)]
        {
            assert_eq!(settings("spark.driver.memory", text).unwrap().0.memory, Some(bytes));
        }
        assert_eq!(settings("spark.driver.maxResultSize", "0").unwrap().0.max_result, u64::MAX);
        for (text, milliseconds) in [("0", 0), ("250", 250), ("3s", 3000), ("2min", 120_000)] {
            let wait = settings("spark.locality.wait", text).unwrap().1.locality_wait;
            assert_eq!(wait.as_millis(), milliseconds);
        }
        assert_eq!(
            settings("spark.network.timeout", "800").unwrap().0.network_timeout,
            800 * SECOND
        );
    }

    #[test]
    fn a_bad_setting_is_refused_by_name() {
        for (name, value) in [
            ("spark.executor.memory", "lots"),
            ("spark.executor.memory", "99999999999t"),
            ("spark.default.parallelism", "0"),
            ("spark.network.timeout", "soon"),
            ("spark.network.timeout", "99999999999999d"),
            ("spark.speculation.quantile", "NaN"),
            ("spark.scheduler.mode", "LIFO"),
            ("spark.excludeOnFailure.enabled", "yes"),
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
