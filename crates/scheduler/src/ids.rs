//! Identifiers, each a type of its own so that they cannot be mixed up.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($number:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl $name {
            /// Returns this id and leaves the following one in its place.
            pub fn advance(&mut self) -> Self {
                std::mem::replace(self, Self(self.0 + 1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

ids! {
    /// A job: the work that one action asks for.
    JobId(u64);
    /// A stage: the tasks between two shuffle boundaries.
    StageId(u64);
    /// One attempt at a task. A retry has a new id, so a late report can be recognised.
    TaskId(u64);
    /// An executor.
    ExecutorId(u32);
    /// A node of the lineage.
    RddId(u64);
    /// The number of a rollback. What a node stored before its latest one has an older number.
    Generation(u32);
}

/// A shuffle, named after the node that writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ShuffleId(pub RddId);
