//! What has been asked for the partitions of a dataset.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where a persisted RDD keeps its partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StorageLevel {
    /// In memory. What does not fit is computed again when it is needed.
    MemoryOnly,
    /// In memory, and what does not fit in the executor's scratch folder.
    MemoryAndDisk,
    /// In the executor's scratch folder.
    DiskOnly,
}

/// What has been asked for a dataset. All handles to the dataset share it.
#[derive(Debug, Default)]
pub(crate) struct Persistence {
    pub(crate) level: Option<StorageLevel>,
    pub(crate) checkpoint: Option<Checkpoint>,
}

/// A checkpoint that has been asked for.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Where its files go. A local checkpoint has none: it lives in the cache.
    pub folder: Option<PathBuf>,
    /// Whether all partitions are there, and the lineage is cut.
    pub is_complete: bool,
}
