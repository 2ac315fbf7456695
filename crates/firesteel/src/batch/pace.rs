//! Chooses how many rows to take next, when their size is known only afterwards.

use firesteel_engine::Result;

use super::{MAX_ROWS, Records};

const TARGET_BYTES: usize = 256 << 10;

/// Starts at one row and grows fourfold, until a batch has [`MAX_ROWS`] or enough bytes.
#[derive(Debug)]
pub(crate) struct Pace {
    rows: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self { rows: 1 }
    }
}

impl Pace {
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// How many rows make a batch, if so many take so many bytes.
    pub(crate) fn fitting(rows: usize, bytes: usize) -> usize {
        let fitting = (TARGET_BYTES * rows).checked_div(bytes).filter(|_| rows > 0);
        fitting.unwrap_or(MAX_ROWS).clamp(1, MAX_ROWS)
    }

    pub(crate) fn observe(&mut self, rows: usize, bytes: usize) {
        self.rows = Self::fitting(rows, bytes).min(4 * self.rows);
    }

    /// Takes up to `most` off the front of `rows`, appends a frame of them, and returns them.
    pub(crate) fn encode_some<'a>(
        &mut self,
        batch: &impl Records,
        rows: &mut &'a [u32],
        most: usize,
        out: &mut Vec<u8>,
    ) -> Result<&'a [u32]> {
        let (taken, rest) = rows.split_at(self.rows.min(most).min(rows.len()));
        let before = out.len();
        batch.encode(taken, out)?;
        self.observe(taken.len(), out.len() - before);
        *rows = rest;
        Ok(taken)
    }
}
