//! Numbers the rows of a dataset.
//!
//! A row's number depends on the size of every earlier partition. Spark computes the input twice
//! for that. Here each partition is written to a shuffle with its size, and read back from there.

use std::marker::PhantomData;

use firesteel_engine::{BlockWriter, Label, Result, Selection};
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
struct WriteCounted<B>(PhantomData<fn(B)>);

impl<B: Records> Sink for WriteCounted<B> {
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        let (mut frames, mut rows) = (FrameWriter::new(ROWS_PART), 0);
        EvenBatches::<B>::new(split.input()?, MAX_ROWS).for_each(|batch| {
            rows += batch.len();
            frames.write(batch, output)
        })?;
        frames.flush(output)?;
        FrameWriter::write_one(SIZE_PART, &vec![rows as u64], output)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct ReadNumbered<B> {
    #[serde(skip)]
    starts: OncePerStage<Vec<u64>>,
    batches: PhantomData<fn(B)>,
}

impl<B: Records> Operator for ReadNumbered<B> {
    type Output = Pairs<B, Vec<u64>>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        let starts = self.starts.get(|| {
            let sizes = split.read_part::<Vec<u64>>(SIZE_PART)?.concat()?.into_iter();
            Ok(sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect())
        })?;
        let mut numbers = starts[split.partition() as usize]..;
        let own = Selection::Ranges(vec![(split.partition(), ROWS_PART..ROWS_PART + 1)]);
        Ok(read_frames(split.task(), split.shuffle(own)?).map_batches(move |keys: B| {
            Ok(Pairs { values: numbers.by_ref().take(keys.len()).collect(), keys })
        }))
    }
}

impl<B: Records> Dataset<B> {
    /// Pairs each row with its place in the whole dataset.
    pub fn zip_with_index(&self, label: &Label) -> Dataset<Pairs<B, Vec<u64>>> {
        self.derive(label, |parent| {
            let reader =
                ReadNumbered::<B> { starts: OncePerStage::default(), batches: PhantomData };
            self.exchange(label, WriteCounted::<B>(PhantomData), parent.partitions(), reader)
        })
    }
}
