//! The lineage graph, as the driver holds it: recipes, not data.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::claim::{Output, Pin};
use crate::{Claim, Dependency, Lineage, RddId};

/// A serialized operator.
#[derive(Clone)]
pub struct Recipe {
    /// What a [`Loader`](crate::Loader) makes the operator from.
    pub bytes: Bytes,
    /// Whatever must stay alive in the driver while the bytes can be run, such as broadcasts.
    pub keeps: Vec<Arc<dyn Any + Send + Sync>>,
}

/// What a node is called in errors and reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    /// The operator, such as `reduce_by_key`.
    pub operator: Cow<'static, str>,
    /// The file of the user's call.
    pub file: Cow<'static, str>,
    /// The line of the user's call.
    pub line: u32,
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {}:{}", self.operator, self.file, self.line)
    }
}

/// One of several calls that a front has made one node of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepLabel {
    /// The call.
    pub label: Label,
    /// The same in every node that is made of this call.
    pub id: u64,
}

/// An operator that can be put around a node after the node was made. Later ones are outer ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Reads a partition from the cache, or computes and stores it.
    Cache,
    /// Writes partitions to the checkpoint as they are computed.
    Checkpoint,
}

/// A handle to one node of the lineage. The one that [`new`](Self::new) returns, and its clones,
/// also pin the outputs that the node would be computed from.
#[derive(Clone)]
pub struct Node(Arc<Shared>, Option<Arc<Pin>>);

struct Shared {
    claim: Claim,
    label: Label,
    steps: OnceLock<Arc<[StepLabel]>>,
    partitions: u32,
    is_barrier: bool,
    body: Mutex<Body>,
    pin: Weak<Pin>,
    holds_only_copy: AtomicBool,
}

#[derive(Clone)]
pub(crate) struct Body {
    pub(crate) recipe: Recipe,
    pub(crate) dependencies: Vec<Dependency<Node>>,
    pub(crate) layers: [Option<Recipe>; 2],
}

impl Node {
    /// A node that takes its id from `claim`. A barrier node makes its stage a barrier stage.
    pub fn new(
        claim: Claim,
        label: Label,
        partitions: u32,
        mut dependencies: Vec<Dependency<Node>>,
        recipe: Recipe,
        is_barrier: bool,
    ) -> Self {
        let mut parents = Vec::new();
        for dependency in &mut dependencies {
            if let Dependency::Shuffle(writer) = dependency {
                writer.set_output(Output::Shuffle);
            }
            let (Dependency::Narrow(parent, _) | Dependency::Shuffle(parent)) = dependency;
            parents.extend(parent.1.take());
        }
        let own = Pin::new(&claim, parents);
        let (pin, holds_only_copy) = (Arc::downgrade(&own), AtomicBool::new(false));
        let body = Mutex::new(Body { recipe, dependencies, layers: [None, None] });
        let steps = OnceLock::new();
        Self(
            Arc::new(Shared {
                claim,
                label,
                steps,
                partitions,
                is_barrier,
                body,
                pin,
                holds_only_copy,
            }),
            Some(own),
        )
    }

    fn set_output(&self, output: Output) {
        self.0.claim.expect_blocks();
        self.0.pin.upgrade().inspect(|pin| pin.set_output(output));
    }

    /// Has its cached partitions kept for as long as the node exists, pinned or not.
    pub fn keep_cache(&self) {
        self.0.holds_only_copy.store(true, Ordering::Relaxed);
        self.set_output(Output::OnlyCopy);
    }

    pub(crate) fn release_ancestors(&self) {
        self.0.pin.upgrade().inspect(|pin| pin.release_ancestors());
    }

    /// What the node is called.
    pub fn label(&self) -> &Label {
        &self.0.label
    }

    /// Names the calls that the node stands for. Only the first names count.
    pub fn name_steps(&self, steps: Arc<[StepLabel]>) {
        let _ = self.0.steps.set(steps);
    }

    pub(crate) fn steps(&self) -> Arc<[StepLabel]> {
        self.0.steps.get().cloned().unwrap_or_default()
    }

    /// This node and all that it is computed from, each once.
    pub fn ancestry(&self) -> impl Iterator<Item = Self> + use<> {
        let (mut seen, mut unvisited) = (HashSet::default(), vec![self.clone()]);
        std::iter::from_fn(move || {
            let node = unvisited.pop()?;
            let parents = node.dependencies().into_iter().map(|edge| edge.parent().clone());
            unvisited.extend(parents.filter(|parent| seen.insert(parent.id())));
            Some(node)
        })
    }

    /// Puts a layer around the node or takes it off, for all stages that start from now on.
    pub fn set_layer(&self, layer: Layer, recipe: Option<Recipe>) {
        if layer == Layer::Cache {
            self.set_output(if recipe.is_some() { Output::Cache } else { Output::Nothing });
        }
        self.0.claim.expect_blocks();
        self.0.body.lock().layers[layer as usize] = recipe;
    }

    /// Replaces the node's operator and all its ancestors with a recipe that needs no parent.
    pub(crate) fn cut(&self, recipe: Recipe) {
        let mut body = self.0.body.lock();
        body.recipe = recipe;
        body.layers[Layer::Checkpoint as usize] = None;
        body.dependencies.clear();
        self.0.pin.upgrade().inspect(|pin| pin.release_all());
    }

    pub(crate) fn body(&self) -> Body {
        self.0.body.lock().clone()
    }
}

impl Lineage for Node {
    fn id(&self) -> RddId {
        self.0.claim.id()
    }

    fn partitions(&self) -> u32 {
        self.0.partitions
    }

    fn dependencies(&self) -> Vec<Dependency<Self>> {
        self.0.body.lock().dependencies.clone()
    }

    fn is_persisted(&self) -> bool {
        self.0.body.lock().layers[Layer::Cache as usize].is_some()
    }

    fn is_kept(&self) -> bool {
        self.0.body.lock().layers.iter().any(Option::is_some)
    }

    fn is_pinned(&self) -> bool {
        self.0.pin.strong_count() > 0 || self.0.holds_only_copy.load(Ordering::Relaxed)
    }

    fn is_barrier(&self) -> bool {
        self.0.is_barrier
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}] {}", self.id(), self.label())
    }
}

/// Takes ancestors apart in a loop; the derived drop would recurse once per node.
impl Drop for Shared {
    fn drop(&mut self) {
        let mut edges = std::mem::take(&mut self.body.get_mut().dependencies);
        while let Some(Dependency::Narrow(parent, _) | Dependency::Shuffle(parent)) = edges.pop() {
            if let Some(mut parent) = Arc::into_inner(parent.0) {
                edges.append(&mut parent.body.get_mut().dependencies);
            }
        }
    }
}
