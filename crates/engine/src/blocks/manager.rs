//! The block manager: one process's blocks, in memory and on disk.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use super::{BlockId, BlockName, Found, Location, Owner, PieceFile, Query, StoredPiece};
use crate::memory::{Budget, Lease};
use crate::protocol::ToDriver;
use crate::scratch::{Scratch, ScratchFile};
use crate::settings::Settings;
use crate::{ExecutorId, Result};

/// A smaller block stays in memory even when there is no room: a file would save next to nothing.
const WORTH_A_FILE: u64 = 4 << 10;

/// A block kept as live values, which tasks in the executor's own process can borrow.
pub trait CachedObject: Any + Send + Sync {
    /// How many pieces the block would have if it were stored as bytes.
    fn pieces(&self) -> u32;

    /// One of those pieces.
    fn encode(&self, piece: u32) -> Result<Bytes>;
}

/// What becomes of a block in memory when its room is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Eviction {
    /// It moves to disk.
    Spill,
    /// It is dropped. Such a block counts as memory even if it lies in a file, as a worker's does.
    Drop,
}

#[derive(Clone)]
pub(super) enum Content {
    /// Sorted by part, and within a part in the order of writing.
    Pieces(Vec<StoredPiece>),
    Object(Arc<dyn CachedObject>),
}

pub(super) struct Block {
    pub(super) content: Content,
    pub(super) eviction: Eviction,
    pub(super) memory: Option<Lease>,
    pub(super) files: Vec<Arc<ScratchFile>>,
}

#[derive(Default)]
pub(super) struct Group {
    pub(super) blocks: HashMap<BlockName, Block>,
    /// The blocks that could be evicted, oldest first.
    pub(super) in_memory: VecDeque<BlockName>,
    pub(super) last_used: AtomicU64,
    /// The pieces of all map outputs by part, so that empty parts cost a reducer nothing.
    by_part: HashMap<u32, Vec<(BlockName, u32)>>,
    /// The executors that have asked for a large broadcast, in that order.
    readers: Vec<ExecutorId>,
}

pub(crate) struct BlockManager {
    pub(super) groups: RwLock<HashMap<Owner, Group>>,
    clock: AtomicU64,
    /// What the driver has not been told yet.
    pub(crate) cache_changes: Mutex<Vec<ToDriver>>,
    /// Held while changes are on their way to the driver.
    pub(crate) reporting: Mutex<()>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) scratch: Scratch,
}

