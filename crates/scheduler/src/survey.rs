//! Walks over the narrow dependencies of one stage. None recurses, since lineage can be deep.

use foldhash::HashSet;

use crate::cache_locations::CacheLocations;
use crate::{Dependency, ExecutorId, Lineage, RddId};

/// What a stage's tasks will touch, stopping at RDDs that are cached whole.
#[derive(Clone, Debug)]
pub(crate) struct Survey<L> {
    /// The writers of the shuffles that the stage reads.
    pub(crate) shuffles: Vec<L>,
    /// The nodes whose partitions it looks up or stores.
    pub(crate) kept: Vec<L>,
    /// Those of them at which the walk stopped.
    pub(crate) whole: Vec<L>,
    pub(crate) is_barrier: bool,
}

impl<L: Lineage> Survey<L> {
    pub(crate) fn of(root: &L, cache: &CacheLocations) -> Self {
        let (mut kept, mut whole, mut is_barrier) = (Vec::new(), Vec::new(), false);
        let shuffles = walk(root, |node| {
            kept.extend(node.is_kept().then(|| node.clone()));
            let is_whole = cache.has_whole(node);
            whole.extend(is_whole.then(|| node.clone()));
            is_barrier |= !is_whole && node.is_barrier();
            !is_whole
        });
        Self { shuffles, kept, whole, is_barrier }
    }
}

/// The nearest ancestors of a node that have output of their own.
pub(crate) fn sources<L: Lineage>(root: &L) -> Vec<RddId> {
    let mut sources = Vec::new();
    let shuffles = walk(root, |node| {
        let is_source = node.id() != root.id() && node.is_kept();
        sources.extend(is_source.then(|| node.id()));
        !is_source
    });
    sources.extend(shuffles.iter().map(Lineage::id));
    sources
}

/// Goes on to the parents of each node that `enter` accepts. Returns the shuffle writers met.
fn walk<L: Lineage>(root: &L, mut enter: impl FnMut(&L) -> bool) -> Vec<L> {
    let (mut shuffles, mut seen) = (Vec::new(), HashSet::default());
    let mut unvisited = vec![root.clone()];
    while let Some(node) = unvisited.pop() {
        for dependency in enter(&node).then(|| node.dependencies()).into_iter().flatten() {
            if seen.insert(dependency.parent().id()) {
                match dependency {
                    Dependency::Narrow(parent, _) => unvisited.push(parent),
                    Dependency::Shuffle(writer) => shuffles.push(writer),
                }
            }
        }
    }
    shuffles
}

/// The cached partitions that one task will read and their holders, in the order of its dependencies.
pub(crate) fn cached_inputs<L: Lineage>(
    root: &L,
    partition: u32,
    cache: &CacheLocations,
) -> impl Iterator<Item = (RddId, u32, ExecutorId)> {
    let (mut seen, mut unvisited) = (HashSet::default(), vec![(root.clone(), partition)]);
    std::iter::from_fn(move || {
        loop {
            let (node, partition) = unvisited.pop()?;
            let rdd = node.id();
            if !seen.insert((rdd, partition)) {
                continue;
            }
            if let Some(holder) = cache.holder(rdd, partition).filter(|_| node.is_persisted()) {
                return Some((rdd, partition, holder));
            }
            for dependency in node.dependencies().into_iter().rev() {
                if let Dependency::Narrow(parent, mapping) = dependency {
                    let partitions = mapping.parents(partition, parent.partitions());
                    unvisited.extend(partitions.rev().map(|index| (parent.clone(), index)));
                }
            }
        }
    })
}
