//! Blocks: map outputs, cached partitions, broadcasts and large results.
//!
//! A block is a list of pieces, each a run of bytes in memory or in a scratch file. Each piece
//! belongs to a numbered part of the block; in a map output, the part is the reducer. The
//! [`BlockManager`] holds one process's blocks, and the [`BlockService`] reaches everybody's.

mod eviction;
mod file;
mod manager;
mod peers;
mod piece;
mod service;
mod shuffle_input;

pub use crate::block_ids::BlockId;
pub(crate) use crate::block_ids::{BlockName, Owner, Query};
pub(crate) use file::{PieceFile, check_piece};
pub(crate) use manager::BlockManager;
pub use manager::{CachedObject, Eviction};
pub use piece::checksum;
pub(crate) use piece::{Found, Location, StoredPiece, verify};
pub(crate) use service::BlockService;
pub use shuffle_input::Selection;
pub(crate) use shuffle_input::ShuffleInput;
