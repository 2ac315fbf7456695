//! The names of blocks, and questions about them.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{CachedPartition, ExecutorId, Generation, Missing, RddId, TaskId};

/// Blocks with the same owner are freed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Owner {
    Rdd(RddId),
    Result(TaskId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum BlockName {
    /// A partition of a persisted RDD.
    Cached(Generation, u32),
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
    pub(super) fn as_cached(self) -> Option<CachedPartition> {
        let (Owner::Rdd(rdd), BlockName::Cached(generation, partition)) = (self.owner, self.name)
        else {
            return None;
        };
        Some(CachedPartition { rdd, generation, partition })
    }

    /// What the scheduler must have computed again, when `holder` cannot give this block.
    pub(super) fn missing(self, holder: ExecutorId) -> Option<Missing> {
        match (self.owner, self.name) {
            (Owner::Rdd(_), BlockName::Output { .. }) => Some(Missing::MapOutput(holder)),
            _ => self.as_cached().map(|name| Missing::Cached(name.rdd, name.partition)),
        }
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

impl From<CachedPartition> for BlockId {
    fn from(CachedPartition { rdd, generation, partition }: CachedPartition) -> Self {
        Self { owner: Owner::Rdd(rdd), name: BlockName::Cached(generation, partition) }
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.owner, self.name) {
            (Owner::Result(_), _) => write!(formatter, "a task's result"),
            (_, BlockName::Cached(_, partition)) => {
                write!(formatter, "cached partition {partition}")
            }
            (_, BlockName::Slice(index)) => write!(formatter, "slice {index} of a collection"),
            (_, BlockName::Broadcast | BlockName::Decoded) => write!(formatter, "a broadcast"),
            (_, BlockName::Output { partition, .. }) => {
                write!(formatter, "the output of map {partition}")
            }
        }
    }
}

/// A question to a block manager.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Query {
    /// These parts of these blocks.
    Parts(Vec<(BlockId, Range<u32>)>),
    /// One part of every output of the shuffle that `witness` is an output of.
    ///
    /// A shuffle's outputs leave an executor all together, and the scheduler accepts none that was
    /// begun before they last did. So if one accepted output is there, all are.
    Reducer { witness: BlockId, part: u32 },
    /// A broadcast, for this executor. If it is large, the pieces are left with another executor.
    Broadcast(BlockId, ExecutorId),
    /// The piece with this place in its block.
    Piece(BlockId, u32),
}

impl Query {
    pub(crate) fn whole(block: BlockId) -> Self {
        Self::Parts(vec![(block, 0..u32::MAX)])
    }
}
