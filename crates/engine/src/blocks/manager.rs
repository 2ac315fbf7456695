//! The block manager: one process's blocks, in memory and on disk.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::RwLock;

use super::{BlockId, BlockName, Found, Location, Owner, Query, StoredPiece};
use crate::Result;
use crate::conf::Settings;
use crate::memory::{Lease, MemoryPool};
use crate::scratch::{Scratch, ScratchFile};

/// A block kept as live values, which tasks in the executor's own process can borrow.
pub trait CachedObject: Any + Send + Sync {
    /// The pieces that the block would have had if it were stored as bytes.
    fn encode(&self) -> Result<Vec<Bytes>>;
}

enum Content {
    /// Sorted by part, and within a part in the order of writing.
    Pieces(Vec<StoredPiece>),
    Object(Arc<dyn CachedObject>),
}

struct Block {
    content: Content,
    _memory: Lease,
    _file: Option<ScratchFile>,
}

#[derive(Default)]
struct Group {
    blocks: HashMap<BlockName, Block>,
    /// The pieces of all map outputs by part, so that empty parts cost a reducer nothing.
    by_part: HashMap<u32, Vec<(BlockName, u32)>>,
}

pub(crate) struct BlockManager {
    groups: RwLock<HashMap<Owner, Group>>,
    pub(crate) memory: Arc<MemoryPool>,
    pub(crate) scratch: Scratch,
}

impl BlockManager {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            groups: RwLock::default(),
            memory: MemoryPool::new(settings.memory),
            scratch: Scratch::new(settings.local_dir.clone()),
        }
    }

    /// Stores a block whose pieces on disk lie in `file`.
    pub(crate) fn put(&self, id: BlockId, mut pieces: Vec<StoredPiece>, file: Option<ScratchFile>) {
        pieces.sort_by_key(|piece| piece.part);
        let held = pieces.iter().filter(|p| matches!(p.location, Location::Memory(_)));
        let memory = self.memory.lease(held.map(|piece| piece.location.length()).sum());
        self.insert(id, Block { content: Content::Pieces(pieces), _memory: memory, _file: file });
    }

    pub(crate) fn put_bytes(&self, id: BlockId, pieces: Vec<Bytes>) {
        self.put(id, pieces.into_iter().map(in_memory).collect(), None);
    }

    pub(crate) fn put_object(&self, id: BlockId, object: Arc<dyn CachedObject>, bytes: u64) {
        let memory = self.memory.lease(bytes);
        self.insert(id, Block { content: Content::Object(object), _memory: memory, _file: None });
    }

    /// The first block under a name stays, since a task may be reading it.
    fn insert(&self, id: BlockId, block: Block) {
        let mut groups = self.groups.write();
        let group = groups.entry(id.owner).or_default();
        if let (BlockName::Output { .. }, Content::Pieces(pieces)) = (id.name, &block.content) {
            for (index, piece) in (0..).zip(pieces) {
                group.by_part.entry(piece.part).or_default().push((id.name, index));
            }
        }
        group.blocks.entry(id.name).or_insert(block);
    }

    pub(crate) fn object(&self, id: BlockId) -> Option<Arc<dyn CachedObject>> {
        match &self.groups.read().get(&id.owner)?.blocks.get(&id.name)?.content {
            Content::Object(object) => Some(object.clone()),
            Content::Pieces(_) => None,
        }
    }

    /// The pieces that a query asks for, or none if any block that it names is not here.
    pub(crate) fn find(&self, query: &Query) -> Result<Option<Vec<Found>>> {
        if let Query::Parts(wanted) = query
            && let [(block, _)] = wanted[..]
            && let Some(object) = self.object(block)
        {
            let pieces = object.encode()?.into_iter().map(in_memory);
            return Ok(Some((0..).zip(pieces).map(|(index, p)| found(block, index, p)).collect()));
        }
        Ok(self.find_pieces(query))
    }

    fn find_pieces(&self, query: &Query) -> Option<Vec<Found>> {
        let groups = self.groups.read();
        let pieces_of = |id: BlockId| match &groups.get(&id.owner)?.blocks.get(&id.name)?.content {
            Content::Pieces(pieces) => Some(pieces),
            Content::Object(_) => None,
        };
        let one = |block, index: u32| {
            Some(found(block, index, pieces_of(block)?.get(index as usize)?.clone()))
        };
        match *query {
            Query::Piece(block, index) => Some(vec![one(block, index)?]),
            Query::Reducer { shuffle, part, maps } => {
                let owner = Owner::Rdd(shuffle.0);
                let group =
                    groups.get(&owner).filter(|group| group.blocks.len() >= maps as usize)?;
                let entries = group.by_part.get(&part).into_iter().flatten();
                entries.map(|&(name, index)| one(BlockId { owner, name }, index)).collect()
            }
            Query::Parts(ref wanted) => {
                let mut all = Vec::new();
                for &(block, Range { start, end }) in wanted {
                    let pieces = pieces_of(block)?;
                    let first_of = |part| pieces.partition_point(|piece| piece.part < part);
                    let indices = first_of(start)..first_of(end);
                    all.extend(indices.map(|i| found(block, i as u32, pieces[i].clone())));
                }
                Some(all)
            }
        }
    }

    pub(crate) fn free(&self, owner: Owner) {
        let group = self.groups.write().remove(&owner);
        // Files are deleted here, with the lock released.
        drop(group);
    }

    pub(crate) fn close(&self) {
        let groups = std::mem::take(&mut *self.groups.write());
        self.scratch.close();
        drop(groups);
    }
}

fn found(block: BlockId, index: u32, piece: StoredPiece) -> Found {
    Found { block, index, piece, is_remote: false }
}

fn in_memory(bytes: Bytes) -> StoredPiece {
    StoredPiece { part: 0, location: Location::Memory(bytes) }
}
