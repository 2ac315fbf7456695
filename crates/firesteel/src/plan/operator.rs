//! Operators, and how a task finds them again in its task binary.

use std::sync::Arc;

use firesteel_engine::{
    BlockWriter, Error, Pieces, RddId, Recipe, Result, Selection, Step, TaskBinary, TaskCode,
    TaskEnv,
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

    /// Starts on one partition.
    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>>;
}

/// The last step of a stage, which turns its parent's partition into a map output or a result.
pub trait Sink: Shippable {
    /// Consumes one partition.
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()>;
}

type AnyOperator<B> = Box<dyn Fn(&Split) -> Result<Stream<B>> + Send + Sync>;
type AnySink = Box<dyn Fn(&Split, &mut BlockWriter) -> Result<()> + Send + Sync>;

pub(crate) fn operator_recipe<O: Operator>(operator: O) -> Result<Recipe> {
    let erase = |operator: O| Box::new(move |split: &Split| operator.compute(split)) as _;
    let bytes = Erased::pack::<O, AnyOperator<O::Output>>(&operator, erase)?;
    Ok(Recipe { bytes, keeps: Arc::new(operator) })
}

pub(crate) fn sink_recipe<S: Sink>(sink: S) -> Result<Recipe> {
    let erase = |sink: S| Box::new(move |split: &Split, out: &mut _| sink.run(split, out)) as _;
    let bytes = Erased::pack::<S, AnySink>(&sink, erase)?;
    Ok(Recipe { bytes, keeps: Arc::new(sink) })
}

/// A flat list, so that neither loading nor dropping a long stage recurses.
struct Stage(Vec<(Step, Revived)>);

/// Deserializes a task binary.
pub fn load(binary: TaskBinary) -> Result<Arc<dyn TaskCode>> {
    let revive = |step: Step| Erased::revive(&step.recipe).map(|operator| (step, operator));
    Ok(Arc::new(Stage(binary.steps.into_iter().map(revive).collect::<Result<_>>()?)))
}

impl TaskCode for Stage {
    fn run(self: Arc<Self>, task: &TaskEnv, output: &mut BlockWriter) -> Result<()> {
        let (step, partition) = (self.0.len() - 1, task.task().partition);
        let split = Split { stage: self, task: task.clone(), step, partition };
        split.revived::<AnySink>()?(&split, output)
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

    /// The same partition of the only parent.
    pub fn input<B: Batch>(&self) -> Result<Stream<B>> {
        self.parent(0, self.partition)
    }

    /// Spark's `iterator`: a partition of a narrow parent, from its cache, else from its
    /// checkpoint, else from its `compute`. The first two are layers around the third.
    pub fn parent<B: Batch>(&self, parent: usize, partition: u32) -> Result<Stream<B>> {
        let step = self.step().parents[parent] as usize;
        let split = Self { step, partition, ..self.clone() };
        with_stack(|| split.revived::<AnyOperator<B>>()?(&split))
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

    fn revived<T: 'static>(&self) -> Result<&T> {
        let revived = self.stage.0[self.step].1.downcast_ref();
        revived
            .ok_or_else(|| Error::internal("an operator yields another type than its child reads"))
    }
}
