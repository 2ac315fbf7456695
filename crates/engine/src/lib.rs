//! The untyped runtime of firesteel: the driver, executors, blocks and the network between them.
//!
//! The engine never sees a record or a user's function. A [`Node`] of the lineage carries its
//! operator as bytes, a task's output is bytes, and a [`Program`] turns the one into the other.
//! Applications use the `firesteel` crate, which is such a program.

mod block_ids;
mod blocks;
mod claim;
mod conf;
mod driver;
mod error;
mod events;
mod executor;
mod graph;
mod host;
mod launch;
mod lineage;
mod log;
mod master;
mod memory;
mod metrics;
mod net;
mod program;
mod protocol;
mod scratch;
mod settings;
mod task;
mod task_binary;
mod worker;

pub use blocks::{BlockId, CachedObject, Eviction, Selection, checksum};
pub use claim::Claim;
pub use conf::Conf;
pub use driver::{Accumulate, Driver, Job, JobResult, Progress, ResultPieces};
pub use error::{Error, ErrorKind, IoContext, Origin, Result, printable};
pub use events::{Event, JobStatus, Observer, ResultRoute};
pub use executor::run_executor;
pub use firesteel_scheduler::{
    CachedPartition, Dependency, ExecutorId, Generation, JobId, Lineage, Mapping, Missing, RddId,
    ShuffleId, StageId, StageKind, Task, TaskId,
};
pub use graph::{Caching, Graph, Vertex};
pub use host::{host_name, text_variables};
pub use launch::{
    Cause, Exit, LaunchPlan, Launcher, Processes, Ticket, become_executor, cached_on_host,
};
pub use lineage::{Label, Layer, Node, Recipe, StepLabel};
pub use log::{set_log_level, share_terminal, with_subscriber};
pub use master::Master;
pub use memory::Allowance;
pub use metrics::{Note, TaskMetrics};
pub use program::{CommandLine, Loader, Program, TaskCode};
pub use protocol::{JobProperties, ResultUse};
pub use scratch::SweptDir;
pub use task::{BlockWriter, Extent, Pieces, SpillFile, TaskEnv, UpdateScope, catch_panic};
pub use task_binary::{Step, TaskBinary};
#[doc(hidden)]
pub use tracing;
pub use worker::{Forked, serve_forks, serve_tasks};

/// Reads the bytes as frames of each kind of message, for the fuzzer.
#[cfg(fuzzing)]
pub fn fuzz_frames(bytes: &[u8]) {
    fn read<M: serde::de::DeserializeOwned>(bytes: &[u8]) {
        let mut channel = net::Channel::new(std::io::Cursor::new(bytes.to_vec()));
        while channel.receive::<M>().is_ok() {}
    }
    read::<protocol::Purpose>(bytes);
    read::<protocol::Welcome>(bytes);
    read::<protocol::ToDriver>(bytes);
    read::<protocol::ToExecutor>(bytes);
    read::<blocks::Query>(bytes);
    read::<Result<Option<Vec<blocks::Found>>>>(bytes);
    read::<task::Request>(bytes);
    read::<TaskBinary>(bytes);
}
