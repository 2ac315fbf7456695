//! Where outputs are, and for how long they are kept.
//!
//! Lineage keeps recipes, not data: an output stays only while it is pinned or a stage uses it.

use foldhash::HashMap;

use crate::cache_locations::CacheLocations;
use crate::map_output_tracker::MapOutputTracker;
use crate::provenance::Provenance;
use crate::{Action, CachedPartition, ExecutorId, Lineage, RddId, ShuffleId};

#[derive(Debug, Default)]
pub(crate) struct Outputs {
    pub(crate) maps: MapOutputTracker,
    pub(crate) cache: CacheLocations,
    pub(crate) provenance: Provenance,
    /// How many unfinished stages and jobs need each node's output.
    users: HashMap<RddId, u32>,
}

impl Outputs {
    pub(crate) fn is_unused(&self) -> bool {
        self.users.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.maps.is_empty() && self.cache.is_empty() && self.provenance.is_empty()
    }

    /// A task that a rollback has overtaken may still store a partition. Nothing will read it.
    pub(crate) fn note_cached(&mut self, name: CachedPartition, executor: ExecutorId) {
        if self.provenance.generation(name.rdd) == name.generation {
            self.cache.add(name.rdd, name.partition, executor);
        }
    }

    pub(crate) fn note_evicted(&mut self, name: CachedPartition, executor: ExecutorId) {
        let CachedPartition { rdd, generation, partition } = name;
        if self.provenance.generation(rdd) == generation
            && self.cache.holder(rdd, partition) == Some(executor)
        {
            self.cache.remove(rdd, partition);
        }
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
            self.drop_output(node, actions);
        }
    }

    pub(crate) fn drop_output<L>(&mut self, node: RddId, actions: &mut Vec<Action<L>>) {
        self.cache.forget_rdd(node);
        self.maps.forget_outputs(ShuffleId(node));
        actions.push(Action::DropOutput(node));
    }

    pub(crate) fn drop_node<L>(&mut self, node: RddId, actions: &mut Vec<Action<L>>) {
        self.drop_output(node, actions);
        self.maps.forget_history(ShuffleId(node));
        self.provenance.forget(node);
    }

    pub(crate) fn forget_executor(&mut self, executor: ExecutorId) {
        self.cache.forget_executor(executor);
        self.maps.forget_where(|status| status.executor == executor);
    }
}
