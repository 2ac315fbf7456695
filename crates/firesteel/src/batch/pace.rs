//! Chooses how many rows to take next, when their size is known only afterwards.

use super::MAX_ROWS;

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

    pub(crate) fn observe(&mut self, rows: usize, bytes: usize) {
        let fitting = (TARGET_BYTES * rows).checked_div(bytes).filter(|_| rows > 0);
        self.rows = fitting.unwrap_or(MAX_ROWS).clamp(1, MAX_ROWS.min(4 * self.rows));
    }
}
