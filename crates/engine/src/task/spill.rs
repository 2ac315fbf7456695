//! A file that an operator moves records to when it may hold no more.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use super::{Request, TaskEnv};
use crate::Result;
use crate::blocks::{check_piece, checksum, verify};
use crate::scratch::in_scratch;

/// Where some bytes lie in a [`SpillFile`].
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    offset: u64,
    length: usize,
    checksum: u64,
}

/// A scratch file without a name. Its space is freed when it is dropped, in its task or later.
#[derive(Debug)]
pub struct SpillFile {
    file: File,
    /// The name that it had, for errors.
    path: Arc<Path>,
    length: AtomicU64,
}

impl SpillFile {
    /// An empty one, in the scratch folder of the task's executor.
    pub fn create(task: &TaskEnv) -> Result<Arc<Self>> {
        let path = task.path(Request::NewFile)?;
        let file = File::create_new(&path).and_then(|file| fs::remove_file(&path).map(|()| file));
        Ok(Arc::new(Self { file: in_scratch(&path, file)?, path, length: AtomicU64::new(0) }))
    }

    /// Writes bytes at the end, on behalf of a task.
    pub fn append(&self, bytes: &[u8], task: &TaskEnv) -> Result<Extent> {
        check_piece(bytes)?;
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        in_scratch(&self.path, self.file.write_all_at(bytes, offset))?;
        task.metrics().spilled_bytes += bytes.len() as u64;
        Ok(Extent { offset, length: bytes.len(), checksum: checksum(bytes) })
    }

    /// Reads back what [`append`](Self::append) wrote.
    pub fn read(&self, extent: Extent) -> Result<Bytes> {
        let mut bytes = vec![0; extent.length];
        let read = self.file.read_exact_at(&mut bytes, extent.offset);
        let noted =
            |error: crate::Error| TaskEnv::current().map_or(error.clone(), |task| task.note(error));
        verify(&self.path, read.map(|()| bytes), extent.checksum).map_err(noted)
    }
}
