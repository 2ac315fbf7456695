//! Narrow operators that put partitions together: union, coalesce, zip and cartesian.

use std::marker::PhantomData;
use std::sync::Arc;

use firesteel_engine::{Error, ErrorKind, Label, Mapping, Result, TaskEnv};
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Pairs, Records};
use crate::plan::{Application, Blueprint, Dataset, Operator, Split, Stream, partition_count};
use crate::spill::{LazyFile, fill};

/// Reads several partitions of its parents, one after another.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Concatenate<B> {
    /// For each parent, how it maps onto the child and how many partitions it has.
    parents: Vec<(Mapping, u32)>,
    batches: PhantomData<fn() -> B>,
}

impl<B: Batch> Operator for Concatenate<B> {
    type Output = B;

    fn starts_of_parents(&self) -> Option<Vec<u32>> {
        let start = |(mapping, _): &(Mapping, u32)| {
            if let Mapping::From(start) = mapping { Some(*start) } else { None }
        };
        self.parents.iter().map(start).collect()
    }

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let partition = split.partition();
        let ranges = self.parents.iter().map(|(mapping, count)| mapping.parents(partition, *count));
        let inputs: Vec<(usize, u32)> = ranges
            .enumerate()
            .flat_map(|(parent, range)| range.map(move |partition| (parent, partition)))
            .collect();
        if let [(parent, partition)] = inputs[..] {
            return split.parent(parent, partition);
        }
        let (task, split) = (split.task(), split.clone());
        Ok(Stream::chain(
            task,
            inputs.into_iter().map(move |(parent, at)| split.parent(parent, at)),
        ))
    }
}

impl<B: Batch> Dataset<B> {
    /// The partitions of all `inputs` in a row. If all are partitioned alike, those with the same
    /// index are joined instead, which keeps the partitioning.
    pub fn union(application: &Application, label: &Label, inputs: &[Self]) -> Self {
        Self::new(application, label, || {
            let mut inputs: Vec<_> =
                inputs.iter().map(|input| input.planned_in(application)).collect::<Result<_>>()?;
            inputs.retain(|input| input.partitions() > 0);
            let shared = inputs.first().and_then(|first| first.partitioning.as_ref());
            let shared =
                shared.filter(|_| inputs.iter().all(|i| i.partitioning.as_ref() == shared));

            let (mut total, mut parents, mut dependencies) = (0, Vec::new(), Vec::new());
            for input in &inputs {
                let mapping =
                    if shared.is_some() { Mapping::OneToOne } else { Mapping::From(total) };
                let before = if shared.is_some() { 0 } else { total };
                total = partition_count(before + input.partitions())?;
                parents.push((mapping, input.partitions()));
                dependencies.push(input.narrow(mapping));
            }
            let operator = Concatenate::<B> { parents, batches: PhantomData };
            let width = inputs.iter().map(|input| input.width).max().unwrap_or(0);
            Ok(Blueprint {
                width,
                ..Blueprint::new(total, dependencies, operator)?.partitioned(shared)
            })
        })
    }

    /// Joins neighbouring partitions until there are at most `count`.
    pub fn coalesce(&self, label: &Label, count: u32) -> Self {
        self.derive(label, |parent| {
            let count = count.min(parent.partitions());
            let mapping = Mapping::Grouped(count);
            let parents = vec![(mapping, parent.partitions())];
            let operator = Concatenate::<B> { parents, batches: PhantomData };
            Blueprint::new(count, vec![parent.narrow(mapping)], operator)
        })
    }

    /// Pairs each row with the row in the same place of `other`.
    pub fn zip<C: Batch>(&self, label: &Label, other: &Dataset<C>) -> Dataset<Pairs<B, C>> {
        self.derive(label, |left| {
            let right = other.planned_in(self.application())?;
            let (count, other_count) = (left.partitions(), right.partitions());
            if count != other_count {
                return Err(uneven(format!(
                    "one has {count} partitions and the other {other_count}"
                )));
            }
            let dependencies = [left, right].map(|side| side.narrow(Mapping::OneToOne)).into();
            Blueprint::new(count, dependencies, Zip::<B, C>(PhantomData))
        })
    }
}

