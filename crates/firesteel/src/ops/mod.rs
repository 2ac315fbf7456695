//! The operators, each written once over batches. The fronts only convert to and from them.

mod actions;
mod buckets;
mod cogroup;
mod collection;
mod combine;
mod distinct;
mod estimate;
mod even;
mod frames;
mod index;
mod join;
mod layout;
mod local_batches;
mod merge;
mod once;
mod pipe;
mod reshape;
mod sample;
mod scatter;
mod shuffle;
mod sort;
mod table;

pub use cogroup::{CoGrouped, Groups};
pub(crate) use collection::slice_start;
pub use combine::{Aggregator, Fold};
pub use estimate::{Estimate, Partial};
pub(crate) use frames::{FrameWriter, read_frames};
pub use join::{JoinKind, Joined};
pub use layout::{HashPartitioner, default_partitions, tree_levels};
pub use pipe::{PipeCommand, end_line};
pub use sample::{Draws, Sampling, random_seed, take_sample};
