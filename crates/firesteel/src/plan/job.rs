//! Runs a sink over a dataset, and hands the results to a result handler.

use std::marker::PhantomData;
use std::time::Instant;

use firesteel_engine::{
    BlockWriter, Error, ErrorKind, JobResult, Label, Lineage, Node, Progress, RddId, Result,
    ResultPieces,
};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Application, Dataset, Sink, Split, Stream};
use crate::batch::{Batch, Record};
use crate::codec;
use crate::ship::{Closure, Function};

/// What each task of a job wrote, in the order of the partitions asked for.
pub type Results = Vec<ResultPieces>;

impl Application {
    /// Passes each result to `handler` as it arrives. Returns whether all came before `deadline`.
    /// Streamed results may be of any size.
    pub(crate) fn run(
        &self,
        root: &Node,
        partitions: Vec<u32>,
        (deadline, is_streamed): (Option<Instant>, bool),
        handler: &mut dyn FnMut(JobResult) -> Result<()>,
    ) -> Result<bool> {
        if let Some(missing) = partitions.iter().find(|&&index| index >= root.partitions()) {
            let message =
                format!("an RDD of {} partitions has no partition {missing}", root.partitions());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let mut job =
            self.driver().submit(root.clone(), partitions, self.job_properties(is_streamed))?;
        loop {
            match job.wait(deadline)? {
                Progress::Result(result) => handler(result)?,
                Progress::Finished => return Ok(true),
                Progress::TimedOut => return Ok(false),
            }
        }
    }

    /// Does the follow-ups of `root` and its ancestors. One that fails is kept for the next job.
    fn follow_up(&self, root: &Node) -> Result<()> {
        if self.follow_ups.lock().is_empty() {
            return Ok(());
        }
        let ancestors: HashSet<RddId> = root.ancestry().map(|node| node.id()).collect();
        loop {
            let is_due = |(node, _): &mut (Node, _)| ancestors.contains(&node.id());
            let Some(mut due) = self.follow_ups.lock().extract_if(.., is_due).next() else {
                return Ok(());
            };
            if let Err(error) = due.1(self) {
                self.follow_ups.lock().push(due);
                return Err(error);
            }
        }
    }
}

impl<B: Batch> Dataset<B> {
    /// Runs a job over the listed partitions, or all, and passes each result to `handler` as it
    /// arrives. At `deadline` the job is cancelled, which is no error.
    pub fn run_with(
        &self,
        label: &Label,
        sink: impl Sink,
        partitions: Option<Vec<u32>>,
        deadline: Option<Instant>,
        mut handler: impl FnMut(JobResult) -> Result<()>,
    ) -> Result<()> {
        let (is_streamed, root) = (sink.is_streamed(), self.sink(label, sink)?);
        let partitions = partitions.unwrap_or_else(|| (0..root.partitions()).collect());
        match self.application().run(&root, partitions, (deadline, is_streamed), &mut handler)? {
            true => self.application().follow_up(&root),
            false => Ok(()),
        }
    }

    /// Runs a job over the listed partitions, or all, and returns the results in that order.
    pub fn run(
        &self,
        label: &Label,
        sink: impl Sink,
        partitions: Option<Vec<u32>>,
    ) -> Result<Results> {
        let count = partitions.as_ref().map_or(self.partitions()? as usize, Vec::len);
        let mut results = Vec::from_iter(std::iter::repeat_with(|| None).take(count));
        self.run_with(label, sink, partitions, None, |JobResult { index, pieces }| {
            results[index as usize] = Some(pieces);
            Ok(())
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Runs a job in which a closure turns each partition into one value.
    pub fn summarize<U: Record, F>(
        &self,
        label: &Label,
        partitions: Option<Vec<u32>>,
        summarize: F,
    ) -> Result<Vec<U>>
    where
        F: FnOnce(Stream<B>, &Split) -> Result<U> + Closure,
    {
        let sink = Summarize(Function::new(summarize), PhantomData);
        let results = self.run(label, sink, partitions)?;
        results.into_iter().flatten().map(|piece| codec::from_bytes(&piece?)).collect()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "F: Closure")]
struct Summarize<B, U, F>(Function<F>, PhantomData<fn(B) -> U>);

impl<B: Batch, U: Record, F> Sink for Summarize<B, U, F>
where
    F: FnOnce(Stream<B>, &Split) -> Result<U> + Closure,
{
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        output.write(0, &codec::to_bytes(&self.0.instantiate()?(split.input()?, split)?)?)
    }
}
