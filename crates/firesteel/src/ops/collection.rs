//! Datasets made from what the driver holds.

use std::marker::PhantomData;

use bytes::Bytes;
use firesteel_engine::{BlockId, Error, Label, Origin, RddId, Result};
use serde::{Deserialize, Serialize};

use super::read_frames;
use crate::batch::{Batch, Records};
use crate::plan::{Application, Blueprint, Dataset, Operator, Split, Stream};

/// A smaller collection rides in the task binary. A larger one stays in the driver's block manager,
/// and each task fetches its own slice.
const INLINE_BYTES: usize = 256 << 10;

/// Where slice `index` of `count` starts, among `length` items.
pub(crate) fn slice_start(index: u32, count: u32, length: u64) -> u64 {
    (u128::from(index) * u128::from(length) / u128::from(count)) as u64
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
enum Collection<B> {
    Inline(Vec<Bytes>, PhantomData<fn() -> B>),
    InDriver(RddId),
}

impl<B: Records> Operator for Collection<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let (task, partition) = (split.task(), split.partition());
        Ok(match self {
            Self::Inline(slices, _) => {
                let bytes = slices[partition as usize].clone();
                read_frames(task, std::iter::once(Ok(bytes)))
            }
            Self::InDriver(id) => {
                let pieces = task.block(BlockId::slice(*id, partition))?;
                read_frames(task, pieces.ok_or_else(|| Error::internal("a slice is missing"))?)
            }
        })
    }

    fn origin(&self, split: &Split, row: u64) -> Option<Origin> {
        self.compute(split).ok()?.origin_at(row)
    }
}

impl<B: Records> Dataset<B> {
    /// A dataset with one partition for each of `slices`, which are copied now.
    pub fn parallelize(
        application: &Application,
        label: &Label,
        slices: impl IntoIterator<Item = B>,
    ) -> Self {
        Self::new(application, label, || {
            let slices: Vec<_> =
                slices.into_iter().map(super::frames::to_pieces).collect::<Result<_>>()?;
            let count = slices.len() as u32;
            if slices.iter().flatten().map(Bytes::len).sum::<usize>() <= INLINE_BYTES {
                let slices = slices.iter().map(|pieces| pieces.concat().into()).collect();
                return Blueprint::new(
                    count,
                    Vec::new(),
                    Collection::<B>::Inline(slices, PhantomData),
                );
            }
            let claim = application.driver().claim();
            for (index, pieces) in (0..).zip(slices) {
                application.driver().put_block(
                    &claim,
                    BlockId::slice(claim.id(), index),
                    pieces,
                )?;
            }
            Ok(Blueprint::new(count, Vec::new(), Collection::<B>::InDriver(claim.id()))?
                .keeping(claim))
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Numbers {
    start: i64,
    step: i64,
    length: u64,
    slices: u32,
}

impl Operator for Numbers {
    type Output = Vec<i64>;

    fn compute(&self, split: &Split) -> Result<Stream<Vec<i64>>> {
        let Self { start, step, length, slices } = *self;
        let edge = |index| slice_start(index, slices, length);
        let mut numbers = (edge(split.partition())..edge(split.partition() + 1))
            .map(move |index| start.wrapping_add(step.wrapping_mul(index as i64)));
        Ok(Stream::new(split.task(), move |want| {
            Ok(Some(Vec::from_iter(numbers.by_ref().take(want))).filter(|batch| !batch.is_empty()))
        }))
    }

    fn origin(&self, split: &Split, row: u64) -> Option<Origin> {
        self.compute(split).ok()?.origin_at(row)
    }
}

impl Dataset<Vec<i64>> {
    /// `length` numbers from `start` on, which are never all in memory.
    pub fn range(
        application: &Application,
        label: &Label,
        (start, step, length): (i64, i64, u64),
        slices: u32,
    ) -> Self {
        let numbers = Numbers { start, step, length, slices };
        Self::new(application, label, || Blueprint::new(slices, Vec::new(), numbers))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Nothing<B>(PhantomData<fn() -> B>);

impl<B: Batch> Operator for Nothing<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        Ok(Stream::of(split.task(), std::iter::empty()))
    }
}

impl<B: Batch> Dataset<B> {
    /// A dataset with no partitions.
    pub fn empty(application: &Application, label: &Label) -> Self {
        Self::new(application, label, || Blueprint::new(0, Vec::new(), Nothing::<B>(PhantomData)))
    }
}
