//! RDDs of your own: a new source, or a new way to put partitions together.
//!
//! ```
//! use firesteel::custom::{CustomRdd, Dependency, Parent, Partition};
//! use firesteel::{Context, Failure};
//!
//! /// Its parent's partitions, last first.
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Backwards(Parent<i64>);
//!
//! impl CustomRdd for Backwards {
//!     type Item = i64;
//!
//!     fn partitions(&self) -> usize {
//!         self.0.partitions()
//!     }
//!
//!     fn dependencies(&self) -> Vec<Dependency> {
//!         vec![self.0.any_partition()]
//!     }
//!
//!     fn compute(&self, partition: &Partition) -> Result<Box<dyn Iterator<Item = i64>>, Failure> {
//!         Ok(Box::new(self.0.read(partition, self.partitions() - 1 - partition.index())?))
//!     }
//! }
//!
//! let sc = Context::new("local[2]")?;
//! let backwards = sc.custom(Backwards(sc.range(0..4, 2).as_parent()?));
//! assert_eq!(backwards.collect()?, [2, 3, 0, 1]);
//! # Ok::<(), firesteel::Error>(())
//! ```

use std::marker::PhantomData;

use firesteel_engine::{Error, ErrorKind, Label, Mapping, RddId, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::fallible::task_error;
use super::items::stream_of;
use super::{Failure, Items, Rdd};
use crate::plan::{Application, Blueprint, Dataset, Operator, Split, Stream};

/// An RDD of your own. It is serialized to the executors, where [`compute`](Self::compute) runs.
pub trait CustomRdd: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its records.
    type Item: 'static;

    /// How many partitions it has.
    fn partitions(&self) -> usize;

    /// The RDDs that `compute` reads. For a shuffle, depend on an RDD that has been shuffled.
    fn dependencies(&self) -> Vec<Dependency> {
        Vec::new()
    }

    /// The records of one partition. If a single record can fail, make `Item` a `Result` and follow
    /// with [`try_map`](Rdd::try_map).
    fn compute(
        &self,
        partition: &Partition,
    ) -> Result<Box<dyn Iterator<Item = Self::Item>>, Failure>;
}

/// The partition that a task is to compute.
pub struct Partition(Split);

impl Partition {
    /// Its index.
    pub fn index(&self) -> usize {
        self.0.partition() as usize
    }
}

/// An RDD as a field of a [`CustomRdd`].
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Parent<T> {
    id: RddId,
    partitions: u32,
    /// Only the driver has this.
    #[serde(skip)]
    data: Option<Dataset<()>>,
    records: PhantomData<fn() -> T>,
}

/// An entry of [`CustomRdd::dependencies`].
pub struct Dependency(Option<Dataset<()>>, Mapping);

impl<T> Rdd<T> {
    /// A handle through which a [`CustomRdd`] reads this RDD.
    pub fn as_parent(&self) -> Result<Parent<T>> {
        let (id, partitions) = (self.data.id()?, self.data.partitions()?);
        Ok(Parent { id, partitions, data: Some(self.data.untyped()), records: PhantomData })
    }
}

impl<T: 'static> Parent<T> {
    /// How many partitions it has.
    pub fn partitions(&self) -> usize {
        self.partitions as usize
    }

    /// Says that each partition reads the parent's with the same index. If that is cached, the task
    /// runs beside it.
    pub fn one_to_one(&self) -> Dependency {
        Dependency(self.data.clone(), Mapping::From(0))
    }

    /// Says that a partition may read any of the parent's.
    pub fn any_partition(&self) -> Dependency {
        Dependency(self.data.clone(), Mapping::All)
    }

    /// The records of the parent's partition `index`, within the task for `partition`.
    pub fn read(&self, partition: &Partition, index: usize) -> Result<Items<T>> {
        let parent = partition.0.parent_index(self.id).filter(|_| index < self.partitions());
        let parent = parent.ok_or_else(|| {
            let message = format!("a custom RDD cannot read partition {index} of RDD {}", self.id);
            Error::new(ErrorKind::InvalidArgument, message)
                .hint("list that RDD in `dependencies`, and check the index")
        })?;
        partition.0.parent(parent, index as u32).map(Items::new)
    }
}

#[derive(Serialize, Deserialize)]
struct Custom<R>(R);

impl<R: CustomRdd> Operator for Custom<R> {
    type Output = Vec<R::Item>;

    fn compute(&self, split: &Split) -> Result<Stream<Self::Output>> {
        Ok(stream_of(split.task(), self.0.compute(&Partition(split.clone())).map_err(task_error)?))
    }
}

pub(crate) fn plan<R: CustomRdd>(application: &Application, label: &Label, rdd: R) -> Rdd<R::Item> {
    Rdd::new(Dataset::new(application, label, || {
        let edge = |Dependency(parent, mapping)| {
            let parent = parent.ok_or_else(|| Error::internal("a parent has left the driver"))?;
            Ok(parent.planned_in(application)?.narrow(mapping))
        };
        let dependencies = rdd.dependencies().into_iter().map(edge).collect::<Result<_>>()?;
        let partitions = rdd.partitions().try_into().unwrap_or(u32::MAX);
        Blueprint::new(partitions, dependencies, Custom(rdd))
    }))
}
