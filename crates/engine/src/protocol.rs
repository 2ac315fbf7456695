//! The messages between the driver and an executor.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_scheduler::{CachedPartition, MapStatuses};
use serde::{Deserialize, Serialize};

use crate::block_ids::Owner;
use crate::settings::Settings;
use crate::{
    BlockId, ExecutorId, Note, RddId, Result, ShuffleId, StageId, StageKind, Task, TaskId,
    TaskMetrics,
};

/// The driver's id as a holder of blocks. Under a local master it is the executor's too.
pub(crate) const DRIVER: ExecutorId = ExecutorId(0);

/// Accumulators' ids, each with something to add to it.
pub(crate) type Updates = Vec<(u64, Bytes)>;

/// The first message on a connection.
#[derive(Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// Answered with a [`Welcome`].
    Join(Hello),
    ReadBlocks,
    FetchProgram,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hello {
    /// The id on its ticket. An executor that was started by hand has none.
    pub(crate) executor: Option<ExecutorId>,
    pub(crate) host: String,
    pub(crate) slots: u32,
    pub(crate) memory: u64,
    pub(crate) block_server: SocketAddr,
}

impl Hello {
    /// What other hosts know it by. One on the driver's own host may have no address for them.
    pub(crate) fn address(&self) -> String {
        let own = self.block_server.ip();
        if own.is_unspecified() { self.host.clone() } else { own.to_string() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub(crate) id: ExecutorId,
    pub(crate) settings: Settings,
    /// Variables for its workers.
    pub(crate) environment: Vec<(OsString, OsString)>,
    /// Where the other executors' block servers are.
    pub(crate) peers: Vec<(ExecutorId, SocketAddr)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ToExecutor {
    PeerJoined(ExecutorId, SocketAddr),
    PeerLost(ExecutorId),
    /// Sent once per executor, before the stage's first task there.
    Stage(Arc<StageDescription>, Vec<(ShuffleId, MapStatuses)>),
    Launch(Task, Vec<(CachedPartition, ExecutorId)>),
    Kill(TaskId),
    Gathered(TaskId, Vec<Bytes>),
    ForgetStage(StageId),
    Free(Owner),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToDriver {
    Heartbeat,
    Printed {
        is_error: bool,
        text: Bytes,
    },
    Ended(Task, TaskReport),
    /// With the records that it has read.
    Progressed(Task, u64),
    /// With its size in bytes.
    Cached(CachedPartition, u64),
    Evicted(CachedPartition),
    /// Dropped like an evicted partition, but through a failure.
    Damaged(CachedPartition),
    /// What a task has added to accumulators in computing a partition that it now stores.
    Accumulated(Task, CachedPartition, Updates),
    AllGather(Task, Bytes),
    /// Asks where the tasks of its barrier stage run. It is answered with `Gathered` too.
    Locate(Task),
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
    pub(crate) updates: Updates,
    pub(crate) metrics: TaskMetrics,
    pub(crate) notes: Vec<Note>,
}

impl TaskReport {
    pub(crate) fn failed(error: crate::Error) -> Self {
        let (updates, metrics, notes) = Default::default();
        Self { output: Err(error), updates, metrics, notes }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum TaskOutput {
    /// The map output, which has this fingerprint, is in the executor's block manager.
    Shuffle(u64),
    Direct(Vec<Bytes>),
    Indirect(BlockId),
}

/// What a job inherits from the thread that submits it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JobProperties {
    /// Tells the application from others in the driver's process.
    pub application: u64,
    /// Local properties, which tasks can read. They hold the job's group and tags too.
    pub local: std::collections::BTreeMap<String, String>,
    /// Whatever a front wants each task to know about the driver's process.
    pub environment: Bytes,
    /// What tasks need to reach object stores. It may hold secrets.
    pub storage: std::collections::BTreeMap<String, String>,
    /// What becomes of the results.
    pub results: ResultUse,
}

/// What an action does with its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ResultUse {
    /// It holds them all until the job ends.
    #[default]
    Held,
    /// It reads them bit by bit, so that `spark.driver.maxResultSize` need not apply.
    Streamed,
    /// Its tasks act on the world, so that a rollback cannot start it again.
    Effects,
}

impl JobProperties {
    /// The local property that holds the job group.
    pub const GROUP: &str = "spark.jobGroup.id";
    pub(crate) const DESCRIPTION: &str = "spark.job.description";
    pub(crate) const POOL: &str = "spark.scheduler.pool";
}
