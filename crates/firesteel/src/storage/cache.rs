//! The cache: a layer around a node that stores each partition the first time it is computed.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::{
    BlockId, BlockWriter, CachedObject, Error, ErrorKind, Eviction, Layer, Lineage, Result, TaskEnv,
};
use serde::{Deserialize, Serialize};

use crate::allocator::thread_net_bytes;
use crate::batch::Records;
use crate::ops::{FrameWriter, read_frames};
use crate::plan::{
    Checkpoint, Dataset, Lent, Operator, Source, Split, StorageLevel, Stream, operator_recipe,
};

/// A partition as live batches, which readers borrow.
struct Live<B>(Vec<Arc<B>>);

impl<B: Records> CachedObject for Live<B> {
    fn pieces(&self) -> u32 {
        self.0.len() as u32
    }

    fn encode(&self, piece: u32) -> Result<Bytes> {
        let mut frame = Vec::new();
        self.0[piece as usize].encode_all(&mut frame).map(|()| frame.into())
    }
}

struct Lender<B>(std::vec::IntoIter<Arc<B>>);

impl<B: Records> Source<B> for Lender<B> {
    fn pull(&mut self, _: usize) -> Result<Option<B>> {
        Ok(self
            .0
            .next()
            .map(|batch| Arc::try_unwrap(batch).unwrap_or_else(|held| held.duplicate())))
    }

    fn lend(&mut self, _: usize) -> Result<Option<Lent<B>>> {
        Ok(self.0.next().map(|batch| Lent::Shared { batch, gather: B::gather }))
    }
}

fn lend<B: Records>(task: &TaskEnv, batches: Vec<Arc<B>>) -> Stream<B> {
    Stream::new(task, Lender(batches.into_iter()))
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Cache<B>(StorageLevel, PhantomData<fn(B)>);

impl<B: Records> Operator for Cache<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let (task, block) = (split.task(), split.stored_name().into());
        if let Some(stream) = read(task, block)? {
            let task = task.clone();
            return Ok(stream.into_input(move |row| read::<B>(&task, block).ok()??.origin_at(row)));
        }
        let scope = task.begin_scope();
        let mut input = split.input::<B>()?;
        let trail = input.trail().clone();
        trail.remember_for_long();
        let may_spill = self.0 != StorageLevel::MemoryOnly;
        let eviction = if may_spill { Eviction::Spill } else { Eviction::Drop };
        let mut writer = BlockWriter::on_disk(task);
        if self.0 != StorageLevel::DiskOnly && task.can_hold_objects() {
            let (batches, size) = hold(&mut input, block)?;
            if let Some(bytes) = size {
                scope.credit(split.stored_name())?;
                task.put_object(block, Arc::new(Live(batches.clone())), bytes, eviction);
                return Ok(lend(task, batches).with_trail(trail));
            }
            input = Stream::chain(task, [Ok(lend(task, batches)), Ok(input)].into_iter());
            if !may_spill {
                return Ok(input.with_trail(trail));
            }
        } else if self.0 != StorageLevel::DiskOnly {
            writer = BlockWriter::new(task);
        }

        let (mut frames, mut reserved) = (FrameWriter::new(0), 0);
        let mut fits = true;
        while fits && let Some(batch) = input.next().transpose()? {
            frames.write(&batch, &mut writer)?;
            let more = writer.length() - std::mem::replace(&mut reserved, writer.length());
            fits = may_spill || more == 0 || task.reserve(block, more)?;
        }
        frames.flush(&mut writer)?;
        fits = fits && (may_spill || task.reserve(block, writer.length() - reserved)?);
        let written = read_frames(task, writer.pieces(block)?);
        if fits {
            scope.credit(split.stored_name())?;
            writer.store(block, eviction)?;
        }
        Ok(Stream::chain(task, [Ok(written), Ok(input)].into_iter()).with_trail(trail))
    }
}

fn read<B: Records>(task: &TaskEnv, block: BlockId) -> Result<Option<Stream<B>>> {
    if let Some(object) = task.object(block)
        && let Some(Live(batches)) = (&*object as &dyn Any).downcast_ref::<Live<B>>()
    {
        return Ok(Some(lend(task, batches.clone())));
    }
    Ok(task.block(block)?.map(|pieces| read_frames(task, pieces)))
}

/// Takes batches while the executor has room. Returns their size too if that was all of them.
fn hold<B: Records>(input: &mut Stream<B>, block: BlockId) -> Result<(Vec<Arc<B>>, Option<u64>)> {
    let (mut batches, mut total) = (Vec::new(), 0);
    while let Some(batch) = input.next().transpose()? {
        // A copy has no spare capacity, pins no input buffer, and can be measured as it is made.
        let before = thread_net_bytes();
        batches.push(Arc::new(batch.duplicate()));
        let bytes = (thread_net_bytes() - before).max(batch.len() as i64) as u64;
        total += bytes;
        if !input.task().reserve(block, bytes)? {
            return Ok((batches, None));
        }
    }
    Ok((batches, Some(total)))
}

impl<B: Records> Dataset<B> {
    /// Has later jobs keep the partitions that they compute, and use those that are kept.
    pub fn persist(&self, level: StorageLevel) -> Result<()> {
        let planned = self.planned()?;
        let mut persistence = planned.persistence.lock();
        match persistence.level {
            Some(old) if old != level && !is_local(persistence.checkpoint.as_ref()) => {
                let message =
                    format!("an RDD that is persisted as {old:?} cannot become {level:?}");
                Err(Error::new(ErrorKind::InvalidArgument, message).hint("unpersist it first"))
            }
            Some(_) => Ok(()),
            None => self.set_level(&mut persistence.level, level),
        }
    }

    pub(super) fn set_level(
        &self,
        slot: &mut Option<StorageLevel>,
        level: StorageLevel,
    ) -> Result<()> {
        let layer = operator_recipe(Cache::<B>(level, PhantomData))?;
        self.planned()?.node.set_layer(Layer::Cache, Some(layer));
        *slot = Some(level);
        Ok(())
    }
}

impl<B> Dataset<B> {
    /// Drops the kept partitions and keeps no more. A local checkpoint stays: it is the only copy.
    pub fn unpersist(&self) {
        let Ok(planned) = self.planned() else { return };
        let mut persistence = planned.persistence.lock();
        if !is_local(persistence.checkpoint.as_ref()) && persistence.level.take().is_some() {
            planned.node.set_layer(Layer::Cache, None);
            self.application().driver().free(planned.node.id());
        }
    }

    /// Where its partitions are kept, if it is persisted.
    pub(crate) fn storage_level(&self) -> Option<StorageLevel> {
        self.planned().ok()?.persistence.lock().level
    }
}

fn is_local(checkpoint: Option<&Checkpoint>) -> bool {
    checkpoint.is_some_and(|checkpoint| checkpoint.folder.is_none())
}
