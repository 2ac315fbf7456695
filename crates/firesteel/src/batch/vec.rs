//! The batch of the Rust front.

use std::hash::{BuildHasher, Hash, Hasher};

use firesteel_engine::{Result, printable};

use super::{Batch, HashKeys, Key, MAX_SHOWN, Record, Records, SortKeys};
use crate::codec;

const TABLE_HASH: foldhash::fast::FixedState = foldhash::fast::FixedState::with_seed(1);
const STABLE_HASH: foldhash::quality::FixedState = foldhash::quality::FixedState::with_seed(2);

/// A hash for a table within one task.
#[inline(always)]
#[expect(clippy::manual_hash_one, reason = "`hash_one` is not inlined into the loop")]
pub fn table_hash(key: impl Hash) -> u64 {
    let mut hasher = TABLE_HASH.build_hasher();
    key.hash(&mut hasher);
    hasher.finish()
}

impl<T: 'static> Batch for Vec<T> {
    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    fn split_off(&mut self, at: usize) -> Self {
        self.split_off(at)
    }

    fn append(&mut self, mut other: Self) -> Result<()> {
        if self.is_empty() {
            *self = other;
        } else {
            self.append(&mut other);
        }
        Ok(())
    }
}

impl<T: Record> Records for Vec<T> {
    fn gather(&self, rows: &[u32]) -> Self {
        rows.iter().map(|&row| self[row as usize].clone()).collect()
    }

    fn reorder(self, order: &[u32]) -> Self {
        if !std::mem::needs_drop::<T>() {
            return self.gather(order);
        }
        let mut unmoved: Vec<Option<T>> = self.into_iter().map(Some).collect();
        let take = |&row: &u32| unmoved[row as usize].take().expect("no row is listed twice");
        order.iter().map(take).collect()
    }

    fn encode(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        codec::encode_frame(rows.iter().map(|&row| &self[row as usize]), out)
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        codec::decode_frame(input)
    }

    fn describe(&self, row: usize) -> Option<String> {
        as_json(&codec::to_bytes(&self[row]).ok()?)
    }

    fn duplicate(&self) -> Self {
        self.clone()
    }
}

/// It goes by the encoded record, so that no further code is made for each type.
fn as_json(frame: &[u8]) -> Option<String> {
    let value: serde_json::Value = codec::from_bytes(frame).ok()?;
    Some(printable(&value.to_string(), MAX_SHOWN))
}

impl<K: Key> HashKeys for Vec<K> {
    fn table_hashes(&self, out: &mut Vec<u64>) -> Result<()> {
        out.extend(self.iter().map(table_hash));
        Ok(())
    }

    fn stable_hashes(&self, out: &mut Vec<i64>) -> Result<()> {
        out.extend(self.iter().map(|key| STABLE_HASH.hash_one(key) as i64));
        Ok(())
    }

    #[inline]
    fn prefetch(&self, row: usize) {
        crate::processor::prefetch(self, row);
    }

    #[inline]
    fn equals(&self, row: usize, other: &Self, other_row: usize) -> Result<bool> {
        Ok(self[row] == other[other_row])
    }

    #[inline]
    fn push_copy(&mut self, other: &Self, row: usize) {
        self.push(other[row].clone());
    }
}

impl<K: Record + Ord> SortKeys for Vec<K> {
    fn sort(self, descending: bool) -> Result<(Self, Vec<u32>)> {
        let mut numbered: Vec<(K, u32)> = self.into_iter().zip(0..).collect();
        match descending {
            false => numbered.sort_by(|(a, _), (b, _)| a.cmp(b)),
            true => numbered.sort_by(|(a, _), (b, _)| b.cmp(a)),
        }
        Ok(numbered.into_iter().unzip())
    }

    #[inline]
    fn is_less(&self, row: usize, other: &Self, other_row: usize) -> Result<bool> {
        Ok(self[row] < other[other_row])
    }
}
