//! The `iterator` of a partition: batches that are computed as they are pulled.

use std::ops::Deref;
use std::sync::Arc;

use firesteel_engine::{Error, Origin, RddId, Result, TaskEnv, catch_panic};

use super::Trail;
use crate::allocator::thread_net_bytes;
use crate::batch::{Batch, MAX_ROWS, Pace, Records};

/// A batch that may belong to the cache.
pub enum Lent<B> {
    /// It was computed for this reader.
    Owned(B),
    /// Others read it too.
    Shared {
        /// The batch.
        batch: Arc<B>,
        /// Copies some of its rows, for a reader that does not know them to be `Records`.
        gather: fn(&B, &[u32]) -> B,
    },
}

impl<B> Deref for Lent<B> {
    type Target = B;

    fn deref(&self) -> &B {
        match self {
            Self::Owned(batch) => batch,
            Self::Shared { batch, .. } => batch,
        }
    }
}

/// What an operator computes for one partition.
pub trait Source<B>: 'static {
    /// The next batch, or none at the end.
    ///
    /// A user's function must not run for more than `want` rows. Apart from that a batch may have
    /// any size, empty too: the [`Stream`] evens them out.
    fn pull(&mut self, want: usize) -> Result<Option<B>>;

    /// The same for a reader that only looks, which saves the cache a copy.
    fn lend(&mut self, want: usize) -> Result<Option<Lent<B>>> {
        Ok(self.pull(want)?.map(Lent::Owned))
    }
}

impl<B, F: FnMut(usize) -> Result<Option<B>> + 'static> Source<B> for F {
    fn pull(&mut self, want: usize) -> Result<Option<B>> {
        self(want)
    }
}

/// A [`Source`] that can be interrupted, and whose batches are neither empty nor too large.
pub struct Stream<B> {
    /// Dropped as soon as it ends, which frees all that it holds.
    source: Option<Box<dyn Source<B>>>,
    /// Rows that came before they were wanted, last batch first.
    surplus: Vec<B>,
    pace: Pace,
    task: TaskEnv,
    /// How many rows it has handed out.
    next_row: u64,
    trail: Trail,
    /// The node to name in an error.
    node: Option<RddId>,
    /// Whether its rows count as records that the task has read.
    is_input: bool,
}

impl<B: Batch> Stream<B> {
    /// Wraps a source in the task that it is for.
    pub fn new(task: &TaskEnv, source: impl Source<B>) -> Self {
        let (source, task) = (Some(Box::new(source) as _), task.clone());
        let (surplus, pace, next_row, trail, node, is_input) = Default::default();
        Self { source, surplus, pace, task, next_row, trail, node, is_input }
    }

    /// A stream whose source reads this one, and whose rows have `trail`.
    pub fn derive<C: Batch>(
        mut self,
        trail: Trail,
        mut pull: impl FnMut(&mut Self, usize) -> Result<Option<C>> + 'static,
    ) -> Stream<C> {
        Stream::new(&self.task.clone(), move |want| pull(&mut self, want)).with_trail(trail)
    }

    /// Says how to find where its rows came from.
    #[must_use]
    pub fn with_trail(mut self, trail: Trail) -> Self {
        self.trail = trail;
        self
    }

    /// Makes it an input of the stage, whose rows are counted and can be found again by number.
    pub(crate) fn into_input(
        mut self,
        find: impl Fn(u64) -> Option<Origin> + Send + Sync + 'static,
    ) -> Self {
        self.is_input = true;
        self.with_trail(Trail::input(find))
    }

    pub(super) fn in_node(mut self, node: RddId) -> Self {
        self.node.get_or_insert(node);
        self
    }

    /// The way back from its rows.
    pub fn trail(&self) -> &Trail {
        &self.trail
    }

    /// The number of the next row.
    pub fn next_row(&self) -> u64 {
        self.next_row
    }

    /// Runs work on the last so many rows that were handed out. It counts those that it is done
    /// with, and if it fails the error says where the next one came from.
    #[inline]
    pub(crate) fn blaming<T>(
        &self,
        rows: usize,
        work: impl FnOnce(&mut usize) -> Result<T>,
    ) -> Result<T> {
        let mut done = 0;
        catch_panic(|| work(&mut done)).map_err(|error| {
            let lead = self.trail.follow(self.next_row - (rows - done) as u64);
            error.with_origin(lead.and_then(|lead| lead.origin()).unwrap_or_default())
        })
    }

    /// A stream of the batches of an iterator.
    pub fn of(task: &TaskEnv, mut batches: impl Iterator<Item = Result<B>> + 'static) -> Self {
        Self::new(task, move |_| batches.next().transpose())
    }

