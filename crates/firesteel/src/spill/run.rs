//! Batches on disk, in the order in which they were written.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use firesteel_engine::{Extent, Result, SpillFile, TaskEnv};

use crate::batch::{Pace, Records, all_rows};
use crate::plan::Stream;

/// Small, because an operator may be writing or reading a few hundred runs at once.
const PIECE_BYTES: usize = 48 << 10;

/// A spill file for several runs, made when the first of them has something to write.
#[derive(Clone)]
pub(crate) struct LazyFile {
    task: TaskEnv,
    file: Arc<OnceLock<Result<Arc<SpillFile>>>>,
}

impl LazyFile {
    pub(crate) fn new(task: &TaskEnv) -> Self {
        Self { task: task.clone(), file: Arc::default() }
    }

    pub(crate) fn writer<B>(&self) -> RunWriter<B> {
        let (piece, pieces, pace) = Default::default();
        RunWriter { file: self.clone(), piece, pieces, pace, rows: 0, batches: PhantomData }
    }

    /// Writes all of `batches` as one run.
    pub(crate) fn write<B: Records>(
        &self,
        batches: impl IntoIterator<Item = Result<B>>,
    ) -> Result<Run<B>> {
        let mut writer = self.writer();
        for batch in batches {
            let batch = batch?;
            writer.write(&batch, &all_rows(&batch))?;
        }
        writer.finish()
    }
}

pub(crate) struct RunWriter<B> {
    file: LazyFile,
    piece: Vec<u8>,
    pieces: Vec<(Arc<SpillFile>, Extent)>,
    pace: Pace,
    rows: usize,
    batches: PhantomData<fn(B)>,
}

impl<B: Records> RunWriter<B> {
    pub(crate) fn write(&mut self, batch: &B, mut rows: &[u32]) -> Result<()> {
        self.rows += rows.len();
        while !rows.is_empty() {
            self.pace.encode_some(batch, &mut rows, usize::MAX, &mut self.piece)?;
            if self.piece.len() >= PIECE_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let LazyFile { task, file } = &self.file;
        task.check_interrupt()?;
        let file = file.get_or_init(|| SpillFile::create(task)).clone()?;
        let extent = file.append(&self.piece, task)?;
        self.pieces.push((file, extent));
        self.piece.clear();
        self.piece.shrink_to(4 * PIECE_BYTES);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Run<B>> {
        if !self.piece.is_empty() {
            self.flush()?;
        }
        Ok(Run { pieces: self.pieces.into(), rows: self.rows, batches: PhantomData })
    }
}

/// Rows on disk, which can be read any number of times. Their file goes with the last clone.
#[derive(Debug)]
pub struct Run<B> {
    pieces: Arc<[(Arc<SpillFile>, Extent)]>,
    rows: usize,
    batches: PhantomData<fn() -> B>,
}

impl<B> Clone for Run<B> {
    fn clone(&self) -> Self {
        Self { pieces: self.pieces.clone(), rows: self.rows, batches: PhantomData }
    }
}

impl<B: Records> Run<B> {
    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its rows, some at a time.
    pub fn read(&self) -> RunReader<B> {
        RunReader { run: self.clone(), next: 0 }
    }

    pub(crate) fn stream(&self, task: &TaskEnv) -> Stream<B> {
        Stream::of(task, self.read())
    }

    /// Pairs of batches that pair each row of `outer` with all of this run, as nested loops would.
    pub(crate) fn within<L: Records>(
        &self,
        mut outer: impl Iterator<Item = Result<L>> + 'static,
    ) -> impl Iterator<Item = Result<(L, B)>> + 'static {
        // If the run is one batch, the loops within a pair of batches are in that order already.
        let step = if self.pieces.len() > 1 { 1 } else { usize::MAX };
        let (run, mut waiting, mut open) = (self.clone(), Vec::new().into_iter(), None);
        std::iter::from_fn(move || {
            loop {
                if let Some((rows, inner)) = &mut open
                    && let Some(inner) = RunReader::next(inner)
                {
                    return Some(inner.map(|inner| (L::duplicate(rows), inner)));
                }
                match waiting.next() {
                    Some(rows) => open = Some((rows, run.read())),
                    None => match outer.next()? {
                        Ok(batch) => waiting = batch.into_chunks(step).into_iter(),
                        Err(error) => return Some(Err(error)),
                    },
                }
            }
        })
    }
}

/// An iterator over the batches of a [`Run`].
#[derive(Debug)]
pub struct RunReader<B> {
    run: Run<B>,
    next: usize,
}

impl<B: Records> Iterator for RunReader<B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Result<B>> {
        let (file, extent) = self.run.pieces.get(self.next)?;
        self.next += 1;
        Some(file.read(*extent).and_then(|piece| B::decode_all(&[piece])))
    }
}