fn uneven(how: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("cannot zip these RDDs: {how}"))
        .hint("number the records of both by zipping them with their index, and join on that")
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Zip<L, R>(PhantomData<fn(L, R)>);

impl<L: Batch, R: Batch> Operator for Zip<L, R> {
    type Output = Pairs<L, R>;

    fn compute(&self, split: &Split) -> Result<Stream<Pairs<L, R>>> {
        let partition = split.partition();
        let (mut left, mut right) = (split.parent(0, partition)?, split.parent(1, partition)?);
        let mut unpaired = L::default();
        Ok(Stream::new(split.task(), move |want| {
            if unpaired.is_empty() {
                unpaired = left.pull(want)?.unwrap_or_default();
            }
            match right.pull(unpaired.len().max(1))? {
                None if unpaired.is_empty() => Ok(None),
                Some::<R>(values) if !unpaired.is_empty() => {
                    Ok(Some(Pairs { keys: unpaired.split_to(values.len()), values }))
                }
                _ => Err(uneven(format!("their partitions {partition} differ in length"))),
            }
        }))
    }
}

impl<B: Records> Dataset<B> {
    /// Every pair of a row of this and a row of `other`.
    pub fn cartesian<C: Records>(&self, label: &Label, other: &Dataset<C>) -> Dataset<Pairs<B, C>> {
        self.derive(label, |left| {
            let right = other.planned_in(self.application())?;
            let (rights, product) = (right.partitions(), u64::from(left.partitions()));
            let count = match product * u64::from(rights) {
                0 => 0,
                count => partition_count(count)?,
            };
            let dependencies =
                vec![left.narrow(Mapping::Repeated(rights)), right.narrow(Mapping::Cycled)];
            Blueprint::new(count, dependencies, Cartesian::<B, C>(rights, PhantomData))
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Cartesian<L, R>(u32, PhantomData<fn(L, R)>);

impl<L: Records, R: Records> Operator for Cartesian<L, R> {
    type Output = Pairs<L, R>;

    fn compute(&self, split: &Split) -> Result<Stream<Pairs<L, R>>> {
        let (left, right) = (split.partition() / self.0, split.partition() % self.0);
        let (task, mut rights) = (split.task(), split.parent::<R>(1, right)?);
        let (held, is_more) = fill(&mut rights, |_| Ok(()))?;
        if !is_more {
            let held = Arc::new(held);
            return Ok(product(
                task,
                split.parent(0, left)?.map(move |left| Ok((left?, held.clone()))),
            ));
        }
        let on_disk = LazyFile::new(task).write(std::iter::once(Ok(held)).chain(rights))?;
        let pairs = on_disk.within(split.parent(0, left)?);
        Ok(product(task, pairs.map(|pair| pair.map(|(left, right)| (left, Arc::new(right))))))
    }
}

/// For each pair of batches, every pair of their rows.
fn product<L: Records, R: Records>(
    task: &TaskEnv,
    mut batches: impl Iterator<Item = Result<(L, Arc<R>)>> + 'static,
) -> Stream<Pairs<L, R>> {
    let (mut left, mut right, mut pairs) = (L::default(), Arc::<R>::default(), 0..0);
    Stream::new(task, move |want| {
        if pairs.is_empty() {
            let Some(next) = batches.next() else { return Ok(None) };
            (left, right) = next?;
            pairs = 0..left.len() * right.len();
        }
        let place = |pair: usize| ((pair / right.len()) as u32, (pair % right.len()) as u32);
        let (lefts, rights): (Vec<_>, Vec<_>) = pairs.by_ref().take(want).map(place).unzip();
        Ok(Some(Pairs { keys: left.gather(&lefts), values: right.gather(&rights) }))
    })
}
