//! Builds a block: in memory while the executor has room, and then in one scratch file.

use bytes::Bytes;

use super::{Pieces, Request, TaskEnv};
use crate::blocks::{Found, Location, PieceFile, StoredPiece, check_piece, checksum};
use crate::{BlockId, Error, ErrorKind, Eviction, Result};

/// A block up to this size stays in memory unasked: a file would cost more than it saves.
const SMALL_BLOCK: u64 = 128 << 10;

/// A block that a task is writing.
pub struct BlockWriter {
    task: TaskEnv,
    pieces: Vec<StoredPiece>,
    length: u64,
    unasked: u64,
    may_use_memory: bool,
    limit: u64,
    file: Option<PieceFile>,
}

impl BlockWriter {
    /// A writer that uses the executor's memory while there is some.
    pub fn new(task: &TaskEnv) -> Self {
        Self {
            task: task.clone(),
            pieces: Vec::new(),
            length: 0,
            unasked: SMALL_BLOCK,
            may_use_memory: true,
            limit: u64::MAX,
            file: None,
        }
    }

    /// A writer that uses the disk alone.
    pub fn on_disk(task: &TaskEnv) -> Self {
        Self { unasked: 0, may_use_memory: false, ..Self::new(task) }
    }

    pub(super) fn for_result(task: &TaskEnv) -> Self {
        let stage = task.stage();
        Self { unasked: stage.max_direct_result, limit: stage.max_result, ..Self::new(task) }
    }

    /// Appends a piece to one part of the block.
    pub fn write(&mut self, part: u32, bytes: &[u8]) -> Result<()> {
        check_piece(bytes)?;
        let length = bytes.len() as u64;
        self.length += length;
        if self.length > self.limit {
            return Err(result_too_large(self.limit));
        }
        let fits = self.length <= self.unasked
            || self.may_use_memory && self.file.is_none() && self.task.reserve_if_free(length);
        let location = if fits {
            Location::Memory(Bytes::copy_from_slice(bytes))
        } else {
            self.append_to_file(bytes)?
        };
        self.pieces.push(StoredPiece { part, checksum: checksum(bytes), location });
        Ok(())
    }

    /// The earlier pieces go there too, so that a block never needs a second file.
    fn append_to_file(&mut self, bytes: &[u8]) -> Result<Location> {
        let file = match &mut self.file {
            Some(file) => {
                self.task.metrics().disk_bytes += bytes.len() as u64;
                file
            }
            None => {
                let file = self.file.insert(PieceFile::create(self.task.path(Request::NewFile)?)?);
                self.pieces.iter_mut().try_for_each(|piece| file.take_over(piece))?;
                self.task.metrics().disk_bytes += self.length;
                file
            }
        };
        file.append(bytes)
    }

    /// Hands the finished block to the executor.
    pub fn store(mut self, block: BlockId, eviction: Eviction) -> Result<()> {
        self.file.iter_mut().try_for_each(PieceFile::flush)?;
        let file = self.file.map(|file| file.path);
        self.task.call(Request::Put { block, pieces: self.pieces, file, eviction }).map(drop)
    }

    /// Reads back what has been written. That stays possible until the task ends, stored or not.
    pub fn pieces(&mut self, block: BlockId) -> Result<Pieces> {
        self.file.iter_mut().try_for_each(PieceFile::flush)?;
        let found = |(index, piece)| Found { block, index, piece, is_remote: false, file: None };
        Ok(Pieces::new(&self.task, (0..).zip(self.pieces.clone()).map(found).collect()))
    }

    /// The bytes written so far.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The same for two blocks whose parts have the same pieces, wherever those lie.
    pub(super) fn fingerprint(&mut self) -> u64 {
        self.pieces.sort_by_key(|piece| piece.part);
        let words = self.pieces.iter().flat_map(|piece| [piece.part.into(), piece.checksum]);
        checksum(&Vec::from_iter(words.flat_map(u64::to_le_bytes)))
    }

    /// The pieces of a block that never left this task's own memory.
    pub(super) fn small_pieces(&self) -> Option<Result<Vec<Bytes>>> {
        let read = || self.pieces.iter().map(|piece| piece.read()).collect();
        (self.length <= self.unasked).then(read)
    }
}

pub(crate) fn result_too_large(limit: u64) -> Error {
    let message = format!("the job's results pass spark.driver.maxResultSize ({limit} bytes)");
    Error::new(ErrorKind::LimitExceeded, message).hint(
        "save the RDD to files, iterate over it locally or take a part of it; \
         or raise the setting (0 means no limit)",
    )
}
