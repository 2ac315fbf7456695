//! An RDD of batches: what both fronts' RDDs are made of.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use firesteel_engine::{
    Dependency, Error, ErrorKind, Label, Lineage, Mapping, Node, RddId, Recipe, Result, StepLabel,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::persistence::Persistence;
use super::{
    Application, Operator, Partitioning, Sink, Split, Stream, operator_recipe, sink_recipe,
};
use crate::batch::Batch;
use crate::ship::{Closure, Function};

/// No RDD may have more partitions.
pub const MAX_PARTITIONS: u32 = 1 << 24;

/// Checks a number of partitions that a user has asked for.
pub fn partition_count<N: TryInto<u32> + Copy + std::fmt::Display>(count: N) -> Result<u32> {
    count.try_into().ok().filter(|count| (1..=MAX_PARTITIONS).contains(count)).ok_or_else(|| {
        Error::new(ErrorKind::InvalidArgument, format!("an RDD cannot have {count} partitions"))
            .hint(format!("ask for 1 to {MAX_PARTITIONS}; a few for each core is usual"))
    })
}

/// Names an operator, and the line of the first caller that is not `#[track_caller]`.
#[track_caller]
pub fn label(operator: &'static str) -> Label {
    let caller = Location::caller();
    Label { operator: operator.into(), file: caller.file().into(), line: caller.line() }
}

/// A node to be.
pub(crate) struct Blueprint {
    pub(crate) partitions: u32,
    pub(crate) dependencies: Vec<Dependency<Node>>,
    pub(crate) recipe: Recipe,
    pub(crate) partitioning: Option<Partitioning>,
    pub(crate) is_barrier: bool,
    pub(crate) width: u32,
}

impl Blueprint {
    pub(crate) fn new(
        partitions: u32,
        dependencies: Vec<Dependency<Node>>,
        operator: impl Operator,
    ) -> Result<Self> {
        let recipe = operator_recipe(operator)?;
        Ok(Self {
            partitions,
            dependencies,
            recipe,
            partitioning: None,
            is_barrier: false,
            width: partitions,
        })
    }

    pub(crate) fn partitioned(self, partitioning: Option<&Partitioning>) -> Self {
        Self { partitioning: partitioning.cloned(), ..self }
    }

    /// Keeps `value` alive for as long as the node can be computed.
    pub(crate) fn keeping(mut self, value: impl Any + Send + Sync) -> Self {
        self.recipe.keeps.push(Arc::new(value));
        self
    }
}

#[derive(Clone)]
pub(crate) struct Planned {
    pub(crate) node: Node,
    pub(crate) partitioning: Option<Partitioning>,
    /// The most partitions that a source or a shuffle of this stage has. Unions do not add to it.
    pub(crate) width: u32,
    pub(crate) persistence: Arc<Mutex<Persistence>>,
}

impl Planned {
    pub(crate) fn partitions(&self) -> u32 {
        self.node.partitions()
    }

    pub(crate) fn narrow(&self, mapping: Mapping) -> Dependency<Node> {
        Dependency::Narrow(self.node.clone(), mapping)
    }
}

/// A lazy collection of batches of type `B`.
///
/// Making one never fails. An error, such as a missing file, is passed on to every dataset that is
/// made from this one, until an action returns it.
pub struct Dataset<B> {
    application: Application,
    planned: Result<Planned>,
    batches: PhantomData<fn() -> B>,
}

impl<B> Clone for Dataset<B> {
    fn clone(&self) -> Self {
        let (application, planned) = (self.application.clone(), self.planned.clone());
        Self { application, planned, batches: PhantomData }
    }
}

impl<B> Dataset<B> {
    pub(crate) fn new(
        application: &Application,
        label: &Label,
        design: impl FnOnce() -> Result<Blueprint>,
    ) -> Self {
        let planned = design().and_then(|blueprint| plan(application, label, blueprint));
        Self { application: application.clone(), planned, batches: PhantomData }
    }

    /// A dataset that stands for an error.
    pub fn failed(application: &Application, error: Error) -> Self {
        Self { application: application.clone(), planned: Err(error), batches: PhantomData }
    }

    /// The same dataset, for a holder that will only use it as a parent.
    pub(crate) fn untyped(&self) -> Dataset<()> {
        let Self { application, planned, .. } = self.clone();
        Dataset { application, planned, batches: PhantomData }
    }

    pub(crate) fn derive<C>(
        &self,
        label: &Label,
        design: impl FnOnce(&Planned) -> Result<Blueprint>,
    ) -> Dataset<C> {
        Dataset::new(&self.application, label, || {
            let parent = self.planned()?;
            let blueprint = design(parent)?;
            let is_shuffled = matches!(blueprint.dependencies[..], [Dependency::Shuffle(_)]);
            Ok(Blueprint {
                width: if is_shuffled { blueprint.width } else { parent.width },
                ..blueprint
            })
        })
    }

