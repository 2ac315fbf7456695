//! What the scheduler needs to know about an RDD.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::RddId;

/// A cheap handle to one node of the lineage graph.
pub trait Lineage: Clone {
    /// The node's identity.
    fn id(&self) -> RddId;

    /// How many partitions it has.
    fn partitions(&self) -> u32;

    /// What it is computed from.
    fn dependencies(&self) -> Vec<Dependency<Self>>;

    /// Whether tasks look for its partitions in the cache.
    fn is_persisted(&self) -> bool {
        false
    }

    /// Whether tasks store its partitions, in the cache or in an unfinished checkpoint.
    fn is_kept(&self) -> bool {
        self.is_persisted()
    }

    /// Whether its output is to be kept when no stage needs it.
    fn is_pinned(&self) -> bool {
        true
    }

    /// Whether a stage that contains it must run all its tasks at once.
    fn is_barrier(&self) -> bool {
        false
    }
}

/// An edge of the lineage graph.
#[derive(Clone, Debug)]
pub enum Dependency<L> {
    /// Partitions of the parent are computed in the same task.
    Narrow(L, Mapping),
    /// The node reads the shuffle that this parent writes, which takes a stage of its own.
    Shuffle(L),
}

impl<L> Dependency<L> {
    /// The node at the far end of the edge.
    pub fn parent(&self) -> &L {
        let (Self::Narrow(parent, _) | Self::Shuffle(parent)) = self;
        parent
    }
}

/// Which partitions of a parent make up a partition of its child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mapping {
    /// The one with the same index.
    OneToOne,
    /// The parent's partitions stand in a row from this index on, as in a union.
    From(u32),
    /// Neighbours are joined into this many groups, as in `coalesce`.
    Grouped(u32),
    /// Each stands this many times in a row, as on the left of a cartesian product.
    Repeated(u32),
    /// They stand in order again and again, as on the right of a cartesian product.
    Cycled,
    /// Any of them.
    All,
}

impl Mapping {
    /// The partitions, out of the parent's `count`, that the child's `partition` reads.
    ///
    /// ```
    /// use firesteel_scheduler::Mapping;
    ///
    /// assert_eq!(Mapping::Grouped(3).parents(2, 10), 6..10);
    /// assert!(Mapping::From(4).parents(3, 2).is_empty());
    /// ```
    pub fn parents(self, partition: u32, count: u32) -> Range<u32> {
        let one = |index: u32| index..index + 1;
        match self {
            Self::OneToOne => one(partition),
            Self::From(first) => {
                partition.checked_sub(first).filter(|&index| index < count).map_or(0..0, one)
            }
            Self::Grouped(groups) => {
                let edge = |group| (u64::from(group) * u64::from(count) / u64::from(groups)) as u32;
                edge(partition)..edge(partition + 1)
            }
            Self::Repeated(times) => one(partition / times),
            Self::Cycled => one(partition % count),
            Self::All => 0..count,
        }
    }
}
