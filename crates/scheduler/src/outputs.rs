//! Where outputs are, and for how long they are kept.
//!
//! Lineage keeps recipes, not data: an output stays only while it is pinned or a stage uses it.

use foldhash::HashMap;

use crate::cache_locations::CacheLocations;
use crate::map_output_tracker::MapOutputTracker;
use crate::{Action, Lineage, MapStatuses, RddId, ShuffleId};

#[derive(Debug, Default)]
pub(crate) struct Outputs {
    pub(crate) maps: MapOutputTracker,
    pub(crate) cache: CacheLocations,
    /// How many unfinished stages read or write each node's output.
    users: HashMap<RddId, u32>,
}

impl Outputs {
    pub(crate) fn is_unused(&self) -> bool {
        self.users.is_empty()
    }

    pub(crate) fn statuses(&self, writer: &impl Lineage) -> Option<MapStatuses> {
        self.maps.statuses(ShuffleId(writer.id()), writer.partitions())
    }

    pub(crate) fn is_cached_whole(&self, node: &impl Lineage) -> bool {
        self.cache.count(node) == node.partitions()
    }

    pub(crate) fn start_using(&mut self, node: &impl Lineage) {
        *self.users.entry(node.id()).or_default() += 1;
    }

    pub(crate) fn stop_using<L: Lineage>(&mut self, node: &L, actions: &mut Vec<Action<L>>) {
        let users = self.users.entry(node.id()).or_insert(1);
        *users -= 1;
        if *users == 0 {
            self.users.remove(&node.id());
            if !node.is_pinned() {
                self.drop_if_unused(node.id(), actions);
            }
        }
    }

    pub(crate) fn drop_if_unused<L>(&mut self, node: RddId, actions: &mut Vec<Action<L>>) {
        if !self.users.contains_key(&node) {
            self.forget(node);
            actions.push(Action::DropOutput(node));
        }
    }

    pub(crate) fn forget(&mut self, node: RddId) {
        self.cache.forget_rdd(node);
        self.maps.forget_shuffle(ShuffleId(node));
    }
}
