//! Batches made of other batches.

use firesteel_engine::{Error, ErrorKind, Result};

use super::{Batch, Records};

/// Two batches of the same length, side by side.
#[derive(Debug, Default)]
pub struct Pairs<K, V> {
    /// The first of each pair.
    pub keys: K,
    /// The second of each pair.
    pub values: V,
}

impl<K: Batch, V: Batch> Batch for Pairs<K, V> {
    fn len(&self) -> usize {
        self.keys.len()
    }

    fn split_off(&mut self, at: usize) -> Self {
        Self { keys: self.keys.split_off(at), values: self.values.split_off(at) }
    }

    fn append(&mut self, other: Self) -> Result<()> {
        self.keys.append(other.keys)?;
        self.values.append(other.values)
    }
}

impl<K: Records, V: Records> Records for Pairs<K, V> {
    fn gather(&self, rows: &[u32]) -> Self {
        Self { keys: self.keys.gather(rows), values: self.values.gather(rows) }
    }

    fn reorder(self, order: &[u32]) -> Self {
        Self { keys: self.keys.reorder(order), values: self.values.reorder(order) }
    }

    fn encode(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        self.keys.encode_side(rows, out)?;
        self.values.encode_side(rows, out)
    }

    fn describe(&self, row: usize) -> Option<String> {
        Some(format!("({}, {})", self.keys.describe(row)?, self.values.describe(row)?))
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let (keys, values) = (K::decode_side(input)?, V::decode_side(input)?);
        match keys.len() == values.len() {
            true => Ok(Self { keys, values }),
            false => {
                Err(Error::new(ErrorKind::InvalidData, "a frame's keys and values do not pair up"))
            }
        }
    }
}

/// Rows of which some are missing, as on the outer side of a join.
#[derive(Debug, Default)]
pub struct Optional<B> {
    /// For each row, whether it has a value.
    pub present: Vec<bool>,
    /// The values of the rows that have one.
    pub values: B,
}

impl<B: Batch> Batch for Optional<B> {
    fn len(&self) -> usize {
        self.present.len()
    }

    fn split_off(&mut self, at: usize) -> Self {
        let values_before = self.present[..at].iter().filter(|present| **present).count();
        Self { present: self.present.split_off(at), values: self.values.split_off(values_before) }
    }

    fn append(&mut self, other: Self) -> Result<()> {
        self.present.extend(other.present);
        self.values.append(other.values)
    }
}
