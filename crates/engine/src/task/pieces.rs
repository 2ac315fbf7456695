//! Reads the pieces of blocks one at a time, so that a reader holds little however much there is.

use bytes::Bytes;

use super::{Reply, Request, TaskEnv};
use crate::Result;
use crate::blocks::{BlockName, Found, Location};

/// A run of bytes that a [`BlockWriter`](crate::BlockWriter) was given.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The partition that wrote it, if it is part of a map output.
    pub map: u32,
    /// The bytes.
    pub bytes: Bytes,
}

/// An iterator that reads or fetches each piece when its turn comes.
#[derive(Clone)]
pub struct Pieces {
    task: TaskEnv,
    found: std::vec::IntoIter<Found>,
}

impl Pieces {
    pub(super) fn new(task: &TaskEnv, found: Vec<Found>) -> Self {
        Self { task: task.clone(), found: found.into_iter() }
    }

    fn read(&self, location: Location) -> Result<Bytes> {
        match location {
            Location::Memory(bytes) => Ok(bytes),
            Location::File { .. } => location.read(),
            Location::Remote { .. } => match self.task.call(Request::Read(location))? {
                Reply::Bytes(bytes) => Ok(bytes),
                other => Err(other.unexpected()),
            },
        }
    }
}

impl Iterator for Pieces {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        let Found { block, piece, .. } = self.found.next()?;
        let map = match block.name {
            BlockName::Output { partition, .. } => partition,
            _ => 0,
        };
        Some(self.read(piece.location).map(|bytes| Piece { map, bytes }))
    }
}
