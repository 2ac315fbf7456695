//! The driver's side of a running stage.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_scheduler::{MapStatuses, StageStart};
use foldhash::{HashMap, HashSet};

use super::barrier::Barrier;
use crate::protocol::{JobProperties, StageDescription, ToExecutor};
use crate::{
    Error, ErrorKind, ExecutorId, JobId, Lineage, Node, Result, ShuffleId, TaskBinary, net,
};

pub(super) struct ActiveStage {
    pub(super) job: JobId,
    pub(super) attempt: u32,
    pub(super) root: Node,
    /// By partition, the latest failure that was traced to a line of a file.
    pub(super) traced: HashMap<u32, Error>,
    pub(super) barrier: Barrier,
    /// Where each task of a barrier stage has been launched, by partition.
    pub(super) places: Option<BTreeMap<u32, ExecutorId>>,
    pub(super) description: Arc<StageDescription>,
    inputs: Vec<(ShuffleId, MapStatuses)>,
    /// The executors that have been sent the task binary.
    pub(super) informed: HashSet<ExecutorId>,
}

impl ActiveStage {
    /// Serializes the stage's task binary, once for all its tasks.
    pub(super) fn new(
        start: StageStart<Node>,
        properties: JobProperties,
        (max_direct_result, max_result): (u64, u64),
    ) -> Result<Self> {
        let StageStart { stage: id, attempt, job, kind, root, tasks, is_barrier, inputs, kept } =
            start;
        let binary =
            net::encode(&TaskBinary::of(&root, &kept), Vec::new()).map_err(Error::internal)?;
        if binary.len() as u64 > net::MAX_FRAME_BYTES / 2 {
            let message = format!("the functions of {} take over 2 GiB", root.label());
            return Err(
                Error::new(ErrorKind::LimitExceeded, message).hint("broadcast what they capture")
            );
        }
        let description = StageDescription {
            id,
            kind,
            root: root.id(),
            tasks,
            binary: binary.into(),
            properties,
            max_direct_result,
            max_result,
        };
        let (description, (informed, barrier, traced)) =
            (Arc::new(description), Default::default());
        let places = is_barrier.then(BTreeMap::new);
        Ok(Self { job, attempt, root, traced, barrier, places, description, inputs, informed })
    }

    /// What an executor must be sent before its first task of this attempt.
    pub(super) fn introduce(&mut self, executor: ExecutorId) -> Option<ToExecutor> {
        let is_new = self.informed.insert(executor);
        is_new.then(|| ToExecutor::Stage(self.description.clone(), self.inputs.clone()))
    }
}
