//! The link between typed operators and the untyped engine.
//!
//! In the driver, a [`Dataset`] serializes an [`Operator`] into a node of the lineage. In an
//! executor, [`load`] turns a stage's nodes back into operators, and a task pulls batches through
//! them as a chain of [`Stream`]s.

mod application;
mod dataset;
mod debug_string;
mod job;
mod operator;
mod partitioning;
mod persistence;
mod properties;
mod stream;
mod trail;

pub use application::Application;
pub(crate) use dataset::{Blueprint, Planned};
pub use dataset::{Dataset, MAX_PARTITIONS, Traits, label, partition_count};
pub use job::Results;
pub(crate) use job::Running;
pub use operator::{Operator, Sink, Split, load};
pub(crate) use operator::{operator_recipe, sink_recipe};
pub use partitioning::{Assign, Partitioner, Partitioning};
pub use persistence::{Checkpoint, StorageLevel};
pub use stream::{Lent, Source, Stream};
pub use trail::{Lead, Tracer, Trail};
