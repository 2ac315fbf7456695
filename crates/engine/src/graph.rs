//! The operators of a stage, as the event stream describes them.

use std::sync::Arc;

use firesteel_scheduler::Kept;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::{Dependency, Label, Lineage, Node, RddId, StepLabel};

/// A stage with more is described by those nearest its end.
const MAX_OPERATORS: usize = 256;

/// The operators of one stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Graph {
    /// How many partitions the last operator has. A job need not ask for all.
    pub partitions: u32,
    /// Parents come before children. The last one writes the stage's shuffle or its result.
    pub operators: Vec<Vertex>,
    /// Whether earlier operators are left out, because there are too many.
    pub is_partial: bool,
}

/// One operator of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vertex {
    /// Its node.
    pub rdd: RddId,
    /// The user's call that made it.
    pub label: Label,
    /// The user's calls that it stands for, if those are several.
    pub steps: Arc<[StepLabel]>,
    /// Those that it reads in the same task.
    pub parents: Vec<RddId>,
    /// The last operators of the stages whose shuffles it reads.
    pub shuffles: Vec<RddId>,
    /// What it has to do with the cache.
    pub caching: Caching,
}

/// What an operator has to do with the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caching {
    /// Nothing.
    Never,
    /// It stores the partitions that it has to compute.
    Stores,
    /// All its partitions are there.
    Reads,
}

impl Graph {
    pub(crate) fn of(root: &Node, kept: &[Kept]) -> Arc<Self> {
        let (mut seen, mut unvisited) = (HashSet::default(), vec![root.clone()]);
        let mut operators = Vec::new();
        while operators.len() < MAX_OPERATORS
            && let Some(node) = unvisited.pop()
        {
            let (rdd, label, steps) = (node.id(), node.label().clone(), node.steps());
            let caching = match node.is_persisted() {
                true if kept.iter().any(|kept| kept.rdd == rdd && kept.is_whole) => Caching::Reads,
                true => Caching::Stores,
                false => Caching::Never,
            };
            let (mut parents, mut shuffles) = (Vec::new(), Vec::new());
            for edge in node.dependencies().into_iter().filter(|_| caching != Caching::Reads) {
                match edge {
                    Dependency::Shuffle(writer) => shuffles.push(writer.id()),
                    Dependency::Narrow(_, _) if parents.len() == MAX_OPERATORS => {}
                    Dependency::Narrow(parent, _) => {
                        parents.push(parent.id());
                        unvisited.extend(seen.insert(parent.id()).then_some(parent));
                    }
                }
            }
            operators.push(Vertex { rdd, label, steps, parents, shuffles, caching });
        }
        // A node is made after its parents.
        operators.sort_by_key(|vertex| vertex.rdd);
        let (partitions, is_partial) = (root.partitions(), !unvisited.is_empty());
        Arc::new(Self { partitions, operators, is_partial })
    }
}
