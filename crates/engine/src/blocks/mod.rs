//! Blocks: map outputs, cached partitions, broadcasts and large results.
//!
//! A block is a list of pieces, each a run of bytes in memory or in a scratch file. Each piece
//! belongs to a numbered part of the block; in a map output, the part is the reducer. The
//! [`BlockManager`] holds one process's blocks, and the [`BlockService`] reaches everybody's.

mod eviction;
mod file;
mod ids;
mod manager;
mod service;
mod shuffle_input;

pub(crate) use file::{PieceFile, check_piece, in_scratch};
pub use ids::BlockId;
pub(crate) use ids::{BlockName, Found, Location, Owner, Query, StoredPiece};
pub(crate) use manager::{BlockManager, CacheChange};
pub use manager::{CachedObject, Eviction};
pub(crate) use service::BlockService;
pub use shuffle_input::Selection;
pub(crate) use shuffle_input::ShuffleInput;
