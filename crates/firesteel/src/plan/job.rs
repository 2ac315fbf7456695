//! Runs a sink over a dataset, and hands the results to a result handler.

use std::marker::PhantomData;
use std::time::Instant;

use firesteel_engine::{
    BlockWriter, Error, ErrorKind, Job, JobResult, Label, Lineage, Node, Progress, RddId, Result,
    ResultPieces, ResultUse,
};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Application, Dataset, Sink, Split, Stream};
use crate::batch::{Batch, Record};
use crate::codec;
use crate::ship::{Closure, Function};

/// What each task of a job wrote, in the order of the partitions asked for.
pub type Results = Vec<ResultPieces>;

/// A job that has been submitted. Dropping it cancels it.
pub(crate) struct Running {
    job: Job,
    root: Node,
    arrived: Vec<Option<ResultPieces>>,
}

impl Running {
    /// The job's result handler. Returns whether all results have come before `deadline`.
    pub(crate) fn wait(&mut self, deadline: Option<Instant>) -> Result<bool> {
        loop {
            match self.job.wait(deadline)? {
                Progress::Result(JobResult { index, pieces }) => {
                    self.arrived[index as usize] = Some(pieces)
                }
                Progress::Restarted => self.arrived.fill_with(|| None),
                Progress::Finished => return Ok(true),
                Progress::TimedOut => return Ok(false),
            }
        }
    }
}

impl Application {
    pub(crate) fn submit(
        &self,
        root: Node,
        partitions: Vec<u32>,
        results: ResultUse,
    ) -> Result<Running> {
        if let Some(missing) = partitions.iter().find(|&&index| index >= root.partitions()) {
            let message =
                format!("an RDD of {} partitions has no partition {missing}", root.partitions());
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let arrived = Vec::from_iter(partitions.iter().map(|_| None));
        let job = self.driver().submit(root.clone(), partitions, self.job_properties(results))?;
        Ok(Running { job, root, arrived })
    }

    /// Waits for a job. At `deadline` it is cancelled, and the results so far are returned.
    pub(crate) fn finish(&self, mut job: Running, deadline: Option<Instant>) -> Result<Results> {
        if job.wait(deadline)? {
            self.follow_up(&job.root)?;
        }
        Ok(job.arrived.into_iter().flatten().collect())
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
    /// Runs a job over the listed partitions, or all, and returns the results in that order.
    pub fn run(
        &self,
        label: &Label,
        sink: impl Sink,
        partitions: Option<Vec<u32>>,
    ) -> Result<Results> {
        self.application().finish(self.submit(label, sink, partitions)?, None)
    }

    /// Starts such a job.
    pub(crate) fn submit(
        &self,
        label: &Label,
        sink: impl Sink,
        partitions: Option<Vec<u32>>,
    ) -> Result<Running> {
        let (usage, root) = (sink.results(), self.sink(label, sink)?);
        let partitions = partitions.unwrap_or_else(|| (0..root.partitions()).collect());
        self.application().submit(root, partitions, usage)
    }

    /// Runs a job in which a closure turns each partition into one value.
    pub(crate) fn summarize<U: Record, F>(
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
