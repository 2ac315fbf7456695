//! Batches as the pieces of a block. A piece is one or more frames.

use bytes::Bytes;
use firesteel_engine::{BlockWriter, Result, Selection, TaskEnv};

use crate::batch::{MAX_ROWS, Pace, Records, all_rows};
use crate::plan::{Split, Stream};

/// A piece is cut once it has this many bytes. It is what a reader holds at a time.
pub(super) const PIECE_BYTES: usize = 256 << 10;

/// Writes batches to one part of a block.
pub(crate) struct FrameWriter {
    part: u32,
    piece: Vec<u8>,
}

impl FrameWriter {
    pub(crate) fn new(part: u32) -> Self {
        Self { part, piece: Vec::new() }
    }

    /// Returns the size of the batch's frame.
    pub(crate) fn write(
        &mut self,
        batch: &impl Records,
        output: &mut BlockWriter,
    ) -> Result<usize> {
        let before = self.piece.len();
        batch.encode_all(&mut self.piece)?;
        let size = self.piece.len() - before;
        if self.piece.len() >= PIECE_BYTES {
            self.flush(output)?;
        }
        Ok(size)
    }

    pub(crate) fn flush(&mut self, output: &mut BlockWriter) -> Result<()> {
        if !self.piece.is_empty() {
            output.write(self.part, &self.piece)?;
            self.piece.clear();
        }
        Ok(())
    }

    /// Writes one batch as a piece of its own.
    pub(crate) fn write_one(
        part: u32,
        batch: &impl Records,
        output: &mut BlockWriter,
    ) -> Result<()> {
        let mut writer = Self::new(part);
        writer.write(batch, output)?;
        writer.flush(output)
    }

    /// Writes the first `limit` rows of a stream, and flushes them.
    pub(crate) fn write_stream<B: Records>(
        mut self,
        input: &mut Stream<B>,
        limit: usize,
        output: &mut BlockWriter,
    ) -> Result<()> {
        let mut rows = 0;
        while rows < limit
            && let Some(batch) = input.pull(limit - rows)?
        {
            rows += batch.len();
            self.write(&batch, output)?;
        }
        self.flush(output)
    }
}

impl Split {
    /// One part of every map output of the shuffle that the node reads.
    pub(super) fn read_part<B: Records>(&self, part: u32) -> Result<Stream<B>> {
        Ok(read_frames(self.task(), self.shuffle(Selection::Part(part))?))
    }
}

/// The rows of some pieces. Small frames are joined, so that later operators get full batches.
pub(crate) fn read_frames<B: Records>(
    task: &TaskEnv,
    mut pieces: impl Iterator<Item = Result<Bytes>> + 'static,
) -> Stream<B> {
    let (mut piece, mut unread) = (Bytes::new(), 0);
    Stream::new(task, move |want: usize| {
        let (mut batch, mut bytes) = (B::default(), 0);
        while batch.len() <= want / 2 && bytes < PIECE_BYTES {
            if unread == 0 {
                let Some(next) = pieces.next() else { break };
                piece = next?;
                unread = piece.len();
                continue;
            }
            let mut input = &piece[piece.len() - unread..];
            batch.append(B::decode(&mut input)?)?;
            bytes += std::mem::replace(&mut unread, input.len()) - input.len();
        }
        Ok((bytes > 0).then_some(batch))
    })
}

/// Encodes a batch of any size, a piece to each frame.
pub(crate) fn to_pieces(batch: impl Records) -> Result<Vec<Bytes>> {
    let mut pieces = Vec::new();
    for_each_frame(&batch, &all_rows(&batch), MAX_ROWS, |_, frame| {
        pieces.push(Bytes::copy_from_slice(frame));
        Ok(())
    })?;
    Ok(pieces)
}

/// Encodes the listed rows in frames of at most `most` rows, and fewer when they are large.
pub(super) fn for_each_frame(
    batch: &impl Records,
    mut rows: &[u32],
    most: usize,
    mut visit: impl FnMut(&[u32], &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut pace, mut frame) = (Pace::default(), Vec::new());
    while !rows.is_empty() {
        frame.clear();
        visit(pace.encode_some(batch, &mut rows, most, &mut frame)?, &frame)?;
    }
    Ok(())
}
