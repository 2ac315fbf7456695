//! Walks over the narrow dependencies of one stage. None recurses, since lineage can be deep.

use foldhash::HashSet;

use crate::cache_locations::CacheLocations;
use crate::{Dependency, Lineage, RemotePartition};

/// What a stage's tasks will touch, stopping at RDDs that are cached whole.
#[derive(Clone, Debug)]
pub(crate) struct Survey<L> {
    /// The writers of the shuffles that the stage reads.
    pub(crate) shuffles: Vec<L>,
    /// The persisted RDDs that it reads or computes.
    pub(crate) persisted: Vec<L>,
    pub(crate) is_barrier: bool,
}

impl<L: Lineage> Survey<L> {
    pub(crate) fn of(root: &L, cache: &CacheLocations) -> Self {
        let mut survey = Self { shuffles: Vec::new(), persisted: Vec::new(), is_barrier: false };
        let mut seen = HashSet::default();
        let mut unvisited = vec![root.clone()];
        while let Some(node) = unvisited.pop() {
            if node.is_persisted() {
                survey.persisted.push(node.clone());
            }
            if cache.count(&node) == node.partitions() {
                continue;
            }
            survey.is_barrier |= node.is_barrier();
            for dependency in node.dependencies() {
                if seen.insert(dependency.parent().id()) {
                    match dependency {
                        Dependency::Narrow(parent, _) => unvisited.push(parent),
                        Dependency::Shuffle(writer) => survey.shuffles.push(writer),
                    }
                }
            }
        }
        survey
    }
}

/// The cached partitions that one task will read, in the order of its dependencies.
pub(crate) fn cached_inputs<L: Lineage>(
    root: &L,
    partition: u32,
    cache: &CacheLocations,
) -> Vec<RemotePartition> {
    let mut found = Vec::new();
    let mut seen = HashSet::default();
    let mut unvisited = vec![(root.clone(), partition)];
    while let Some((node, partition)) = unvisited.pop() {
        let rdd = node.id();
        if !seen.insert((rdd, partition)) {
            continue;
        }
        if let Some(executor) = cache.holder(rdd, partition).filter(|_| node.is_persisted()) {
            found.push(RemotePartition { rdd, partition, executor });
            continue;
        }
        for dependency in node.dependencies().into_iter().rev() {
            if let Dependency::Narrow(parent, mapping) = dependency {
                let partitions = mapping.parents(partition, parent.partitions());
                unvisited.extend(partitions.rev().map(|index| (parent.clone(), index)));
            }
        }
    }
    found
}
