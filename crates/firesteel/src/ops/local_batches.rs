//! Brings the driver one partition after another, each by a job of its own.

use std::ops::Range;

use firesteel_engine::{Error, Generation, Label, Result};

use super::actions::{Collect, decode};
use crate::batch::Records;
use crate::plan::{Dataset, Results, Running};

struct Fetcher<B> {
    data: Dataset<B>,
    label: Label,
    to_come: Range<u32>,
    prefetches: bool,
    /// The job for the first of the partitions to come. Its error waits for that partition's turn.
    prefetched: Option<Result<Running>>,
    /// The generation of the partitions that the user has had, if there are any.
    seen_in: Option<Generation>,
}

impl<B: Records> Fetcher<B> {
    fn submit(&self, partition: u32) -> Result<Running> {
        self.data.submit(&self.label, Collect::<B>::STREAMED, Some(vec![partition]))
    }

    fn fetch(&mut self, partition: u32) -> Result<Results> {
        loop {
            let since = self.seen_in.unwrap_or_else(|| self.data.generation());
            let job = self.prefetched.take().unwrap_or_else(|| self.submit(partition))?;
            let results = self.data.application().finish(job, None)?;
            if !self.data.has_changed(since)? {
                self.seen_in = Some(since);
                return Ok(results);
            } else if self.seen_in.is_some() {
                return Err(Error::rolled_back());
            }
        }
    }
}

impl<B: Records> Iterator for Fetcher<B> {
    type Item = Result<Results>;

    fn next(&mut self) -> Option<Result<Results>> {
        let partition = self.to_come.next()?;
        let results = self.fetch(partition);
        if results.is_err() {
            self.to_come = 0..0;
        } else if self.prefetches && !self.to_come.is_empty() {
            self.prefetched = Some(self.submit(self.to_come.start));
        }
        Some(results)
    }
}

impl<B: Records> Dataset<B> {
    /// All rows in order. An error ends them. A partition's job starts when its turn comes, or with
    /// `prefetches` one turn earlier.
    pub fn local_batches(
        &self,
        label: Label,
        prefetches: bool,
    ) -> impl Iterator<Item = Result<B>> + Send + use<B> {
        let (data, to_come) = (self.clone(), 0..self.partitions().unwrap_or(1));
        let fetcher = Fetcher { data, label, to_come, prefetches, prefetched: None, seen_in: None };
        fetcher.flat_map(|results| {
            let (results, error) =
                results.map_or_else(|e| (Vec::new(), Some(e)), |all| (all, None));
            decode(results).chain(error.map(Err))
        })
    }
}