impl BlockManager {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            groups: RwLock::default(),
            clock: AtomicU64::new(0),
            cache_changes: Mutex::default(),
            reporting: Mutex::default(),
            budget: Budget::new(settings.memory),
            scratch: Scratch::new(settings.local_dir.clone().unwrap_or_else(std::env::temp_dir)),
        }
    }

    /// Stores a block whose pieces on disk lie in `file`.
    pub(crate) fn put(
        &self,
        id: BlockId,
        mut pieces: Vec<StoredPiece>,
        file: Option<Arc<ScratchFile>>,
        eviction: Eviction,
    ) -> Result<()> {
        pieces.sort_by_key(|piece| piece.part);
        let counts =
            |place: &&Location| eviction == Eviction::Drop || matches!(place, Location::Memory(_));
        let bytes =
            pieces.iter().map(|piece| &piece.location).filter(counts).map(Location::length).sum();
        let size = pieces.iter().map(|piece| piece.location.length()).sum();
        let (content, files) = (Content::Pieces(pieces), Vec::from_iter(file));
        let mut block = Block { content, eviction, memory: Some(self.budget.lease(bytes)), files };
        if eviction == Eviction::Spill && bytes >= WORTH_A_FILE && !self.budget.has_room(0) {
            let spilled = self.write_out(&block.content)?;
            block.replace_with(spilled);
        }
        let can_be_evicted =
            block.memory.is_some() && (bytes >= WORTH_A_FILE || eviction == Eviction::Drop);
        self.insert(id, block, size, can_be_evicted);
        Ok(())
    }

    /// Stores pieces as they come: in memory if all fit there, and otherwise as one file.
    pub(crate) fn put_bytes(
        &self,
        id: BlockId,
        all: impl Iterator<Item = Result<Bytes>>,
    ) -> Result<()> {
        let (mut pieces, mut held, mut disk) = (Vec::<StoredPiece>::new(), 0, None);
        for bytes in all {
            let piece = StoredPiece::in_memory(0, bytes?);
            held += piece.location.length();
            pieces.push(piece);
            if disk.is_none() && held >= WORTH_A_FILE && !self.budget.has_room(held) {
                let scratch = self.scratch.file()?;
                disk = Some((PieceFile::create(scratch.path().clone())?, scratch, 0));
            }
            if let Some((file, _, written)) = &mut disk {
                pieces[*written..].iter_mut().try_for_each(|piece| file.take_over(piece))?;
                *written = pieces.len();
            }
        }
        let flushed = disk.map(|(mut file, scratch, _)| file.flush().map(|()| Arc::new(scratch)));
        self.put(id, pieces, flushed.transpose()?, Eviction::Spill)
    }

    pub(crate) fn put_object(
        &self,
        id: BlockId,
        object: Arc<dyn CachedObject>,
        bytes: u64,
        eviction: Eviction,
    ) {
        let (content, memory) = (Content::Object(object), Some(self.budget.lease(bytes)));
        self.insert(id, Block { content, eviction, memory, files: Vec::new() }, bytes, true);
    }

    /// The first block under a name stays, since a task may be reading it.
    fn insert(&self, id: BlockId, block: Block, size: u64, can_be_evicted: bool) {
        let mut groups = self.groups.write();
        let group = groups.entry(id.owner).or_default();
        self.cache_changes.lock().extend(id.as_cached().map(|name| ToDriver::Cached(name, size)));
        if group.blocks.contains_key(&id.name) {
            return;
        }
        if let (BlockName::Output { .. }, Content::Pieces(pieces)) = (id.name, &block.content) {
            for (index, piece) in (0..).zip(pieces) {
                group.by_part.entry(piece.part).or_default().push((id.name, index));
            }
        }
        group.in_memory.extend(can_be_evicted.then_some(id.name));
        group.blocks.insert(id.name, block);
        self.touch(group);
    }

    /// Drops a block that cannot be read, if another copy can be computed or `can_be_fetched`.
    ///
    /// The other files of its RDD go too. What damaged one has likely damaged more, and finding
    /// that out one by one would use up a stage's attempts.
    pub(crate) fn discard_damaged(&self, id: BlockId, can_be_fetched: bool) {
        if id.as_cached().is_none() && !(id.name == BlockName::Broadcast && can_be_fetched) {
            return;
        }
        let mut groups = self.groups.write();
        let Some(group) = groups.get_mut(&id.owner) else { return };
        let damaged = group.blocks.extract_if(|_, block| !block.files.is_empty());
        let names = damaged.filter_map(|(name, _)| BlockId { name, ..id }.as_cached());
        self.cache_changes.lock().extend(names.map(ToDriver::Damaged));
    }

    fn touch(&self, group: &Group) {
        group.last_used.store(self.clock.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
    }

    pub(crate) fn object(&self, id: BlockId) -> Option<Arc<dyn CachedObject>> {
        let groups = self.groups.read();
        let group = groups.get(&id.owner)?;
        self.touch(group);
        match &group.blocks.get(&id.name)?.content {
            Content::Object(object) => Some(object.clone()),
            Content::Pieces(_) => None,
        }
    }

    /// The pieces that a query asks for, or none if any block that it names is not here.
    pub(crate) fn find(&self, query: &Query) -> Option<Vec<Found>> {
        let groups = self.groups.read();
        let block_of = |id: BlockId| groups.get(&id.owner)?.blocks.get(&id.name);
        let one = |id, index| block_of(id)?.piece(id, index);
        match *query {
            Query::Piece(id, index) => Some(vec![one(id, index)?]),
            Query::Reducer { witness: BlockId { owner, name }, part } => {
                let group = groups.get(&owner).filter(|group| group.blocks.contains_key(&name))?;
                self.touch(group);
                let entries = group.by_part.get(&part).into_iter().flatten();
                entries.map(|&(name, index)| one(BlockId { owner, name }, index)).collect()
            }
            Query::Broadcast(id, _) => {
                let block = block_of(id)?;
                block.indices(&(0..u32::MAX)).map(|index| block.piece(id, index)).collect()
            }
            Query::Parts(ref wanted) => {
                let mut all = Vec::new();
                for (id, parts) in wanted {
                    self.touch(groups.get(&id.owner)?);
                    let block = block_of(*id)?;
                    all.extend(block.indices(parts).filter_map(|index| block.piece(*id, index)));
                }
                Some(all)
            }
        }
    }

    /// Whom an executor should copy a large broadcast from, if not the driver. They form a binary
    /// tree, so no host sends it more than twice.
    pub(super) fn upstream_of(&self, block: BlockId, asker: ExecutorId) -> Option<ExecutorId> {
        let mut groups = self.groups.write();
        let readers = &mut groups.get_mut(&block.owner)?.readers;
        let place = readers.iter().position(|&reader| reader == asker).unwrap_or(readers.len());
        readers.extend((place == readers.len()).then_some(asker));
        Some(readers[place.checked_sub(1)? / 2])
    }

    /// Takes an owner's blocks out. Dropping them deletes their files, which the caller may put off.
    pub(crate) fn remove(&self, owner: Owner) -> Option<impl Send + use<>> {
        self.groups.write().remove(&owner)
    }

    pub(crate) fn close(&self) {
        let groups = std::mem::take(&mut *self.groups.write());
        self.scratch.close();
        drop(groups);
    }
}

impl Block {
    fn indices(&self, parts: &Range<u32>) -> Range<u32> {
        match &self.content {
            Content::Object(object) => 0..object.pieces(),
            Content::Pieces(pieces) => {
                let first_of = |part| pieces.partition_point(|piece| piece.part < part) as u32;
                first_of(parts.start)..first_of(parts.end)
            }
        }
    }

    fn piece(&self, block: BlockId, index: u32) -> Option<Found> {
        let piece = match &self.content {
            Content::Pieces(pieces) => pieces.get(index as usize)?.clone(),
            Content::Object(object) => StoredPiece {
                part: 0,
                checksum: 0,
                location: Location::Live(Unencoded(object.clone(), index)),
            },
        };
        let file = self.files.first().filter(|_| self.eviction == Eviction::Drop).cloned();
        Some(Found { block, index, piece, is_remote: false, file })
    }
}

/// A piece of a live object, which is encoded only if somebody reads it.
#[derive(Clone)]
pub(crate) struct Unencoded(pub(super) Arc<dyn CachedObject>, pub(super) u32);

impl std::fmt::Debug for Unencoded {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "piece {} of a live object", self.1)
    }
}
