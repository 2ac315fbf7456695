//! Accumulator updates, held until their job ends so that each partition's count once.
//!
//! Updates belong to the output that was being computed: a map output, a cached or checkpointed
//! partition, or a result. Computing it again replaces them, or adds nothing if they were merged.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::protocol::Updates;
use crate::{JobId, Lineage, Node, RddId};

#[derive(Default)]
pub(super) struct Ledger {
    held: BTreeMap<(RddId, u32), (Option<JobId>, Updates)>,
    merged: HashMap<RddId, HashSet<u32>>,
}

impl Ledger {
    pub(super) fn record(&mut self, (rdd, index): (RddId, u32), job: Option<JobId>, all: Updates) {
        if all.is_empty() {
            self.held.remove(&(rdd, index));
        } else if self.merged.get(&rdd).is_none_or(|merged| !merged.contains(&index)) {
            self.held.insert((rdd, index), (job, all));
        }
    }

    /// The updates of a job that has ended, and of what other jobs computed of its lineage.
    pub(super) fn settle(&mut self, job: JobId, root: &Node) -> Updates {
        let mut lineage: Option<HashSet<RddId>> = None;
        let is_due = |&(rdd, _): &(RddId, u32), (owner, _): &mut (Option<JobId>, _)| {
            let ancestors = || root.ancestry().map(|node| node.id()).collect();
            *owner == Some(job) || lineage.get_or_insert_with(ancestors).contains(&rdd)
        };
        let mut due = Vec::new();
        for ((rdd, index), (_, updates)) in self.held.extract_if(.., is_due) {
            if rdd != root.id() {
                self.merged.entry(rdd).or_default().insert(index);
            }
            due.extend(updates);
        }
        due
    }

    /// As in Spark, a later action that computes an evicted partition counts it again.
    pub(super) fn note_evicted(&mut self, rdd: RddId, partition: u32) {
        self.merged.entry(rdd).and_modify(|merged| _ = merged.remove(&partition));
    }

    pub(super) fn forget(&mut self, rdd: RddId) {
        self.merged.remove(&rdd);
        self.held.extract_if((rdd, 0)..=(rdd, u32::MAX), |_, _| true).for_each(drop);
    }
}
