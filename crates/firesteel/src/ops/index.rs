//! Numbers the rows of a dataset.
//!
//! A row's number depends on the size of every earlier partition. Spark computes the input twice
//! for that. Here each partition is written to a shuffle with its size, and read back from there,
//! unless it can be read again from the cache.

use std::marker::PhantomData;

use firesteel_engine::{BlockWriter, Error, ErrorKind, Label, Lineage, Mapping, Result, Selection};
use serde::{Deserialize, Serialize};

use super::even::EvenBatches;
use super::frames::{FrameWriter, read_frames};
use super::once::OncePerStage;
use crate::batch::{MAX_ROWS, Pairs, Records};
use crate::plan::{Dataset, Operator, Sink, Split, Stream};

const SIZE_PART: u32 = 0;
const ROWS_PART: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct WriteCounted<B> {
    is_cached: bool,
    batches: PhantomData<fn(B)>,
}

impl<B: Records> Sink for WriteCounted<B> {
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        let (input, mut rows) = (split.input::<B>()?, 0);
        if self.is_cached {
            rows = input.count_rows()?;
        } else {
            let mut frames = FrameWriter::new(ROWS_PART);
            EvenBatches::new(input, MAX_ROWS).for_each(|batch| {
                rows += batch.len() as u64;
                frames.write(batch, output)
            })?;
            frames.flush(output)?;
        }
        FrameWriter::write_one(SIZE_PART, &vec![rows], output)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct ReadNumbered<B> {
    is_cached: bool,
    /// Each partition's first number, and then the number of all rows.
    #[serde(skip)]
    edges: OncePerStage<Vec<u64>>,
    batches: PhantomData<fn(B)>,
}

impl<B: Records> Operator for ReadNumbered<B> {
    type Output = Pairs<B, Vec<u64>>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let (task, partition) = (split.task(), split.partition());
        let edges = self.edges.get(|| {
            let mut edges = vec![0];
            for size in split.read_part::<Vec<u64>>(SIZE_PART)?.concat()? {
                edges.push(edges[edges.len() - 1] + size);
            }
            Ok(edges)
        })?;
        let mut numbers = edges[partition as usize]..edges[partition as usize + 1];
        let own = Selection::Ranges(vec![(partition, ROWS_PART..ROWS_PART + 1)]);
        let rows: Stream<B> =
            if self.is_cached { split.input()? } else { read_frames(task, split.shuffle(own)?) };
        let trail = rows.trail().clone();
        Ok(rows.derive(trail, move |rows, want| match rows.pull(want)? {
            None if numbers.is_empty() => Ok(None),
            Some(keys) if keys.len() as u64 <= numbers.end - numbers.start => {
                Ok(Some(Pairs { values: numbers.by_ref().take(keys.len()).collect(), keys }))
            }
            _ => Err(has_changed(partition)),
        }))
    }
}

fn has_changed(partition: u32) -> Error {
    let message = format!(
        "partition {partition} left the cache after it was counted, and has another length now"
    );
    Error::new(ErrorKind::RolledBack, message)
        .hint("seed the randomness of the functions before it, or persist it to memory and disk")
}

impl<B: Records> Dataset<B> {
    /// Pairs each row with its place in the whole dataset.
    pub fn zip_with_index(&self, label: &Label) -> Dataset<Pairs<B, Vec<u64>>> {
        self.derive(label, |parent| {
            let (is_cached, edges) = (parent.node.is_persisted(), OncePerStage::default());
            let writer = WriteCounted::<B> { is_cached, batches: PhantomData };
            let reader = ReadNumbered::<B> { is_cached, edges, batches: PhantomData };
            let mut blueprint = self.exchange(label, writer, parent.partitions(), reader)?;
            blueprint.dependencies.extend(is_cached.then(|| parent.narrow(Mapping::OneToOne)));
            Ok(blueprint)
        })
    }
}
