//! Operators, and how a task finds them again in its task binary.

use std::sync::{Arc, OnceLock};

use firesteel_engine::{
    BlockWriter, CachedPartition, Error, Missing, Origin, Pieces, RddId, Recipe, Result, ResultUse,
    Selection, Step, TaskBinary, TaskCode, TaskEnv, catch_panic,
};

use super::Stream;
use super::stream::with_stack;
use crate::batch::Batch;
use crate::ship::{Erased, Revived, Shippable};

/// How a node of the lineage computes its partitions.
///
/// It is serialized in the driver, and deserialized once per stage in each process that runs tasks.
pub trait Operator: Shippable {
    /// The batches that it yields.
    type Output: Batch;

    /// If its partitions are just those of its parents in a row, where each parent's begin. A task
    /// then goes straight to the partition's owner, however many such operators lie in between.
    fn starts_of_parents(&self) -> Option<Vec<u32>> {
        None
    }

    /// Starts on one partition.
    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>>;

    /// Finds a row again, for an error. It is asked only of an operator with no narrow parent, and
    /// must not run any of the user's code.
    fn origin(&self, _split: &Split, _row: u64) -> Option<Origin> {
        None
    }
}

/// The last step of a stage, which turns its parent's partition into a map output or a result.
pub trait Sink: Shippable {
    /// What the action does with its results.
    fn results(&self) -> ResultUse {
        ResultUse::Held
    }

    /// Consumes one partition.
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()>;
}

/// An [`Operator`] that is known only by what it yields.
trait Compute<B>: Send + Sync {
    fn compute(&self, split: &Split) -> Result<Stream<B>>;

    fn origin(&self, split: &Split, row: u64) -> Option<Origin>;
}

impl<O: Operator> Compute<O::Output> for O {
    fn compute(&self, split: &Split) -> Result<Stream<O::Output>> {
        Operator::compute(self, split)
    }

    fn origin(&self, split: &Split, row: u64) -> Option<Origin> {
        Operator::origin(self, split, row)
    }
}

struct AnyOperator<B> {
    operator: Box<dyn Compute<B>>,
    starts_of_parents: Option<Vec<u32>>,
    /// The first partition and the step of each operator that those starts lead to in the end.
    owners: OnceLock<Vec<(u32, usize)>>,
}

type AnySink = Box<dyn Fn(&Split, &mut BlockWriter) -> Result<()> + Send + Sync>;

pub(crate) fn operator_recipe<O: Operator>(operator: O) -> Result<Recipe> {
    Erased::pack(&operator, |operator: O| AnyOperator {
        starts_of_parents: operator.starts_of_parents(),
        operator: Box::new(operator),
        owners: OnceLock::new(),
    })
}

pub(crate) fn sink_recipe<S: Sink>(sink: S) -> Result<Recipe> {
    Erased::pack(&sink, |sink: S| {
        Box::new(move |split: &Split, out: &mut _| sink.run(split, out)) as AnySink
    })
}

/// What stands under a cache layer when the task binary stops there.
struct Cut;

/// A flat list, so that neither loading nor dropping a long stage recurses.
struct Stage(Vec<(Step, Revived)>);

/// Deserializes a task binary.
pub fn load(binary: TaskBinary) -> Result<Arc<dyn TaskCode>> {
    let revive = |step: Step| {
        let operator =
            if step.recipe.is_empty() { Box::new(Cut) } else { Erased::revive(&step.recipe)? };
        Ok((step, operator))
    };
    Ok(Arc::new(Stage(binary.steps.into_iter().map(revive).collect::<Result<_>>()?)))
}

impl TaskCode for Stage {
    fn run(self: Arc<Self>, task: &TaskEnv, output: &mut BlockWriter) -> Result<()> {
        let (step, partition) = (self.0.len() - 1, task.task().partition);
        self.revived::<AnySink>(step)?(
            &Split { stage: self.clone(), task: task.clone(), step, partition },
            output,
        )
    }
}

