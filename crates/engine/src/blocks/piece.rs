//! The pieces of blocks: where they are, and the checksums that they are read against.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::BlockId;
use super::manager::Unencoded;
use crate::scratch::ScratchFile;
use crate::{Error, ExecutorId, Result};

/// Guards every piece that has been on a disk or a wire.
pub fn checksum(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(bytes)
}

/// Checks what has been read from a scratch file.
pub(crate) fn verify(path: &Path, bytes: io::Result<Vec<u8>>, expected: u64) -> Result<Bytes> {
    let problem = match bytes {
        Ok(bytes) if checksum(&bytes) == expected => return Ok(bytes.into()),
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
            format!("cannot be read ({error})")
        }
        _ => "is damaged or cut off".to_owned(),
    };
    Err(Error::fetch_failed(format!("the scratch file {} {problem}", path.display()), None))
}

/// Where the bytes of a piece are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Location {
    Memory(Bytes),
    File {
        path: Arc<Path>,
        offset: u64,
        length: u64,
    },
    /// On another executor, to be fetched when its turn comes.
    Remote {
        holder: ExecutorId,
        length: u64,
    },
    /// In a live object of this process. It is never sent as this, and has no checksum yet.
    #[serde(skip)]
    Live(Unencoded),
}

impl Location {
    pub(crate) fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Live(_) => 0,
            Self::File { length, .. } | Self::Remote { length, .. } => *length,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredPiece {
    pub(crate) part: u32,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) checksum: u64,
    pub(crate) location: Location,
}

impl StoredPiece {
    pub(crate) fn in_memory(part: u32, bytes: Bytes) -> Self {
        Self { part, checksum: checksum(&bytes), location: Location::Memory(bytes) }
    }

    /// Reads a piece that is on this host.
    pub(crate) fn read(&self) -> Result<Bytes> {
        let read_file = |path, offset, length| {
            let mut file = File::open(path)?;
            file.seek(io::SeekFrom::Start(offset))?;
            let mut bytes = Vec::with_capacity(length as usize);
            file.take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        match &self.location {
            Location::Memory(bytes) => Ok(bytes.clone()),
            Location::Live(Unencoded(object, piece)) => object.encode(*piece),
            Location::File { path, offset, length } => {
                verify(path, read_file(path, *offset, *length), self.checksum)
            }
            Location::Remote { .. } => {
                Err(Error::internal("a remote piece was read as a local one"))
            }
        }
    }

    /// Holds what [`read`](Self::read) gave, and returns its length.
    pub(super) fn fill(&mut self, bytes: Bytes) -> usize {
        if let Location::Live(_) = self.location {
            self.checksum = checksum(&bytes);
        }
        self.location = Location::Memory(bytes);
        self.location.length() as usize
    }
}

/// A piece in the answer to a [`Query`](super::Query).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Found {
    pub(crate) block: BlockId,
    /// Its place in the block.
    pub(crate) index: u32,
    pub(crate) piece: StoredPiece,
    /// Whether it comes from another process than the asker's executor.
    pub(crate) is_remote: bool,
    /// Keeps its file, should the block be evicted while it is being read.
    #[serde(skip)]
    pub(crate) file: Option<Arc<ScratchFile>>,
}

impl Found {
    pub(super) fn leave_with(&mut self, holder: ExecutorId) {
        self.piece.location = Location::Remote { holder, length: self.piece.location.length() };
    }
}
