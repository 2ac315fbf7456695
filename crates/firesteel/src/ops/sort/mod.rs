//! Sorts that read their input once.
//!
//! Spark samples the input in a job of its own to find the range of each partition. Here each map
//! task sorts its rows and writes them in small chunks, with a sample of its keys and an index of
//! the chunks. Reducers all derive the same ranges from the samples, fetch the chunks that overlap
//! their own, and merge them.

mod layout;
mod sample;

use std::marker::PhantomData;

use firesteel_engine::{BlockWriter, Label, Result, Selection};
use serde::{Deserialize, Serialize};

use self::layout::{ChunkEntry, Layout, Stretch};
use self::sample::KeySample;
use super::frames::{FrameWriter, for_each_frame};
use super::merge::{Order, merge};
use super::once::OncePerStage;
use crate::batch::{Batch, Pairs, Records, SortKeys};
use crate::plan::{Dataset, Operator, Sink, Split, Stream, Traits};
use crate::spill::{Gauge, LazyFile, fill};

const SAMPLE_PART: u32 = 0;
const INDEX_PART: u32 = 1;
const FIRST_CHUNK_PART: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct SortWrite<K, V> {
    order: Order,
    maps: u32,
    reducers: u32,
    batches: PhantomData<fn(K, V)>,
}

impl<K: SortKeys, V: Records> Sink for SortWrite<K, V> {
    fn run(&self, split: &Split, output: &mut BlockWriter) -> Result<()> {
        let mut sample = KeySample::new(split.partition(), self.maps, self.reducers);
        let (mut input, mut next_part) = (split.input::<Pairs<K, V>>()?, FIRST_CHUNK_PART);
        let mut is_more = true;
        while is_more {
            let run;
            (run, is_more) = fill(&mut input, |batch| sample.add(&batch.keys))?;
            self.write_run(split.partition(), run, &mut next_part, output)?;
        }
        FrameWriter::write_one(SAMPLE_PART, &sample.finish(), output)
    }
}

impl<K: SortKeys, V: Records> SortWrite<K, V> {
    fn write_run(
        &self,
        map: u32,
        run: Pairs<K, V>,
        next_part: &mut u32,
        output: &mut BlockWriter,
    ) -> Result<()> {
        let run = self.order.sort(run)?;
        // A reducer reads up to two chunks beyond its range, so they are small beside that range.
        let chunk_rows = (run.len() / (4 * self.reducers as usize)).max(1);
        let (mut firsts, mut lasts, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let run_start = *next_part;
        for_each_frame(&run, &crate::batch::all_rows(&run), chunk_rows, |rows, frame| {
            firsts.push(rows[0]);
            lasts.push(rows[rows.len() - 1]);
            entries.push(ChunkEntry { map, run_start, part: *next_part });
            *next_part += 1;
            output.write(*next_part - 1, frame)
        })?;
        let keys = Pairs { keys: run.keys.gather(&firsts), values: run.keys.gather(&lasts) };
        FrameWriter::write_one(INDEX_PART, &Pairs { keys, values: entries }, output)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct SortRead<K, V> {
    order: Order,
    reducers: u32,
    #[serde(skip)]
    layout: OncePerStage<Layout<K>>,
    batches: PhantomData<fn(V)>,
}

impl<K: SortKeys, V: Records> Operator for SortRead<K, V> {
    type Output = Pairs<K, V>;

    fn compute(&self, split: &Split) -> Result<Stream<Pairs<K, V>>> {
        let (task, reducer) = (split.task(), split.partition());
        let layout = self.layout.get(|| {
            let samples = split.read_part(SAMPLE_PART)?.concat()?;
            Layout::new(self.order, self.reducers, samples, split.read_part(INDEX_PART)?)
        })?;
        let stretches = layout.stretches(reducer);
        let mut chunks =
            split.shuffle(Selection::Ranges(stretches.iter().map(Stretch::parts).collect()))?;
        let runs = stretches.iter().map(|&stretch| {
            let layout = layout.clone();
            let run =
                chunks.split_to(stretch.chunks as usize).zip(0..).map(move |(piece, index)| {
                    layout.trim(Pairs::decode(&mut &piece?[..])?, reducer, (stretch, index))
                });
            Stream::of(task, run)
        });
        merge(task, runs.collect(), self.order)
    }
}

impl<K: SortKeys, V: Records> Dataset<Pairs<K, V>> {
    /// Sorts stably by key, into `partitions` ranges of about the same size.
    pub fn sort(&self, label: &Label, descending: bool, partitions: u32) -> Self {
        self.derive(label, |parent| {
            let (order, maps, reducers) = (Order { descending }, parent.partitions(), partitions);
            let writer = SortWrite::<K, V> { order, maps, reducers, batches: PhantomData };
            let layout = OncePerStage::default();
            let reader = SortRead::<K, V> { order, reducers, layout, batches: PhantomData };
            self.exchange(label, writer, partitions, reader)
        })
    }

    /// Sorts each partition stably by key, without a shuffle.
    pub fn sort_locally(&self, label: &Label, descending: bool) -> Self {
        let order = crate::Captured::new(Order { descending });
        self.map_streams(label, Traits::SAME_KEYS, move |mut input, split| {
            let (task, mut runs) = (split.task(), Vec::new());
            let file = LazyFile::new(task);
            loop {
                let gauge = Gauge::new(task);
                let (rows, is_more) = fill(&mut input, |_| Ok(()))?;
                let (rows_per_batch, sorted) =
                    (gauge.rows_per_batch(rows.len()), order.sort(rows)?);
                if !is_more {
                    runs.push(Stream::of(
                        task,
                        sorted.into_chunks(rows_per_batch).into_iter().map(Ok),
                    ));
                    return merge(task, runs, *order);
                }
                runs.push(file.write([Ok(sorted)])?.stream(task));
            }
        })
    }
}