impl Stage {
    fn revived<T: 'static>(&self, step: usize) -> Result<&T> {
        self.0[step]
            .1
            .downcast_ref()
            .ok_or_else(|| Error::internal("an operator yields another type than its child reads"))
    }

    fn owners<B: 'static>(&self, union: usize) -> Vec<(u32, usize)> {
        let (mut owners, mut unvisited) = (Vec::new(), vec![(0, union)]);
        while let Some((first, step)) = unvisited.pop() {
            match self.revived(step) {
                Ok(AnyOperator::<B> { starts_of_parents: Some(starts), .. }) => {
                    let parents = starts.iter().zip(&self.0[step].0.parents).rev();
                    unvisited
                        .extend(parents.map(|(start, &parent)| (first + start, parent as usize)));
                }
                _ => owners.push((first, step)),
            }
        }
        owners
    }
}

/// One partition of one node, within a running task.
#[derive(Clone)]
pub struct Split {
    stage: Arc<Stage>,
    task: TaskEnv,
    step: usize,
    partition: u32,
}

impl Split {
    /// The partition to compute. It need not be the task's own, as under a union.
    pub fn partition(&self) -> u32 {
        self.partition
    }

    /// The running task.
    pub fn task(&self) -> &TaskEnv {
        &self.task
    }

    /// The node that is being computed.
    pub fn rdd(&self) -> RddId {
        self.step().rdd
    }

    /// The name under which a layer stores this partition.
    pub(crate) fn stored_name(&self) -> CachedPartition {
        let Step { rdd, generation, .. } = *self.step();
        CachedPartition { rdd, generation, partition: self.partition }
    }

    /// The same partition of the only parent.
    pub fn input<B: Batch>(&self) -> Result<Stream<B>> {
        self.parent(0, self.partition)
    }

    /// Spark's `iterator`: a partition of a narrow parent, from its cache, else from its
    /// checkpoint, else from its `compute`. The first two are layers around the third.
    pub fn parent<B: Batch>(&self, parent: usize, partition: u32) -> Result<Stream<B>> {
        let step = self.step().parents[parent] as usize;
        let mut split = Self { step, partition, ..self.clone() };
        if self.stage.0[step].1.is::<Cut>() {
            let missing = Some(Missing::Cached(split.rdd(), partition));
            return Err(self
                .task
                .note(Error::fetch_failed("a partition has left the cache", missing)));
        }
        if let operator @ AnyOperator::<B> { starts_of_parents: Some(_), .. } =
            self.stage.revived(step)?
        {
            let owners = operator.owners.get_or_init(|| self.stage.owners::<B>(step));
            let (start, step) =
                owners[owners.partition_point(|&(start, _)| start <= partition) - 1];
            (split.step, split.partition) = (step, partition - start);
        }
        split.compute()
    }

    fn compute<B: Batch>(self) -> Result<Stream<B>> {
        let (AnyOperator::<B> { operator, .. }, node) =
            (self.stage.revived(self.step)?, self.rdd());
        let stream = with_stack(|| catch_panic(|| operator.compute(&self)));
        let stream = stream.map_err(|error| error.in_node(node))?.in_node(node);
        if !self.step().parents.is_empty() {
            return Ok(stream);
        }
        Ok(stream.into_input(move |row| {
            self.stage.revived::<AnyOperator<B>>(self.step).ok()?.operator.origin(&self, row)
        }))
    }

    /// The place among the narrow parents of the one with this id.
    pub(crate) fn parent_index(&self, rdd: RddId) -> Option<usize> {
        self.step().parents.iter().position(|&step| self.stage.0[step as usize].0.rdd == rdd)
    }

    /// Pieces of the shuffle that the node reads.
    pub fn shuffle(&self, selection: Selection) -> Result<Pieces> {
        self.task.shuffle(self.step().shuffles[0], selection)
    }

    fn step(&self) -> &Step {
        &self.stage.0[self.step].0
    }
}
