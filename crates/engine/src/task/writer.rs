//! Builds a block: in memory while the executor has room, and then in one scratch file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::{Reply, Request, TaskEnv};
use crate::blocks::{Location, StoredPiece};
use crate::{BlockId, Error, ErrorKind, IoContext, Result};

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
    file: Option<OpenFile>,
}

struct OpenFile {
    path: Arc<Path>,
    writer: BufWriter<File>,
    length: u64,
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
        let length = bytes.len() as u64;
        self.length += length;
        if self.length > self.limit {
            return Err(result_too_large(self.limit));
        }
        let fits = self.length <= self.unasked
            || self.may_use_memory && self.file.is_none() && self.task.reserve_storage(length);
        let location = if fits {
            Location::Memory(Bytes::copy_from_slice(bytes))
        } else {
            self.append_to_file(bytes)?
        };
        self.pieces.push(StoredPiece { part, location });
        Ok(())
    }

    fn append_to_file(&mut self, bytes: &[u8]) -> Result<Location> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(OpenFile::create(&self.task)?),
        };
        let (offset, length) = (file.length, bytes.len() as u64);
        scratch_result(&file.path, file.writer.write_all(bytes))?;
        file.length += length;
        self.task.metrics().disk_bytes += length;
        Ok(Location::File { path: file.path.clone(), offset, length })
    }

    /// Hands the finished block to the executor.
    pub fn store(mut self, block: BlockId) -> Result<()> {
        if let Some(file) = &mut self.file {
            scratch_result(&file.path, file.writer.flush())?;
        }
        let file = self.file.map(|file| file.path);
        self.task.call(Request::Put { block, pieces: self.pieces, file }).map(drop)
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    /// The pieces of a block that never left this task's own memory.
    pub(super) fn small_pieces(&self) -> Option<Result<Vec<Bytes>>> {
        let read = || self.pieces.iter().map(|piece| piece.location.read()).collect();
        (self.length <= self.unasked).then(read)
    }
}

impl OpenFile {
    fn create(task: &TaskEnv) -> Result<Self> {
        let path = match task.call(Request::NewFile)? {
            Reply::File(path) => path,
            other => return Err(other.unexpected()),
        };
        let file = scratch_result(&path, File::create_new(&path))?;
        Ok(Self { path, writer: BufWriter::with_capacity(64 << 10, file), length: 0 })
    }
}

fn scratch_result<T>(path: &Path, result: std::io::Result<T>) -> Result<T> {
    result
        .cannot(|| {
            format!("write in the scratch folder {}", path.parent().unwrap_or(path).display())
        })
        .map_err(|error| {
            error.hint("free some space there, or point spark.local.dir at a larger disk")
        })
}

pub(crate) fn result_too_large(limit: u64) -> Error {
    let message = format!("the job's results pass spark.driver.maxResultSize ({limit} bytes)");
    Error::new(ErrorKind::LimitExceeded, message).hint(
        "save the RDD to files, iterate over it locally or take a part of it; \
         or raise the setting (0 means no limit)",
    )
}
