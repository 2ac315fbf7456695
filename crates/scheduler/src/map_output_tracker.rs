//! The map output tracker: which executor holds the output of each map task.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{ExecutorId, ShuffleId, TaskId};

/// Where one map task's output is.
///
/// It has no block sizes: those stay with the executor, so that nothing in the driver grows as
/// maps times reducers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MapStatus {
    /// The executor that holds the output.
    pub executor: ExecutorId,
    /// The attempt that wrote it. Other attempts' output must not be read.
    pub task: TaskId,
}

/// The map statuses of a finished shuffle, by map partition.
pub type MapStatuses = Arc<[MapStatus]>;

#[derive(Debug)]
enum Outputs {
    Partial { statuses: Vec<Option<MapStatus>>, missing: u32 },
    Complete(MapStatuses),
}

#[derive(Debug, Default)]
pub(crate) struct MapOutputTracker {
    shuffles: HashMap<ShuffleId, Outputs>,
}

impl MapOutputTracker {
    pub(crate) fn register(&mut self, shuffle: ShuffleId, maps: u32, map: u32, status: MapStatus) {
        let outputs = self.shuffles.entry(shuffle).or_insert_with(|| Outputs::Partial {
            statuses: vec![None; maps as usize],
            missing: maps,
        });
        if let Outputs::Partial { statuses, missing } = outputs
            && statuses[map as usize].replace(status).is_none()
        {
            *missing -= 1;
            if *missing == 0 {
                *outputs = Outputs::Complete(statuses.iter().flatten().copied().collect());
            }
        }
    }

    /// The statuses of a shuffle of `maps` map tasks, once all are there.
    pub(crate) fn statuses(&self, shuffle: ShuffleId, maps: u32) -> Option<MapStatuses> {
        match self.shuffles.get(&shuffle) {
            Some(Outputs::Complete(statuses)) => Some(statuses.clone()),
            _ => (maps == 0).then(MapStatuses::default),
        }
    }

    pub(crate) fn missing(&self, shuffle: ShuffleId, maps: u32) -> Vec<u32> {
        match self.shuffles.get(&shuffle) {
            None => (0..maps).collect(),
            Some(Outputs::Complete(_)) => Vec::new(),
            Some(Outputs::Partial { statuses, .. }) => {
                (0..maps).filter(|&map| statuses[map as usize].is_none()).collect()
            }
        }
    }

    pub(crate) fn forget_shuffle(&mut self, shuffle: ShuffleId) {
        self.shuffles.remove(&shuffle);
    }

    pub(crate) fn forget_executor(&mut self, executor: ExecutorId) {
        let survives = |status: &MapStatus| status.executor != executor;
        for outputs in self.shuffles.values_mut() {
            let statuses: Vec<_> = match outputs {
                Outputs::Complete(all) => all.iter().map(|s| Some(*s).filter(survives)).collect(),
                Outputs::Partial { statuses, .. } => {
                    statuses.iter().map(|status| status.filter(survives)).collect()
                }
            };
            let missing = statuses.iter().filter(|status| status.is_none()).count() as u32;
            if missing > 0 {
                *outputs = Outputs::Partial { statuses, missing };
            }
        }
    }
}