    /// A stream of the batches of each of `streams` in turn, each opened when its turn comes.
    pub fn chain(
        task: &TaskEnv,
        mut streams: impl Iterator<Item = Result<Self>> + 'static,
    ) -> Self {
        let mut open: Option<Self> = None;
        Self::new(task, move |want| {
            if let Some(batch) = open.as_mut().map_or(Ok(None), |stream| stream.pull(want))? {
                return Ok(Some(batch));
            }
            open = streams.next().transpose()?;
            Ok(open.as_ref().map(|_| B::default()))
        })
    }

    /// The task that the stream is for.
    pub fn task(&self) -> &TaskEnv {
        &self.task
    }

    /// From one to `want` rows, or none at the end.
    pub fn pull(&mut self, want: usize) -> Result<Option<B>> {
        let batch = self.cut_next(want)?;
        self.next_row += batch.as_ref().map_or(0, B::len) as u64;
        Ok(batch)
    }

    fn cut_next(&mut self, want: usize) -> Result<Option<B>> {
        self.task.check_interrupt()?;
        if self.surplus.is_empty() {
            match self.draw(want, Source::pull, B::len)? {
                Some(batch) if batch.len() > want.min(MAX_ROWS) => {
                    self.surplus = batch.into_chunks(MAX_ROWS)
                }
                fitting => return Ok(fitting),
            }
            self.surplus.reverse();
        }
        Ok(match self.surplus.last_mut() {
            Some(batch) if batch.len() > want => Some(batch.split_to(want)),
            _ => self.surplus.pop(),
        })
    }

    /// Like [`pull`](Self::pull), but a cached batch is not copied, and so not cut to size either.
    pub(crate) fn lend(&mut self, want: usize) -> Result<Option<Lent<B>>> {
        self.task.check_interrupt()?;
        if self.surplus.is_empty() {
            match self.draw(want, Source::lend, |lent| lent.len())? {
                Some(Lent::Owned(batch)) => self.surplus = batch.into_chunks(MAX_ROWS),
                shared => {
                    self.next_row += shared.as_ref().map_or(0, |lent| lent.len()) as u64;
                    return Ok(shared);
                }
            }
            self.surplus.reverse();
        }
        Ok(self.pull(want)?.map(Lent::Owned))
    }

    /// Asks the source until it has rows, for more each time so that a strict filter is not slow.
    fn draw<T>(
        &mut self,
        mut want: usize,
        ask: impl Fn(&mut dyn Source<B>, usize) -> Result<Option<T>>,
        rows: impl Fn(&T) -> usize,
    ) -> Result<Option<T>> {
        while let Some(source) = &mut self.source {
            let before = thread_net_bytes();
            let drawn =
                with_stack(|| catch_panic(|| ask(&mut **source, want.min(self.pace.rows()))));
            let Some(batch) =
                drawn.map_err(|error| self.node.into_iter().fold(error, Error::in_node))?
            else {
                with_stack(|| self.source = None);
                break;
            };
            self.pace.observe(rows(&batch), (thread_net_bytes() - before).max(0) as usize);
            if self.is_input {
                self.task.count_records(rows(&batch))?;
            }
            if rows(&batch) > 0 {
                return Ok(Some(batch));
            }
            self.task.check_interrupt()?;
            want = want.saturating_mul(2);
        }
        Ok(None)
    }

    /// Applies `convert`, which makes one row of each, to each batch.
    pub fn map_batches<C: Batch>(
        self,
        mut convert: impl FnMut(B) -> Result<C> + 'static,
    ) -> Stream<C> {
        let trail = self.trail.clone();
        self.derive(trail, move |input, want| input.pull(want)?.map(&mut convert).transpose())
    }

    /// All remaining rows as one batch.
    pub fn concat(mut self) -> Result<B> {
        self.try_fold(B::default(), |mut all, batch| all.append(batch?).map(|()| all))
    }
}

impl<B: Records> Stream<B> {
    /// Reads on to the row with this number, and shows it.
    pub(crate) fn origin_at(mut self, row: u64) -> Option<Origin> {
        loop {
            let first = self.next_row;
            let batch = self.lend(MAX_ROWS).ok()??;
            if row < self.next_row {
                return Some(Origin {
                    place: None,
                    record: batch.describe((row - first) as usize),
                });
            }
        }
    }
}

impl<B: Batch> Iterator for Stream<B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Result<B>> {
        self.pull(MAX_ROWS).transpose()
    }
}

impl<B> Drop for Stream<B> {
    fn drop(&mut self) {
        with_stack(|| self.source = None);
    }
}

/// Each operator calls its parent, so a long chain needs a stack that grows.
pub(super) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(4 << 20, 16 << 20, work)
}
