//! The executor's side of one task: answers its requests, and frees what it leaves behind.

use std::path::Path;
use std::sync::Arc;

use firesteel_scheduler::{CachedPartition, ExecutorId, MapStatuses, Missing};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::Uplink;
use super::kill_switch::KillSwitch;
use crate::blocks::{BlockName, BlockService, Found, Query, ShuffleInput};
use crate::memory::Lease;
use crate::protocol::{DRIVER, StageDescription, TaskReport, ToDriver};
use crate::scratch::ScratchFile;
use crate::task::{ExecutorLink, InProcess, LoadedStage, Reply, Request};
use crate::{BlockId, CachedObject, Error, ErrorKind, Eviction, Result, ShuffleId, Task};

pub(super) struct Stage {
    pub(super) loaded: LoadedStage,
    inputs: HashMap<ShuffleId, ShuffleInput>,
    /// How many tasks share the executor's memory.
    slots: u32,
}

impl Stage {
    pub(super) fn new(
        description: Arc<StageDescription>,
        inputs: Vec<(ShuffleId, MapStatuses)>,
        slots: u32,
    ) -> Arc<Self> {
        let inputs = inputs.into_iter().map(|(id, statuses)| (id, ShuffleInput::new(id, statuses)));
        Arc::new(Self { loaded: LoadedStage::new(description), inputs: inputs.collect(), slots })
    }
}

pub(super) struct Session {
    pub(super) task: Task,
    pub(super) stage: Arc<Stage>,
    pub(super) switch: KillSwitch,
    remote: Vec<(CachedPartition, ExecutorId)>,
    blocks: Arc<BlockService>,
    uplink: Uplink,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// The files that the task has made, and those of blocks that may be evicted as it reads them.
    files: Vec<Arc<ScratchFile>>,
    reserved: Vec<Lease>,
}

impl Session {
    pub(super) fn new(
        task: Task,
        stage: Arc<Stage>,
        remote: Vec<(CachedPartition, ExecutorId)>,
        blocks: &Arc<BlockService>,
        uplink: &Uplink,
    ) -> Arc<Self> {
        let (blocks, uplink, switch) = (blocks.clone(), uplink.clone(), KillSwitch::default());
        Arc::new(Self { task, stage, switch, remote, blocks, uplink, held: Mutex::default() })
    }

    pub(super) fn finish(&self, mut report: TaskReport) {
        report.metrics.executor_memory_bytes = self.blocks.manager.budget.in_use();
        *self.held.lock() = Held::default();
        // Another slot may be passing on this task's changes, which must still come before its end.
        let _turn = self.blocks.manager.reporting.lock();
        let changes = std::mem::take(&mut *self.blocks.manager.cache_changes.lock());
        changes.into_iter().chain([ToDriver::Ended(self.task, report)]).for_each(&*self.uplink);
    }

    fn find(&self, block: BlockId) -> Result<Option<Vec<Found>>> {
        let query = Query::whole(block);
        if let Some(found) = self.blocks.manager.find(&query) {
            self.held.lock().files.extend(found.first().and_then(|first| first.file.clone()));
            return Ok(Some(found));
        }
        match block.name {
            BlockName::Broadcast => self.blocks.copy_once(block),
            BlockName::Slice(_) => self.blocks.find(DRIVER, &query),
            _ => {
                let remote = self.remote.iter().find(|(name, _)| BlockId::from(*name) == block);
                remote.map_or(Ok(None), |&(_, holder)| self.blocks.find(holder, &query))
            }
        }
    }

    fn gather(&self, question: ToDriver) -> Result<Reply> {
        (self.uplink)(question);
        let killed = || Error::new(ErrorKind::Cancelled, "the task was killed at a barrier");
        self.switch.wait().map(Reply::Gathered).ok_or_else(killed)
    }

    /// A stored block has its own lease, so the task lets go of what it had reserved.
    fn hand_over(&self, path: Option<&Path>) -> Option<Arc<ScratchFile>> {
        let mut held = self.held.lock();
        held.reserved.clear();
        held.files.iter().rfind(|file| Some(&**file.path()) == path).cloned()
    }
}

impl ExecutorLink for Session {
    fn call(&self, request: Request) -> Result<Reply> {
        Ok(match request {
            Request::Block(block) => self.find(block)?.map_or(Reply::Nothing, Reply::Pieces),
            Request::Shuffle(shuffle, selection) => {
                let input = self.stage.inputs.get(&shuffle).ok_or_else(|| {
                    let message = "a cached partition was dropped while the job was reading it";
                    Error::fetch_failed(message, Some(Missing::Unplanned))
                })?;
                Reply::Pieces(input.locate(&self.blocks, selection)?)
            }
            Request::Read(found) => Reply::Bytes(self.blocks.read(&found)?),
            Request::Credit(partition, updates) => {
                (self.uplink)(ToDriver::Accumulated(self.task, partition, updates));
                Reply::Nothing
            }
            Request::Progress(records) => {
                (self.uplink)(ToDriver::Progressed(self.task, records));
                Reply::Nothing
            }
            Request::NewFile => {
                let file = self.blocks.manager.scratch.file()?;
                let path = file.path().clone();
                self.held.lock().files.push(Arc::new(file));
                Reply::File(path)
            }
            Request::AsFile(block) => {
                // Its reader maps the file, so this is the only time that it can be checked.
                for found in self.find(block)?.iter().flatten() {
                    self.blocks.read(found)?;
                }
                Reply::File(self.blocks.manager.as_file(block)?)
            }
            Request::Reserve(block, bytes) => Reply::Granted(
                self.blocks.manager.make_room(bytes, Some(block.owner))? && self.reserve(bytes),
            ),
            Request::Allowance => {
                self.blocks.manager.make_room(0, None)?;
                Reply::Allowance(self.blocks.manager.budget.allowance(self.stage.slots))
            }
            Request::Put { block, pieces, file, eviction } => {
                self.blocks.manager.put(
                    block,
                    pieces,
                    self.hand_over(file.as_deref()),
                    eviction,
                )?;
                Reply::Nothing
            }
            Request::AllGather(message) => self.gather(ToDriver::AllGather(self.task, message))?,
            Request::Locate => self.gather(ToDriver::Locate(self.task))?,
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
        let budget = &self.blocks.manager.budget;
        budget
            .has_room(bytes)
            .then(|| self.held.lock().reserved.push(budget.lease(bytes)))
            .is_some()
    }

    fn object(&self, block: BlockId) -> Option<Arc<dyn CachedObject>> {
        self.blocks.manager.object(block)
    }

    fn put_object(
        &self,
        block: BlockId,
        object: Arc<dyn CachedObject>,
        bytes: u64,
        eviction: Eviction,
    ) {
        self.hand_over(None);
        self.blocks.manager.put_object(block, object, bytes, eviction);
    }
}
