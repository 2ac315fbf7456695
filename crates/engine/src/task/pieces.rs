//! Reads the pieces of blocks one at a time, so that a reader holds little however much there is.

use bytes::Bytes;

use super::{Reply, Request, TaskEnv};
use crate::Result;
use crate::blocks::{Found, Location};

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

    /// Removes and returns the next `count` pieces, unread.
    #[must_use]
    pub fn split_to(&mut self, count: usize) -> Self {
        Self::new(&self.task, self.found.by_ref().take(count).collect())
    }

    fn read(&self, found: Found) -> Result<Bytes> {
        match found.piece.location {
            Location::Memory(bytes) => return Ok(bytes),
            Location::Live(_) => return found.piece.read(),
            Location::File { .. } if let Ok(bytes) = found.piece.read() => return Ok(bytes),
            Location::File { .. } | Location::Remote { .. } => {}
        }
        match self.task.call(Request::Read(found))? {
            Reply::Bytes(bytes) => Ok(bytes),
            other => Err(other.unexpected()),
        }
    }
}

impl Iterator for Pieces {
    type Item = Result<Bytes>;

    fn next(&mut self) -> Option<Self::Item> {
        self.found.next().map(|found| self.read(found))
    }
}
