//! The names of blocks and the whereabouts of their pieces.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::manager::Unencoded;
use crate::scratch::ScratchFile;
use crate::{Error, ExecutorId, IoContext, RddId, Result, ShuffleId, TaskId};

/// Blocks with the same owner are freed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Owner {
    Rdd(RddId),
    Result(TaskId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum BlockName {
    /// A partition of a persisted RDD.
    Cached(u32),
    /// A block of the driver's that one task reads.
    Slice(u32),
    /// A block of the driver's that executors keep a copy of.
    Broadcast,
    /// The live value that an executor has made from a broadcast.
    Decoded,
    /// What a task wrote. The attempt is in the name, so two attempts never mix.
    Output { partition: u32, task: TaskId },
}

/// The name of a block, the same on every executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockId {
    pub(crate) owner: Owner,
    pub(crate) name: BlockName,
}

impl BlockId {
    /// A partition of a persisted RDD.
    pub fn cached(rdd: RddId, partition: u32) -> Self {
        Self { owner: Owner::Rdd(rdd), name: BlockName::Cached(partition) }
    }

    /// One slice of a collection that the driver holds.
    pub fn slice(collection: RddId, index: u32) -> Self {
        Self { owner: Owner::Rdd(collection), name: BlockName::Slice(index) }
    }

    /// A value of the driver's that each executor fetches once.
    pub fn broadcast(id: RddId) -> Self {
        Self { owner: Owner::Rdd(id), name: BlockName::Broadcast }
    }

    /// The live value that an executor has made from a broadcast.
    pub fn decoded_broadcast(id: RddId) -> Self {
        Self { owner: Owner::Rdd(id), name: BlockName::Decoded }
    }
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
        query: Box<Query>,
        length: u64,
    },
    /// In a live object of this process. It is never sent as this.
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

    /// Reads a piece that is on this host.
    pub(crate) fn read(&self) -> Result<Bytes> {
        let read_file = |path, offset, length| -> io::Result<Bytes> {
            let mut file = File::open(path)?;
            file.seek(io::SeekFrom::Start(offset))?;
            let mut bytes = Vec::with_capacity(length as usize);
            match file.take(length).read_to_end(&mut bytes)? as u64 == length {
                true => Ok(bytes.into()),
                false => Err(io::ErrorKind::UnexpectedEof.into()),
            }
        };
        match self {
            Self::Memory(bytes) => Ok(bytes.clone()),
            Self::Live(Unencoded(object, piece)) => object.encode(*piece),
            Self::File { path, offset, length } => read_file(path, *offset, *length)
                .cannot(|| format!("read the scratch file {}", path.display())),
            Self::Remote { .. } => Err(Error::internal("a remote piece was read as a local one")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredPiece {
    pub(crate) part: u32,
    pub(crate) location: Location,
}

/// A question to a block manager.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    /// These parts of these blocks.
    Parts(Vec<(BlockId, Range<u32>)>),
    /// One part of every output of a shuffle, of which the executor must hold at least `maps`.
    Reducer { shuffle: ShuffleId, part: u32, maps: u32 },
    /// The piece with this place in its block.
    Piece(BlockId, u32),
}

impl Query {
    pub(crate) fn whole(block: BlockId) -> Self {
        Self::Parts(vec![(block, 0..u32::MAX)])
    }
}

/// A piece in the answer to a [`Query`].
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
