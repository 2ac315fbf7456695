//! The untyped runtime of firesteel: the driver, executors, blocks and the network between them.
//!
//! The engine never sees a record or a user's function. A [`Node`] of the lineage carries its
//! operator as bytes, a task's output is bytes, and a [`Program`] turns the one into the other.
//! Applications use the `firesteel` crate, which is such a program.

mod blocks;
mod claim;
mod conf;
mod driver;
mod error;
mod events;
mod executor;
mod lineage;
mod master;
mod memory;
mod net;
mod program;
mod protocol;
mod scratch;
mod status;
mod task;
mod task_binary;
mod worker;

pub use blocks::{BlockId, CachedObject, Eviction, Selection};
pub use claim::Claim;
pub use conf::Conf;
pub use driver::{Accumulate, Driver, Job, JobResult, Progress, ResultPieces};
pub use error::{Error, ErrorKind, IoContext, Result};
pub use events::{Event, JobStatus, ResultRoute, TaskMetrics};
pub use executor::run_executor;
pub use firesteel_scheduler::{
    Dependency, ExecutorId, JobId, Lineage, Mapping, RddId, ShuffleId, StageId, StageKind, Task,
    TaskId,
};
pub use lineage::{Label, Layer, Node, Recipe};
pub use master::Master;
pub use memory::Allowance;
pub use program::{CommandLine, Loader, Program, TaskCode};
pub use protocol::JobProperties;
pub use scratch::SweptDir;
pub use status::{ExecutorInfo, JobInfo, StageInfo, StatusTracker};
pub use task::{BlockWriter, Extent, Pieces, SpillFile, TaskEnv};
pub use task_binary::{Step, TaskBinary};
pub use worker::{Forked, serve_forks, serve_tasks};
