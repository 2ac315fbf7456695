//! The shuffle: map tasks route rows to parts, and each reducer reads one part of every map output.

use std::marker::PhantomData;

use firesteel_engine::{BlockWriter, Dependency, Label, Origin, Result};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::buckets::for_each_bucket;
use super::even::EvenBatches;
use super::frames::PIECE_BYTES;
use crate::batch::{MAX_ROWS, Pairs, Records};
use crate::plan::{Assign, Blueprint, Dataset, Operator, Partitioning, Sink, Split, Stream};
use crate::ship::Shippable;

/// Rows are routed once there are this many for each reducer, so that frames are not tiny...
const ROWS_PER_FRAME: usize = 256;
/// ...or once there are this many in all.
const MAX_WAITING_ROWS: usize = 16 * MAX_ROWS;
/// The unfinished pieces of all reducers together.
const MAX_BUFFERED_BYTES: usize = 8 << 20;

/// Decides where the rows of one map task go.
trait Route<B>: Shippable {
    fn start(&self, map: u32) -> Result<Assign<B>>;
}

impl<K: Records, V: Records> Route<Pairs<K, V>> for Partitioning {
    fn start(&self, _: u32) -> Result<Assign<Pairs<K, V>>> {
        let mut assign = self.start::<K>()?;
        Ok(Box::new(move |pairs, partitions| assign(&pairs.keys, partitions)))
    }
}

#[derive(Serialize, Deserialize)]
enum Keyless {
    /// Row by row to each of so many partitions, every map task starting at another one.
    Deal(u32),
    /// Whole map partitions to fewer partitions, neighbours together.
    Funnel { from: u32, to: u32 },
}

impl<B: Records> Route<B> for Keyless {
    fn start(&self, map: u32) -> Result<Assign<B>> {
        let (targets, first) = match *self {
            Self::Deal(count) => (0..count, map % count),
            Self::Funnel { from, to } => {
                let target = (u64::from(map) * u64::from(to) / u64::from(from)) as u32;
                (target..target + 1, 0)
            }
        };
        let mut targets = targets.cycle().skip(first as usize);
        Ok(Box::new(move |rows, partitions| {
            partitions.extend(targets.by_ref().take(rows.len()));
            Ok(())
        }))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "R: Shippable")]
struct ShuffleWrite<B, R> {
    route: R,
    reducers: u32,
    batches: PhantomData<fn(B)>,
}

impl<B: Records, R: Route<B>> Sink for ShuffleWrite<B, R> {
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        let reducers = self.reducers as usize;
        let input = EvenBatches::<B>::new(
            split.input()?,
            (ROWS_PER_FRAME * reducers).clamp(MAX_ROWS, MAX_WAITING_ROWS),
        );
        let mut assign = self.route.start(split.partition())?;
        let (mut buffers, mut targets) = (Buffers::default(), Vec::new());
        input.for_each(|rows| {
            targets.clear();
            assign(rows, &mut targets)?;
            let mut bytes = 0;
            for_each_bucket(&targets, reducers, |part, chosen| {
                bytes += buffers.add(part, output, |piece| rows.encode(chosen, piece))?;
                Ok(())
            })?;
            Ok(bytes)
        })?;
        buffers.flush(output)
    }
}

/// The unfinished piece of each reducer that has rows.
#[derive(Default)]
struct Buffers {
    pieces: HashMap<u32, Vec<u8>>,
    capacity: usize,
}

impl Buffers {
    /// Returns how many bytes `encode` has added.
    fn add(
        &mut self,
        part: u32,
        output: &mut BlockWriter,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<usize> {
        let piece = self.pieces.entry(part).or_default();
        let (length, before) = (piece.len(), piece.capacity());
        piece.reserve(64);
        encode(piece)?;
        self.capacity += piece.capacity() - before;
        let added = piece.len() - length;
        if piece.len() >= PIECE_BYTES / 2 {
            output.write(part, piece)?;
            piece.clear();
        }
        if self.capacity > MAX_BUFFERED_BYTES {
            self.flush(output)?;
        }
        Ok(added)
    }

    fn flush(&mut self, output: &mut BlockWriter) -> Result<()> {
        self.capacity = 0;
        let mut filled = self.pieces.drain().filter(|(_, piece)| !piece.is_empty());
        filled.try_for_each(|(part, piece)| output.write(part, &piece))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct ShuffleRead<B>(PhantomData<fn() -> B>);

impl<B: Records> Operator for ShuffleRead<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        split.read_part(split.partition())
    }

    fn origin(&self, split: &Split, row: u64) -> Option<Origin> {
        self.compute(split).ok()?.origin_at(row)
    }
}

impl<B: Records> Dataset<B> {
    /// The blueprint of a node whose `reader` reads what `writer` makes of this dataset.
    pub(super) fn exchange(
        &self,
        label: &Label,
        writer: impl Sink,
        partitions: u32,
        reader: impl Operator,
    ) -> Result<Blueprint> {
        Blueprint::new(partitions, vec![Dependency::Shuffle(self.sink(label, writer)?)], reader)
    }

    fn shuffle(&self, label: &Label, route: impl Route<B>, reducers: u32) -> Result<Blueprint> {
        let writer = ShuffleWrite { route, reducers, batches: PhantomData };
        self.exchange(label, writer, reducers, ShuffleRead::<B>(PhantomData))
    }

    /// Deals the rows out evenly over `count` partitions.
    pub fn repartition(&self, label: &Label, count: u32) -> Self {
        self.derive(label, |_| self.shuffle(label, Keyless::Deal(count), count))
    }

    /// Like `coalesce`, but through a shuffle, so that the tasks before it stay as many.
    pub fn funnel(&self, label: &Label, to: u32) -> Self {
        self.derive(label, |parent| {
            self.shuffle(label, Keyless::Funnel { from: parent.partitions(), to }, to)
        })
    }
}

impl<B> Dataset<B> {
    /// The one partition that a key can be in, if the dataset has a partitioner.
    ///
    /// A task works that out, because only executors are sure to hash as the map tasks did.
    pub fn partition_of<K: Records>(&self, label: &Label, key: K) -> Result<Option<Vec<u32>>> {
        let Some(partitioning) = self.partitioning() else { return Ok(None) };
        let partitioning = crate::Captured::new(partitioning.clone());
        let place = move |input: Stream<K>, _: &_| {
            let mut partitions = Vec::new();
            Partitioning::start::<K>(&partitioning)?(&input.concat()?, &mut partitions)
                .map(|()| partitions)
        };
        Ok(Dataset::parallelize(self.application(), label, [key])
            .summarize(label, None, place)?
            .pop())
    }
}

impl<K: Records, V: Records> Dataset<Pairs<K, V>> {
    /// Moves each pair to its key's partition, unless all are there already.
    pub fn partition_by(&self, label: &Label, partitioning: &Partitioning) -> Self {
        if self.partitioning() == Some(partitioning) {
            return self.clone();
        }
        self.derive(label, |_| {
            let blueprint = self.shuffle(label, partitioning.clone(), partitioning.count())?;
            Ok(blueprint.partitioned(Some(partitioning)).keeping(partitioning.keeps()))
        })
    }
}
