//! The actions that bring rows to the driver, or count them.

use std::marker::PhantomData;

use firesteel_engine::{BlockWriter, Generation, Label, Result, ResultUse};
use serde::{Deserialize, Serialize};

use super::FrameWriter;
use crate::batch::{Batch, MAX_ROWS, Records};
use crate::plan::{Dataset, Results, Sink, Split, Stream};

/// `take` tries this many times as many partitions in each job as it has seen so far.
const SCALE_UP: u32 = 4;

/// Sends the driver a partition's rows, or the first so many.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Collect<B> {
    limit: usize,
    results: ResultUse,
    batches: PhantomData<fn(B)>,
}

impl<B> Collect<B> {
    pub(super) const ALL: Self =
        Self { limit: usize::MAX, results: ResultUse::Held, batches: PhantomData };
    pub(super) const STREAMED: Self = Self { results: ResultUse::Streamed, ..Self::ALL };
}

impl<B: Records> Sink for Collect<B> {
    fn results(&self) -> ResultUse {
        self.results
    }

    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        FrameWriter::new(0).write_stream(&mut split.input::<B>()?, self.limit, output)
    }
}

/// Computes a partition for the sake of what its functions do on the way.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Drain<B>(PhantomData<fn(B)>);

impl<B: Batch> Sink for Drain<B> {
    fn results(&self) -> ResultUse {
        ResultUse::Effects
    }

    fn run(&self, split: &Split, _: &mut BlockWriter) -> Result<()> {
        split.input::<B>()?.count_rows().map(drop)
    }
}

pub(super) fn decode<B: Records>(results: Results) -> impl Iterator<Item = Result<B>> + Send {
    results.into_iter().flatten().map(|piece| B::decode_all(&[piece?]))
}

impl<B: Batch> Stream<B> {
    /// Counts the remaining rows, without copying cached ones.
    pub(crate) fn count_rows(mut self) -> Result<u64> {
        let mut rows = 0;
        while let Some(batch) = self.lend(MAX_ROWS)? {
            rows += batch.len() as u64;
        }
        Ok(rows)
    }
}

impl<B: Batch> Dataset<B> {
    /// The number of rows.
    pub fn count(&self, label: &Label) -> Result<u64> {
        Ok(self.summarize(label, None, |input, _| input.count_rows())?.into_iter().sum())
    }

    /// Computes all rows for the effects of the functions. A rollback cannot start it again.
    pub fn drain(&self, label: &Label) -> Result<()> {
        self.run(label, Drain::<B>(PhantomData), None).map(drop)
    }

    pub(super) fn generation(&self) -> Generation {
        self.application().driver().latest_generation()
    }

    /// Whether the rows of a job from before `since` may not fit those of a job from after it.
    pub(super) fn has_changed(&self, since: Generation) -> Result<bool> {
        Ok(self.application().driver().has_changed(&self.planned()?.node, since))
    }
}

impl<B: Records> Dataset<B> {
    /// The rows of the listed partitions, or of all. Each batch is decoded when its turn comes.
    pub fn collect_batches(
        &self,
        label: &Label,
        partitions: Option<Vec<u32>>,
    ) -> Result<impl Iterator<Item = Result<B>> + Send + use<B>> {
        self.run(label, Collect::<B>::ALL, partitions).map(decode)
    }

    /// The same as one batch.
    pub fn collect(&self, label: &Label, partitions: Option<Vec<u32>>) -> Result<B> {
        let mut batches = self.collect_batches(label, partitions)?;
        batches.try_fold(B::default(), |mut all, batch| all.append(batch?).map(|()| all))
    }

    /// The first `count` rows, from as few partitions as will do.
    pub fn take(&self, label: &Label, count: usize) -> Result<B> {
        self.application().driver().check_running()?;
        loop {
            let since = self.generation();
            let rows = self.take_in_several_jobs(label, count)?;
            if !self.has_changed(since)? {
                return Ok(rows);
            }
        }
    }

    fn take_in_several_jobs(&self, label: &Label, count: usize) -> Result<B> {
        let (mut rows, mut seen, partitions) = (B::default(), 0, self.partitions()?);
        while rows.len() < count && seen < partitions {
            let next = seen..(seen * (SCALE_UP + 1)).clamp(1, partitions);
            seen = next.end;
            let sink = Collect::<B> { limit: count - rows.len(), ..Collect::ALL };
            for more in decode::<B>(self.run(label, sink, Some(next.collect()))?) {
                let mut more = more?;
                rows.append(more.split_to(more.len().min(count - rows.len())))?;
            }
        }
        Ok(rows)
    }
}
