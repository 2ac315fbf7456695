//! Which executor holds each cached partition.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{ExecutorId, Generation, Lineage, RddId};

/// The name of one partition of a persisted RDD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CachedPartition {
    /// The RDD.
    pub rdd: RddId,
    /// The RDD's generation when the partition was computed.
    pub generation: Generation,
    /// Its index.
    pub partition: u32,
}

/// Only partitions of each RDD's present generation are listed.
#[derive(Debug, Default)]
pub(crate) struct CacheLocations {
    rdds: HashMap<RddId, HashMap<u32, ExecutorId>>,
}

impl CacheLocations {
    pub(crate) fn is_empty(&self) -> bool {
        self.rdds.is_empty()
    }

    pub(crate) fn add(&mut self, rdd: RddId, partition: u32, executor: ExecutorId) {
        self.rdds.entry(rdd).or_default().insert(partition, executor);
    }

    pub(crate) fn remove(&mut self, rdd: RddId, partition: u32) {
        self.rdds.entry(rdd).and_modify(|partitions| _ = partitions.remove(&partition));
    }

    pub(crate) fn holder(&self, rdd: RddId, partition: u32) -> Option<ExecutorId> {
        self.rdds.get(&rdd)?.get(&partition).copied()
    }

    /// How many of the node's partitions a task would find in the cache.
    pub(crate) fn count(&self, node: &impl Lineage) -> u32 {
        let held = self.rdds.get(&node.id()).filter(|_| node.is_persisted());
        held.map_or(0, |partitions| partitions.len() as u32)
    }

    pub(crate) fn has_whole(&self, node: &impl Lineage) -> bool {
        self.count(node) == node.partitions()
    }

    pub(crate) fn forget_rdd(&mut self, rdd: RddId) {
        self.rdds.remove(&rdd);
    }

    pub(crate) fn forget_executor(&mut self, executor: ExecutorId) {
        for partitions in self.rdds.values_mut() {
            partitions.retain(|_, holder| *holder != executor);
        }
    }
}
