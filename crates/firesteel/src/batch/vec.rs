//! The batch of the Rust front.

use std::any::Any;

use firesteel_engine::{Error, ErrorKind, Result, printable};

use super::hash::{stable_hash, table_hash};
use super::string_order::order;
use super::{
    Batch, HashKeys, Key, MAX_SHOWN, Record, Records, SortKeys, read_integers, write_integers,
};
use crate::processor::prefetch;
use crate::{Text, codec};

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

/// The types that are most often keys and counts. A column of them skips serde.
macro_rules! each_integer {
    ($apply:ident) => {
        $apply!(i32);
        $apply!(u32);
        $apply!(i64);
        $apply!(u64);
        $apply!(usize);
    };
}

fn read_counted(input: &mut &[u8]) -> Result<Vec<i64>> {
    let count =
        input.split_off(..4).and_then(|bytes| bytes.try_into().ok()).map(u32::from_le_bytes);
    let integers = count.and_then(|count| read_integers(input, count as usize));
    integers.ok_or_else(|| Error::new(ErrorKind::InvalidData, "a frame of integers is damaged"))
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
        prefetch_strings(self, rows);
        codec::encode_frame(rows.iter().map(|&row| &self[row as usize]), out)
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        codec::decode_frame(input)
    }

    fn encode_side(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        macro_rules! as_integers {
            ($type:ty) => {
                if let Some(all) = (self as &dyn Any).downcast_ref::<Vec<$type>>() {
                    out.extend((rows.len() as u32).to_le_bytes());
                    write_integers(rows.iter().map(|&row| all[row as usize] as i64), out);
                    return Ok(());
                }
            };
        }
        each_integer!(as_integers);
        self.encode(rows, out)
    }

    fn decode_side(input: &mut &[u8]) -> Result<Self> {
        let mut batch = Self::new();
        macro_rules! as_integers {
            ($type:ty) => {
                if let Some(all) = (&mut batch as &mut dyn Any).downcast_mut::<Vec<$type>>() {
                    *all = read_counted(input)?.into_iter().map(|int| int as $type).collect();
                    return Ok(batch);
                }
            };
        }
        each_integer!(as_integers);
        Self::decode(input)
    }

    fn describe(&self, row: usize) -> Option<String> {
        as_json(&codec::to_bytes(&self[row]).ok()?)
    }

    fn duplicate(&self) -> Self {
        self.clone()
    }
}

/// After a sort, the bytes of strings lie anywhere. Asked for together, their cache misses overlap.
#[inline]
pub fn prefetch_strings(batch: &dyn Any, rows: &[u32]) {
    fn prefetch_all(strings: &[impl AsRef<str>], rows: &[u32]) {
        for &row in rows {
            let bytes = strings[row as usize].as_ref().as_bytes();
            [0, bytes.len() / 2, bytes.len()].into_iter().for_each(|place| prefetch(bytes, place));
        }
    }
    batch.downcast_ref::<Vec<Text>>().inspect(|texts| prefetch_all(texts, rows));
    batch.downcast_ref::<Vec<String>>().inspect(|strings| prefetch_all(strings, rows));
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
        out.extend(self.iter().map(stable_hash));
        Ok(())
    }

    #[inline]
    fn prefetch(&self, row: usize) {
        prefetch(self, row);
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
        let any: &dyn Any = &self;
        let of_texts = any.downcast_ref::<Vec<Text>>().map(|texts| order(texts, descending));
        let of_strings = any.downcast_ref::<Vec<String>>().map(|all| order(all, descending));
        if let Some(order) = of_texts.or(of_strings) {
            return Ok((self.reorder(&order), order));
        }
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
