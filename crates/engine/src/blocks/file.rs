//! A scratch file that pieces are appended to.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use super::{Location, StoredPiece};
use crate::scratch::in_scratch;
use crate::{Error, ErrorKind, Result};

/// The limit for a piece, and so for one record that leaves its task.
const MAX_PIECE_BYTES: usize = 2 << 30;

pub(crate) struct PieceFile {
    pub(crate) path: Arc<Path>,
    writer: BufWriter<File>,
    length: u64,
}

impl PieceFile {
    pub(crate) fn create(path: Arc<Path>) -> Result<Self> {
        let file = in_scratch(&path, File::create_new(&path))?;
        Ok(Self { path, writer: BufWriter::with_capacity(32 << 10, file), length: 0 })
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<Location> {
        let (offset, length) = (self.length, bytes.len() as u64);
        in_scratch(&self.path, self.writer.write_all(bytes))?;
        self.length += length;
        Ok(Location::File { path: self.path.clone(), offset, length })
    }

    /// Moves a piece from memory to this file.
    pub(crate) fn take_over(&mut self, piece: &mut StoredPiece) -> Result<()> {
        if let Location::Memory(bytes) = &piece.location {
            piece.location = self.append(bytes)?;
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        in_scratch(&self.path, self.writer.flush())
    }
}

pub(crate) fn check_piece(bytes: &[u8]) -> Result<()> {
    if bytes.len() <= MAX_PIECE_BYTES {
        return Ok(());
    }
    Err(Error::new(ErrorKind::LimitExceeded, "a record takes over 2 GiB, which is the limit")
        .hint("split it up; a large group can be iterated, but not shuffled, cached or collected"))
}
