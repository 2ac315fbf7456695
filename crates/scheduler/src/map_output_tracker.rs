//! The map output tracker: which executor holds the output of each map task, and what it was.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{ExecutorId, Lineage, ShuffleId, TaskId};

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

/// What the maps of a shuffle wrote. It outlasts the outputs, for as long as they can be rerun.
#[derive(Debug)]
struct History {
    fingerprints: Vec<u64>,
    /// The newest task of the outputs that readers were first given. Until there are such, a rerun
    /// may write what it likes.
    published: Option<TaskId>,
}

#[derive(Debug, Default)]
pub(crate) struct MapOutputTracker {
    shuffles: HashMap<ShuffleId, Outputs>,
    histories: HashMap<ShuffleId, History>,
}

impl MapOutputTracker {
    pub(crate) fn is_empty(&self) -> bool {
        self.shuffles.is_empty() && self.histories.is_empty()
    }

    /// Whether a map has now written something other than what readers were given.
    pub(crate) fn contradicts(&self, shuffle: ShuffleId, map: u32, fingerprint: u64) -> bool {
        self.histories.get(&shuffle).is_some_and(|history| {
            history.published.is_some() && history.fingerprints[map as usize] != fingerprint
        })
    }

    /// Forgets the outputs that readers were given. Those of reruns stay.
    pub(crate) fn retract(&mut self, shuffle: ShuffleId) {
        let published = self.histories.get_mut(&shuffle).and_then(|past| past.published.take());
        if let Some(outputs) = self.shuffles.get_mut(&shuffle) {
            outputs.forget(|status| Some(status.task) <= published);
        }
    }

    pub(crate) fn register(
        &mut self,
        writer: &impl Lineage,
        map: u32,
        status: MapStatus,
        fingerprint: u64,
    ) {
        let (shuffle, maps) = (ShuffleId(writer.id()), writer.partitions());
        let history = (self.histories.entry(shuffle))
            .or_insert_with(|| History { fingerprints: vec![0; maps as usize], published: None });
        history.fingerprints[map as usize] = fingerprint;
        let outputs = self.shuffles.entry(shuffle).or_insert_with(|| Outputs::Partial {
            statuses: vec![None; maps as usize],
            missing: maps,
        });
        if let Outputs::Partial { statuses, missing } = outputs
            && statuses[map as usize].replace(status).is_none()
        {
            *missing -= 1;
            if *missing == 0 {
                let all: MapStatuses = statuses.iter().flatten().copied().collect();
                history.published = all.iter().map(|status| status.task).max();
                *outputs = Outputs::Complete(all);
            }
        }
    }

    /// The statuses of the shuffle that `writer` writes, once all are there.
    pub(crate) fn statuses(&self, writer: &impl Lineage) -> Option<MapStatuses> {
        match self.shuffles.get(&ShuffleId(writer.id())) {
            Some(Outputs::Complete(statuses)) => Some(statuses.clone()),
            _ => (writer.partitions() == 0).then(MapStatuses::default),
        }
    }

    /// Says of each map whether its output exists.
    pub(crate) fn presence(&self, shuffle: ShuffleId) -> impl Fn(u32) -> bool {
        let outputs = self.shuffles.get(&shuffle);
        move |map| match outputs {
            None => false,
            Some(Outputs::Complete(_)) => true,
            Some(Outputs::Partial { statuses, .. }) => statuses[map as usize].is_some(),
        }
    }

    pub(crate) fn forget_outputs(&mut self, shuffle: ShuffleId) {
        self.shuffles.remove(&shuffle);
    }

    pub(crate) fn forget_history(&mut self, shuffle: ShuffleId) {
        self.histories.remove(&shuffle);
    }

    pub(crate) fn forget_where(&mut self, is_lost: impl Fn(&MapStatus) -> bool) {
        self.shuffles.values_mut().for_each(|outputs| outputs.forget(&is_lost));
    }
}

impl Outputs {
    fn forget(&mut self, is_lost: impl Fn(&MapStatus) -> bool) {
        if let Self::Complete(all) = self
            && all.iter().any(&is_lost)
        {
            *self = Self::Partial { statuses: all.iter().copied().map(Some).collect(), missing: 0 };
        }
        if let Self::Partial { statuses, missing } = self {
            let lost = statuses.iter_mut().filter_map(|place| place.take_if(|held| is_lost(held)));
            *missing += lost.count() as u32;
        }
    }
}
