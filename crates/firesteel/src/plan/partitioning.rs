//! Partitioners, and the knowledge that a dataset is laid out by one.

use std::any::{Any, TypeId};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::{Recipe, Result};
use serde::{Deserialize, Serialize};

use crate::ship::{Erased, Shippable};

/// Appends the partition of each row of a batch.
pub type Assign<B> = Box<dyn FnMut(&B, &mut Vec<u32>) -> Result<()>>;

/// Decides which partition each key goes to.
pub trait Partitioner<K>: Shippable {
    /// Starts one task's assignments to `count` partitions.
    fn start(&self, count: u32) -> Result<Assign<K>>;
}

type AnyPartitioner<K> = Box<dyn Fn(u32) -> Result<Assign<K>> + Send + Sync>;

/// A partitioner and a count. Two are equal if they are sure to place every key alike.
#[derive(Clone, Serialize, Deserialize)]
pub struct Partitioning {
    count: u32,
    erased: Bytes,
    /// The partitioner's type and its fields.
    #[serde(skip)]
    identity: Option<(TypeId, Bytes)>,
    #[serde(skip)]
    keeps: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Partitioning {
    /// Packs a partitioner of keys in batches of type `K`.
    pub fn new<K: 'static, P: Partitioner<K>>(partitioner: P, count: u32) -> Result<Self> {
        let erase = |partitioner: P| Box::new(move |count| partitioner.start(count)) as _;
        let Recipe { bytes: erased, keeps } =
            Erased::pack::<P, AnyPartitioner<K>>(&partitioner, erase)?;
        let identity = Some((TypeId::of::<(K, P)>(), crate::codec::to_bytes(&partitioner)?.into()));
        Ok(Self { count, erased, identity, keeps })
    }

    /// What a recipe that holds this must keep alive.
    pub(crate) fn keeps(&self) -> impl Any + Send + Sync + use<> {
        self.keeps.clone()
    }

    /// The number of partitions.
    pub fn count(&self) -> u32 {
        self.count
    }

    pub(crate) fn start<K: 'static>(&self) -> Result<Assign<K>> {
        Erased::revive_as::<AnyPartitioner<K>>(&self.erased)?(self.count)
    }
}

impl PartialEq for Partitioning {
    fn eq(&self, other: &Self) -> bool {
        self.identity.is_some() && (self.count, &self.identity) == (other.count, &other.identity)
    }
}
