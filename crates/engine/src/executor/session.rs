//! The executor's side of one task: answers its requests, and frees what it leaves behind.

use std::path::Path;
use std::sync::Arc;

use firesteel_scheduler::{MapStatuses, RemotePartition};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::Uplink;
use super::kill_switch::KillSwitch;
use crate::blocks::{BlockName, BlockService, Found, Owner, Query, ShuffleInput};
use crate::memory::Lease;
use crate::protocol::{DRIVER, StageDescription, TaskReport, ToDriver};
use crate::scratch::ScratchFile;
use crate::task::{ExecutorLink, InProcess, LoadedStage, Reply, Request};
use crate::{BlockId, CachedObject, Error, ErrorKind, RddId, Result, ShuffleId, Task};

pub(super) struct Stage {
    pub(super) loaded: LoadedStage,
    inputs: HashMap<ShuffleId, ShuffleInput>,
}

impl Stage {
    pub(super) fn new(
        description: Arc<StageDescription>,
        inputs: Vec<(ShuffleId, MapStatuses)>,
    ) -> Arc<Self> {
        let inputs = inputs.into_iter().map(|(id, statuses)| (id, ShuffleInput::new(id, statuses)));
        Arc::new(Self { loaded: LoadedStage::new(description), inputs: inputs.collect() })
    }
}

pub(super) struct Session {
    pub(super) task: Task,
    pub(super) stage: Arc<Stage>,
    pub(super) switch: KillSwitch,
    remote: Vec<RemotePartition>,
    blocks: Arc<BlockService>,
    uplink: Uplink,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// Files that no block has taken yet.
    files: Vec<ScratchFile>,
    reserved: Vec<Lease>,
    cached: Vec<(RddId, u32)>,
}

impl Session {
    pub(super) fn new(
        task: Task,
        stage: Arc<Stage>,
        remote: Vec<RemotePartition>,
        blocks: &Arc<BlockService>,
        uplink: &Uplink,
    ) -> Arc<Self> {
        let (blocks, uplink, switch) = (blocks.clone(), uplink.clone(), KillSwitch::default());
        Arc::new(Self { task, stage, switch, remote, blocks, uplink, held: Mutex::default() })
    }

    pub(super) fn finish(&self, report: TaskReport) {
        let cached = std::mem::take(&mut *self.held.lock()).cached;
        (self.uplink)(ToDriver::Ended { task: self.task, report, cached });
    }

    fn find(&self, block: BlockId) -> Result<Option<Vec<Found>>> {
        let query = Query::whole(block);
        if let Some(found) = self.blocks.manager.find(&query)? {
            return Ok(Some(found));
        }
        match block.name {
            BlockName::Broadcast => self.blocks.copy_once(DRIVER, block),
            BlockName::Slice(_) => self.blocks.find(DRIVER, &query),
            _ => {
                let named = |at: &&RemotePartition| BlockId::cached(at.rdd, at.partition) == block;
                let holder = self.remote.iter().find(named);
                holder.map_or(Ok(None), |at| self.blocks.find(at.executor, &query))
            }
        }
    }

    /// A stored block has its own lease and its own file, so the task lets go of them.
    fn hand_over(&self, block: BlockId, path: Option<&Path>) -> Option<ScratchFile> {
        let mut held = self.held.lock();
        held.reserved.clear();
        if let BlockId { owner: Owner::Rdd(rdd), name: BlockName::Cached(partition) } = block {
            held.cached.push((rdd, partition));
        }
        let index = held.files.iter().position(|file| Some(&**file.path()) == path)?;
        Some(held.files.swap_remove(index))
    }
}

impl ExecutorLink for Session {
    fn call(&self, request: Request) -> Result<Reply> {
        Ok(match request {
            Request::Block(block) => self.find(block)?.map_or(Reply::Nothing, Reply::Pieces),
            Request::Shuffle(shuffle, selection) => {
                let input = self.stage.inputs.get(&shuffle).ok_or_else(|| {
                    let message = "a cached partition was dropped while the job was reading it";
                    Error::new(ErrorKind::FetchFailed, message).hint("run the action again")
                })?;
                Reply::Pieces(input.locate(&self.blocks, selection)?)
            }
            Request::Read(location) => Reply::Bytes(self.blocks.read(&location)?),
            Request::NewFile => {
                let file = self.blocks.manager.scratch.file()?;
                let path = file.path().clone();
                self.held.lock().files.push(file);
                Reply::File(path)
            }
            Request::Put { block, pieces, file } => {
                self.blocks.manager.put(block, pieces, self.hand_over(block, file.as_deref()));
                Reply::Nothing
            }
            Request::AllGather(message) => {
                (self.uplink)(ToDriver::AllGather(self.task, message));
                let killed =
                    || Error::new(ErrorKind::Cancelled, "the task was killed at a barrier");
                Reply::Gathered(self.switch.wait().ok_or_else(killed)?)
            }
        })
    }

    fn is_killed(&self) -> bool {
        self.switch.is_killed()
    }

    fn in_process(&self) -> Option<&dyn InProcess> {
        Some(self)
    }
}

impl InProcess for Session {
    fn reserve(&self, bytes: u64) -> bool {
        let lease = self.blocks.manager.memory.try_lease(bytes);
        lease.map(|lease| self.held.lock().reserved.push(lease)).is_some()
    }

    fn object(&self, block: BlockId) -> Option<Arc<dyn CachedObject>> {
        self.blocks.manager.object(block)
    }

    fn put_object(&self, block: BlockId, object: Arc<dyn CachedObject>, bytes: u64) {
        self.hand_over(block, None);
        self.blocks.manager.put_object(block, object, bytes);
    }
}
