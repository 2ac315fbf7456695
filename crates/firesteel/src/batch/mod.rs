//! Batches: the unit that every operator is generic over.
//!
//! An operator sees rows only by number. It asks the batch to hash, compare, gather or encode them,
//! so the same combine, join and sort serve a `Vec<T>`, Python's objects and typed columns. Most
//! methods can fail, because Python's `__hash__`, `__eq__` and `__lt__` can raise.

mod composite;
mod hash;
mod integers;
mod pace;
mod string_order;
mod vec;

use std::hash::Hash;

use firesteel_engine::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::composite::{Optional, Pairs};
pub use self::hash::{mix, table_hash};
pub use self::integers::{read_integers, write_integers};
pub(crate) use self::pace::Pace;
pub use self::vec::prefetch_strings;

/// No batch between two operators has more rows.
pub const MAX_ROWS: usize = 1024;

/// The limit for a line, and for a file that is read whole.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 30;

/// A record in an error or a report is cut after so many characters.
pub const MAX_SHOWN: usize = 200;

/// A record that can leave its task: for a shuffle, the cache, a file or the driver.
///
/// Every type that is `Clone` and works with serde is one.
pub trait Record: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + Send + Sync + 'static> Record for T {}

/// A record that others can be grouped by.
pub trait Key: Record + Hash + Eq {}

impl<T: Record + Hash + Eq> Key for T {}

/// Rows that flow from one operator to the next.
pub trait Batch: Default + 'static {
    /// The number of rows.
    fn len(&self) -> usize;

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes and returns the rows from `at` on.
    #[must_use]
    fn split_off(&mut self, at: usize) -> Self;

    /// Adds the rows of `other` at the end.
    fn append(&mut self, other: Self) -> Result<()>;

    /// Removes and returns the rows before `at`.
    #[must_use]
    fn split_to(&mut self, at: usize) -> Self {
        let rest = self.split_off(at);
        std::mem::replace(self, rest)
    }

    /// Cuts the batch at each of the rising `starts`, of which the first is 0.
    fn cut(mut self, starts: impl DoubleEndedIterator<Item = usize>) -> Vec<Self> {
        let mut parts: Vec<Self> = starts.rev().map(|start| self.split_off(start)).collect();
        parts.reverse();
        parts
    }

    /// Cuts the batch into parts of so many rows.
    fn into_chunks(self, rows: usize) -> Vec<Self> {
        let starts = (0..self.len()).step_by(rows);
        if starts.len() == 1 { vec![self] } else { self.cut(starts) }
    }
}

/// Rows that can be copied and turned into bytes.
pub trait Records: Batch + Send + Sync {
    /// Names the encoding of these frames in a stored file.
    const ENCODING: [u8; 4] = *b"rust";

    /// Copies of the listed rows.
    #[must_use]
    fn gather(&self, rows: &[u32]) -> Self;

    /// The listed rows, moved where that is cheaper than a copy. `order` lists no row twice.
    #[must_use]
    fn reorder(self, order: &[u32]) -> Self {
        self.gather(order)
    }

    /// Appends a frame that holds the listed rows.
    fn encode(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()>;

    /// Reads a frame off the front of `input`.
    fn decode(input: &mut &[u8]) -> Result<Self>;

    /// Like [`encode`](Self::encode), as one side of some pairs. No stored file holds those, so the
    /// frame need not describe itself.
    fn encode_side(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        self.encode(rows, out)
    }

    /// Reads such a frame off the front of `input`.
    fn decode_side(input: &mut &[u8]) -> Result<Self> {
        Self::decode(input)
    }

    /// A row as one short line, for an error or a report.
    fn describe(&self, _row: usize) -> Option<String> {
        None
    }

    /// A copy of all rows, which pins no memory but its own.
    #[must_use]
    fn duplicate(&self) -> Self {
        self.gather(&all_rows(self))
    }

    /// Appends a frame that holds all rows.
    fn encode_all(&self, out: &mut Vec<u8>) -> Result<()> {
        self.encode(&all_rows(self), out)
    }

    /// The rows of all frames in some pieces.
    fn decode_all(pieces: &[impl AsRef<[u8]>]) -> Result<Self> {
        let mut all = Self::default();
        for mut input in pieces.iter().map(AsRef::as_ref) {
            while !input.is_empty() {
                all.append(Self::decode(&mut input)?)?;
            }
        }
        Ok(all)
    }
}

pub(crate) fn all_rows(batch: &impl Batch) -> Vec<u32> {
    (0..batch.len() as u32).collect()
}

/// Rows that can be told equal or not.
pub trait HashKeys: Records {
    /// Gives both batches one layout, as the methods below need. Returns whether the table hashes
    /// of `stored` have changed by that.
    fn align(&mut self, _stored: &mut Self) -> Result<bool> {
        Ok(false)
    }

    /// Appends a hash of each row, for a table in this task.
    fn table_hashes(&self, out: &mut Vec<u64>) -> Result<()>;

    /// Appends a hash of each row that is the same in every process and every layout.
    ///
    /// It must be unrelated to the table hash: all keys in one partition share some of its bits.
    fn stable_hashes(&self, out: &mut Vec<i64>) -> Result<()>;

    /// Says that a row will soon be compared. It need not exist.
    fn prefetch(&self, row: usize);

    /// Whether a row of this batch equals one of an aligned batch.
    fn equals(&self, row: usize, other: &Self, other_row: usize) -> Result<bool>;

    /// Appends a copy of a row of an aligned batch.
    fn push_copy(&mut self, other: &Self, row: usize);
}

/// Rows that have an order.
pub trait SortKeys: Records {
    /// Sorts stably, in either direction. Returns where each row came from, too.
    fn sort(self, descending: bool) -> Result<(Self, Vec<u32>)>;

    /// Whether a row of this batch is less than one of `other`.
    fn is_less(&self, row: usize, other: &Self, other_row: usize) -> Result<bool>;
}
