//! All that a task can ask of its executor, which owns the blocks and the memory.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::blocks::{Found, StoredPiece};
use crate::protocol::Updates;
use crate::{
    Allowance, BlockId, CachedObject, CachedPartition, Error, Eviction, Result, Selection,
    ShuffleId,
};

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Answered with `Pieces`, or with `Nothing` if the block is nowhere.
    Block(BlockId),
    /// Answered with `Pieces`.
    Shuffle(ShuffleId, Selection),
    /// For a piece that is remote, or that the task has failed to read. Answered with `Bytes`.
    Read(Found),
    /// Passes on the accumulator updates that belong to a partition about to be stored.
    Credit(CachedPartition, Updates),
    /// Passes on how many records the task has read.
    Progress(u64),
    /// Answered with `File`, which is deleted at the task's end unless a block takes it.
    NewFile,
    /// Answered with `File`, which holds the bytes of this broadcast and nothing else.
    AsFile(BlockId),
    /// Holds memory for a block that the task is building, until it is stored or the task ends. Blocks
    /// of other owners are evicted for it. Answered with `Granted`.
    Reserve(BlockId, u64),
    /// Answered with `Allowance`.
    Allowance,
    Put {
        block: BlockId,
        pieces: Vec<StoredPiece>,
        file: Option<Arc<Path>>,
        eviction: Eviction,
    },
    /// Answered with `Gathered`, once every task of the stage has asked.
    AllGather(Bytes),
    /// Answered with `Gathered`: the address of each task of this barrier stage.
    Locate,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Nothing,
    Pieces(Vec<Found>),
    Bytes(Bytes),
    File(Arc<Path>),
    Granted(bool),
    Allowance(Allowance),
    Gathered(Vec<Bytes>),
}

impl Reply {
    pub(crate) fn unexpected(self) -> Error {
        Error::internal("the executor's reply does not fit the request")
    }
}

/// A function call from a thread, or a round trip over a socket from a worker.
pub(crate) trait ExecutorLink: Send + Sync {
    fn call(&self, request: Request) -> Result<Reply>;

    /// Only a thread has to ask: a worker is killed by a signal.
    fn is_killed(&self) -> bool;

    fn in_process(&self) -> Option<&dyn InProcess>;
}

/// What only tasks that share the executor's address space can do.
pub(crate) trait InProcess {
    /// Like [`Request::Reserve`], but only if there is room without evicting anything.
    fn reserve(&self, bytes: u64) -> bool;

    fn object(&self, block: BlockId) -> Option<Arc<dyn CachedObject>>;

    fn put_object(
        &self,
        block: BlockId,
        object: Arc<dyn CachedObject>,
        bytes: u64,
        eviction: Eviction,
    );
}
