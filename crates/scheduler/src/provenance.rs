//! Which outputs were computed from which, so that a rollback reaches all that it must.
//!
//! It holds ids and no nodes, and so keeps no lineage alive.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::survey::sources;
use crate::{Generation, Lineage, RddId};

#[derive(Debug, Default)]
pub(crate) struct Provenance {
    /// For each node that may have output, the nearest such nodes among its ancestors.
    sources: HashMap<RddId, Vec<RddId>>,
    /// The latest rollback of each node that has had one.
    generations: HashMap<RddId, Generation>,
    pub(crate) latest: Generation,
}

impl Provenance {
    pub(crate) fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.generations.is_empty()
    }

    pub(crate) fn generation(&self, node: RddId) -> Generation {
        self.generations.get(&node).copied().unwrap_or_default()
    }

    /// Must come before any task that could store a partition of `node`.
    pub(crate) fn record(&mut self, node: &impl Lineage) {
        self.sources.entry(node.id()).or_insert_with(|| sources(node));
    }

    pub(crate) fn cut(&mut self, node: RddId) {
        self.sources.remove(&node);
    }

    pub(crate) fn forget(&mut self, node: RddId) {
        self.sources.remove(&node);
        self.generations.remove(&node);
    }

    /// Starts a new generation of `changed` and of all that came from it, and returns the latter.
    pub(crate) fn roll_back(&mut self, changed: RddId) -> BTreeSet<RddId> {
        let mut readers: HashMap<RddId, Vec<RddId>> = HashMap::default();
        for (&node, sources) in &self.sources {
            sources.iter().for_each(|&source| readers.entry(source).or_default().push(node));
        }
        self.latest.advance();
        let (mut derived, mut unvisited) = (BTreeSet::new(), vec![changed]);
        while let Some(node) = unvisited.pop() {
            self.generations.insert(node, self.latest);
            let readers = readers.remove(&node).into_iter().flatten();
            unvisited.extend(readers.filter(|&reader| derived.insert(reader)));
        }
        derived
    }
}
