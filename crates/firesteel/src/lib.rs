//! Spark Core in Rust: lazy, partitioned collections that run on threads or on a cluster.
//!
//! ```
//! use firesteel::{Context, Text};
//!
//! let sc = Context::new("local[2]")?;
//! let lines = sc.parallelize([Text::from("to be or"), Text::from("not to be")], 2);
//! let counts = lines
//!     .flat_map(|line| line.split_whitespace())
//!     .map(|word| (word, 1u64))
//!     .reduce_by_key(|a, b| a + b);
//! assert_eq!(counts.take_ordered(2)?, [("be".into(), 2), ("not".into(), 1)]);
//! # Ok::<(), firesteel::Error>(())
//! ```
//!
//! Start at [`Context`], which makes an [`Rdd`]. Closures may run in other processes, so they name
//! what they capture with [`capture!`]. Statics do not travel: each process has its own.

mod accumulator;
mod allocator;
mod batch;
mod broadcast;
mod codec;
mod context;
mod entry;
mod files;
mod ops;
mod plan;
mod processor;
mod rdd;
mod ship;
mod spill;
mod storage;
mod task_context;
mod text;

pub use bytes::Bytes;
pub use firesteel_engine::{Conf, Error, ErrorKind, Origin, Result};

pub use crate::accumulator::Accumulator;
pub use crate::allocator::Allocator;
pub use crate::batch::{Key, Record};
pub use crate::broadcast::Broadcast;
pub use crate::context::{Context, ContextBuilder, TextOptions};
pub use crate::entry::init;
pub use crate::files::Compression;
pub use crate::ops::Estimate;
pub use crate::plan::StorageLevel;
pub use crate::rdd::{Failure, Group, GroupValues, Items, Partitioner, Rdd, Stats, custom};
pub use crate::ship::{Captured, Closure};
pub use crate::task_context::{BarrierContext, TaskContext};
pub use crate::text::{Separator, Split, SplitWhitespace, Text};

/// What an application is doing: its events, and the state of its jobs and stages.
pub mod status {
    pub use firesteel_engine::{
        Caching, Event, ExecutorId, Graph, JobId, JobStatus, Label, Note, RddId, ResultRoute,
        StageId, StageKind, StepLabel, Task, TaskId, TaskMetrics, Vertex,
    };
    pub use firesteel_monitor::{ExecutorInfo, JobInfo, StageInfo, StatusTracker};
}

/// The layer that fronts are built on: operators over batches. It is for this project's own crates
/// and macros, and changes without notice.
#[doc(hidden)]
pub mod front {
    pub use firesteel_engine as engine;

    pub use crate::batch::*;
    pub use crate::broadcast::SharedBytes;
    pub use crate::files::*;
    pub use crate::ops::*;
    pub use crate::plan::*;
    pub use crate::ship::*;
    pub use crate::spill::*;
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
