//! Keeping a dataset's partitions: the cache and checkpoints.

mod cache;
mod checkpoint;
