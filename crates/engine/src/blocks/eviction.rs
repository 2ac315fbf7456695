//! Makes room in memory: the group of blocks that has gone unused the longest gives up its own.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::manager::{Block, Content};
use super::{BlockId, BlockManager, Eviction, Owner, PieceFile, StoredPiece};
use crate::protocol::ToDriver;
use crate::scratch::ScratchFile;
use crate::{Error, Result};

impl Block {
    pub(super) fn replace_with(&mut self, (pieces, file): (Vec<StoredPiece>, ScratchFile)) {
        self.files.push(Arc::new(file));
        (self.content, self.memory) = (Content::Pieces(pieces), None);
    }
}

impl BlockManager {
    /// Evicts until `bytes` more fit, and returns whether they do.
    ///
    /// Blocks of `spared` stay. An RDD that evicted its own partitions would, on each pass over it,
    /// find none of them.
    pub(crate) fn make_room(&self, bytes: u64, spared: Option<Owner>) -> Result<bool> {
        while !self.budget.has_room(bytes) {
            let Some(victim) = self.choose_victim(spared) else { return Ok(false) };
            self.evict(victim)?;
        }
        Ok(true)
    }

    fn choose_victim(&self, spared: Option<Owner>) -> Option<BlockId> {
        let mut groups = self.groups.write();
        let candidates = groups
            .iter_mut()
            .filter(|(owner, group)| Some(**owner) != spared && !group.in_memory.is_empty());
        let (&owner, group) =
            candidates.min_by_key(|(_, group)| group.last_used.load(Ordering::Relaxed))?;
        group.in_memory.pop_back().map(|name| BlockId { owner, name })
    }

    fn with_block<T>(&self, id: BlockId, visit: impl FnOnce(&mut Block) -> T) -> Option<T> {
        self.groups.write().get_mut(&id.owner)?.blocks.get_mut(&id.name).map(visit)
    }

    /// Readers go on finding the block in memory while its file is being written.
    fn evict(&self, id: BlockId) -> Result<()> {
        match self
            .with_block(id, |block| (block.eviction, block.memory.is_some(), block.content.clone()))
        {
            Some((Eviction::Spill, true, content)) => {
                let spilled = self.write_out(&content)?;
                self.with_block(id, |block| block.replace_with(spilled));
            }
            Some((Eviction::Drop, ..)) => {
                let mut groups = self.groups.write();
                let dropped =
                    groups.get_mut(&id.owner).and_then(|group| group.blocks.remove(&id.name));
                self.cache_changes.lock().extend(id.as_cached().map(ToDriver::Evicted));
                drop((groups, dropped));
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes what is in memory of a block to a new file.
    pub(super) fn write_out(&self, content: &Content) -> Result<(Vec<StoredPiece>, ScratchFile)> {
        let scratch = self.scratch.file()?;
        let mut file = PieceFile::create(scratch.path().clone())?;
        let mut write = |mut piece| file.take_over(&mut piece).map(|()| piece);
        let pieces: Result<_> = match content {
            Content::Object(object) => (0..object.pieces())
                .map(|index| write(StoredPiece::in_memory(0, object.encode(index)?)))
                .collect(),
            Content::Pieces(pieces) => pieces.iter().cloned().map(write).collect(),
        };
        file.flush()?;
        Ok((pieces?, scratch))
    }

    /// Moves a block that was stored as bytes to disk, where it is one file with nothing else in it.
    pub(crate) fn as_file(&self, id: BlockId) -> Result<Arc<Path>> {
        self.evict(id)?;
        let path = self.with_block(id, |block| Some(block.files.first()?.path().clone()));
        path.flatten().ok_or_else(|| {
            Error::fetch_failed("a broadcast was freed while a task was mapping it", None)
        })
    }
}