    pub(crate) fn planned(&self) -> Result<&Planned> {
        self.planned.as_ref().map_err(Clone::clone)
    }

    /// This dataset's node, to be used in a dataset of `application`.
    pub(crate) fn planned_in(&self, application: &Application) -> Result<&Planned> {
        if !self.application.is(application) {
            let message = "RDDs of two different contexts cannot be combined";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.planned()
    }

    /// The application that it belongs to.
    pub fn application(&self) -> &Application {
        &self.application
    }

    /// Names the user's calls that its node stands for.
    #[must_use]
    pub fn with_steps(self, steps: Arc<[StepLabel]>) -> Self {
        self.planned.iter().for_each(|planned| planned.node.name_steps(steps.clone()));
        self
    }

    /// The id of its node.
    pub fn id(&self) -> Result<RddId> {
        Ok(self.planned()?.node.id())
    }

    /// How many partitions it has.
    pub fn partitions(&self) -> Result<u32> {
        Ok(self.planned()?.partitions())
    }

    /// The partitioner that its keys are known to follow.
    pub fn partitioning(&self) -> Option<&Partitioning> {
        self.planned.as_ref().ok()?.partitioning.as_ref()
    }

    /// Applies an operator to each partition. It finds the partition with [`Split::input`].
    pub fn apply<O: Operator>(
        &self,
        label: &Label,
        operator: O,
        traits: Traits,
    ) -> Dataset<O::Output> {
        self.derive(label, |parent| {
            let dependencies = vec![parent.narrow(Mapping::OneToOne)];
            let blueprint = Blueprint::new(parent.partitions(), dependencies, operator)?;
            let kept = parent.partitioning.as_ref().filter(|_| traits.preserves_partitioning);
            Ok(Blueprint { is_barrier: traits.is_barrier, ..blueprint.partitioned(kept) })
        })
    }

    /// The node that feeds each partition to `sink`: the root of a stage.
    pub(crate) fn sink(&self, label: &Label, sink: impl Sink) -> Result<Node> {
        let parent = self.planned()?;
        let dependencies = vec![parent.narrow(Mapping::OneToOne)];
        let (claim, recipe) = (self.application.driver().claim(), sink_recipe(sink)?);
        Ok(Node::new(claim, label.clone(), parent.partitions(), dependencies, recipe, false))
    }

    /// Frees the output of every shuffle that it comes from. A later job runs them again.
    pub fn drop_shuffles(&self) -> Result<()> {
        for edge in self.planned()?.node.ancestry().flat_map(|node| node.dependencies()) {
            if let Dependency::Shuffle(writer) = edge {
                self.application.driver().free(writer.id());
            }
        }
        Ok(())
    }
}

fn plan(application: &Application, label: &Label, blueprint: Blueprint) -> Result<Planned> {
    let Blueprint { partitions, dependencies, recipe, partitioning, is_barrier, width } = blueprint;
    if partitions > 0 {
        partition_count(partitions)?;
    }
    let claim = application.driver().claim();
    let node = Node::new(claim, label.clone(), partitions, dependencies, recipe, is_barrier);
    Ok(Planned { node, partitioning, width, persistence: Arc::default() })
}

/// What the planner must know about a narrow operator.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// It leaves keys as they are.
    pub preserves_partitioning: bool,
    /// Its stage must run all its tasks at once.
    pub is_barrier: bool,
}

impl Traits {
    /// An operator that may change keys.
    pub const NEW_KEYS: Self = Self { preserves_partitioning: false, is_barrier: false };
    /// An operator that leaves keys as they are.
    pub const SAME_KEYS: Self = Self { preserves_partitioning: true, is_barrier: false };
}

impl<B: Batch> Dataset<B> {
    /// Applies a closure to the stream of each partition.
    pub(crate) fn map_streams<C: Batch, F>(
        &self,
        label: &Label,
        traits: Traits,
        transform: F,
    ) -> Dataset<C>
    where
        F: FnOnce(Stream<B>, &Split) -> Result<Stream<C>> + Closure,
    {
        self.apply(label, MapStreams(Function::new(transform), PhantomData), traits)
    }

    /// Applies a closure, which makes one row of each, to each batch.
    pub fn map_batches<C: Batch, F>(&self, label: &Label, traits: Traits, convert: F) -> Dataset<C>
    where
        F: Fn(B) -> Result<C> + Closure,
    {
        self.map_streams(label, traits, move |input, _| Ok(input.map_batches(convert)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "F: Closure")]
struct MapStreams<B, C, F>(Function<F>, PhantomData<fn(B) -> C>);

impl<B: Batch, C: Batch, F> Operator for MapStreams<B, C, F>
where
    F: FnOnce(Stream<B>, &Split) -> Result<Stream<C>> + Closure,
{
    type Output = C;

    fn compute(&self, split: &Split) -> Result<Stream<C>> {
        self.0.instantiate()?(split.input()?, split)
    }
}
