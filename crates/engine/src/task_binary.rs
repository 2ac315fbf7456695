//! The task binary: one stage's operators as a flat list, which stops at shuffle boundaries and at
//! RDDs that are cached whole.

use bytes::Bytes;
use firesteel_scheduler::Kept;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::lineage::Body;
use crate::{Dependency, Generation, Layer, Lineage, Node, RddId, ShuffleId};

/// The operators of a stage. Parents come before children, and the last step is the task's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskBinary {
    /// The steps, in that order.
    pub steps: Vec<Step>,
}

/// One operator of a [`TaskBinary`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The node that it belongs to.
    pub rdd: RddId,
    /// For a layer, the generation under which it stores the node's partitions.
    pub generation: Generation,
    /// The serialized operator. It is empty if its layer should find the partition in the cache.
    pub recipe: Bytes,
    /// Its narrow parents, as places in the list of steps.
    pub parents: Vec<u32>,
    /// The shuffles that it reads.
    pub shuffles: Vec<ShuffleId>,
}

impl TaskBinary {
    pub(crate) fn of(root: &Node, kept: &[Kept]) -> Self {
        let kept: HashMap<RddId, Kept> = kept.iter().map(|kept| (kept.rdd, *kept)).collect();
        let mut binary = Self { steps: Vec::new() };
        let mut places: HashMap<RddId, u32> = HashMap::default();
        let mut stack: Vec<(Node, Option<Body>)> = vec![(root.clone(), None)];
        while let Some((node, visited)) = stack.pop() {
            if let Some(body) = visited {
                let generation = kept.get(&node.id()).map(|kept| kept.generation);
                let place = binary.add((node.id(), generation), body, &places);
                places.insert(node.id(), place);
            } else if !places.contains_key(&node.id()) {
                let mut body = node.body();
                let is_cut = body.layers[Layer::Cache as usize].is_some()
                    && kept.get(&node.id()).is_some_and(|kept| kept.is_whole);
                if is_cut {
                    (body.dependencies, body.recipe.bytes) = Default::default();
                }
                let below = stack.len();
                stack.extend(body.dependencies.iter().filter_map(|dependency| match dependency {
                    Dependency::Narrow(parent, _) => Some((parent.clone(), None)),
                    Dependency::Shuffle(_) => None,
                }));
                stack.insert(below, (node, Some(body)));
            }
        }
        binary
    }

    /// Adds a node's operator and its layers, and returns the place of the outermost.
    fn add(
        &mut self,
        (rdd, kept_as): (RddId, Option<Generation>),
        body: Body,
        places: &HashMap<RddId, u32>,
    ) -> u32 {
        let (mut parents, mut shuffles) = (Vec::new(), Vec::new());
        for dependency in &body.dependencies {
            match dependency {
                Dependency::Narrow(parent, _) => parents.push(places[&parent.id()]),
                Dependency::Shuffle(writer) => shuffles.push(ShuffleId(writer.id())),
            }
        }
        let generation = kept_as.unwrap_or_default();
        self.steps.push(Step { rdd, generation, recipe: body.recipe.bytes, parents, shuffles });
        // A layer that another thread has only just put on is not known to the scheduler.
        for layer in body.layers.into_iter().flatten().filter(|_| kept_as.is_some()) {
            let parents = vec![self.steps.len() as u32 - 1];
            self.steps.push(Step {
                rdd,
                generation,
                recipe: layer.bytes,
                parents,
                shuffles: Vec::new(),
            });
        }
        self.steps.len() as u32 - 1
    }
}
