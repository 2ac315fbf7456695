//! The operators, each written once over batches. The fronts only convert to and from them.

mod actions;
mod approximate;
mod buckets;
mod cogroup;
mod collection;
mod combine;
mod even;
mod frames;
mod index;
mod join;
mod merge;
mod once;
mod pipe;
mod reshape;
mod sample;
mod scatter;
mod shuffle;
mod sort;
mod table;

pub use approximate::{Estimate, Partial, mix};
pub use cogroup::{CoGrouped, Groups};
pub(crate) use collection::slice_start;
pub use combine::{Aggregator, Fold};
pub(crate) use frames::{FrameWriter, read_frames};
pub use join::{JoinKind, Joined};
pub use pipe::PipeCommand;
pub use sample::{Draws, Sampling, random_seed, take_sample};
pub use shuffle::{HashPartitioner, default_partitions, tree_levels};
