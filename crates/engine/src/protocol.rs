//! The messages between the driver and an executor.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_scheduler::{MapStatuses, RemotePartition};
use serde::{Deserialize, Serialize};

use crate::blocks::{CacheChange, Owner};
use crate::conf::Settings;
use crate::net::Secret;
use crate::{
    BlockId, CommandLine, ExecutorId, RddId, Result, ShuffleId, StageId, StageKind, Task, TaskId,
    TaskMetrics,
};

/// The driver's id as a holder of blocks. Under a local master it is the executor's too.
pub(crate) const DRIVER: ExecutorId = ExecutorId(0);

/// What a new executor process reads from its standard input, where no other user can see it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bootstrap {
    pub(crate) id: ExecutorId,
    pub(crate) slots: u32,
    pub(crate) settings: Settings,
    pub(crate) fork_server: Option<CommandLine>,
    pub(crate) driver: SocketAddr,
    pub(crate) secret: Secret,
}

/// An executor's first message.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) id: ExecutorId,
    pub(crate) block_server: SocketAddr,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ToExecutor {
    /// Where the block servers are.
    Peers(Vec<(ExecutorId, SocketAddr)>),
    /// Sent once per executor, before the stage's first task there.
    Stage(Arc<StageDescription>, Vec<(ShuffleId, MapStatuses)>),
    Launch(Task, Vec<RemotePartition>),
    Kill(TaskId),
    Gathered(TaskId, Vec<Bytes>),
    ForgetStage(StageId),
    Free(Owner),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToDriver {
    Ended { task: Task, report: TaskReport, cache_changes: Vec<CacheChange> },
    AllGather(Task, Bytes),
}

/// What all tasks of a stage have in common.
#[derive(Serialize, Deserialize)]
pub(crate) struct StageDescription {
    pub(crate) id: StageId,
    pub(crate) kind: StageKind,
    pub(crate) root: RddId,
    pub(crate) tasks: u32,
    /// The serialized [`TaskBinary`](crate::TaskBinary).
    pub(crate) binary: Bytes,
    pub(crate) properties: JobProperties,
    pub(crate) max_direct_result: u64,
    pub(crate) max_result: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TaskReport {
    pub(crate) output: Result<TaskOutput>,
    pub(crate) accumulated: Vec<(u64, Bytes)>,
    pub(crate) metrics: TaskMetrics,
}

impl TaskReport {
    pub(crate) fn failed(error: crate::Error) -> Self {
        Self { output: Err(error), accumulated: Vec::new(), metrics: TaskMetrics::default() }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum TaskOutput {
    /// The map output is in the executor's block manager.
    Shuffle,
    Direct(Vec<Bytes>),
    Indirect(BlockId),
}

/// What a job inherits from the thread that submits it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobProperties {
    /// Tells the application from others in the driver's process.
    pub application: u64,
    /// Local properties, which tasks can read. They hold the job's group and tags too.
    pub local: std::collections::BTreeMap<String, String>,
    /// Whatever a front wants each task to know about the driver's process.
    pub environment: Bytes,
    /// Whether results are read bit by bit, so that `spark.driver.maxResultSize` need not apply.
    pub is_streamed: bool,
}

impl JobProperties {
    /// The local property that holds the job group.
    pub const GROUP: &str = "spark.jobGroup.id";
}
