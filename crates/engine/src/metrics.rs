//! What a task tells of its own work.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::RddId;

/// What one task measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// Wall time spent deserializing the task binary. Later tasks in a process find that done.
    #[serde(with = "nanoseconds")]
    pub deserialize_time: Duration,
    /// The CPU time of the same.
    #[serde(with = "nanoseconds")]
    pub deserialize_cpu_time: Duration,
    /// Wall time spent running.
    #[serde(with = "nanoseconds")]
    pub run_time: Duration,
    /// The CPU time of the same, on the task's own thread.
    #[serde(with = "nanoseconds")]
    pub run_cpu_time: Duration,
    /// Records read from sources, shuffles and the cache.
    pub records: u64,
    /// Bytes of shuffle blocks read.
    pub shuffle_read_bytes: u64,
    /// The part of them that came from other executors.
    pub remote_read_bytes: u64,
    /// Bytes of map output or result written.
    pub output_bytes: u64,
    /// Bytes of blocks written to scratch files.
    pub disk_bytes: u64,
    /// Bytes that operators moved to disk because they could hold no more.
    pub spilled_bytes: u64,
    /// How much of its budget the executor was using as the task ended.
    pub executor_memory_bytes: u64,
}

mod nanoseconds {
    use super::{Deserialize, Duration};

    pub(super) fn serialize<S: serde::Serializer>(
        time: &Duration,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_u64(time.as_nanos() as u64)
    }

    pub(super) fn deserialize<'de, D: serde::Deserializer<'de>>(
        from: D,
    ) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_nanos)
    }
}

/// Something that an operator has noticed in one task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// One key has a large share of the records that were grouped or joined.
    LargeKey {
        /// The operator.
        rdd: RddId,
        /// The key, unless it cannot or may not be shown.
        key: Option<String>,
        /// How many records it has.
        records: u64,
    },
    /// How a Python function ran.
    Function {
        /// The operator.
        rdd: RddId,
        /// Its place among the operator's steps.
        step: u32,
        /// For how many of the operator's input records it ran natively.
        native: u64,
        /// For how many it ran in CPython.
        interpreted: u64,
        /// Why it ran there. The words follow "it".
        reason: Option<String>,
    },
}
