//! The primitives of the column format: little-endian numbers and counted bytes.

use firesteel::front::read_integers;
use firesteel::{Error, ErrorKind, Result};

#[cold]
pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::InvalidData, "a block of Python records is damaged")
}

/// A count takes one byte, or the byte 255 and eight more.
#[inline]
pub(super) fn write_count(count: usize, out: &mut Vec<u8>) {
    out.push(count.min(255) as u8);
    if count >= 255 {
        out.extend((count as u64).to_le_bytes());
    }
}

#[inline]
pub(super) fn write_counted(bytes: &[u8], out: &mut Vec<u8>) {
    write_count(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Takes values off the front of some bytes, which may be damaged.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(damaged)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| damaged())
    }

    #[inline]
    pub(super) fn count(&mut self) -> Result<usize> {
        Ok(match self.array()? {
            [255] => u64::from_le_bytes(self.array()?) as usize,
            [small] => small.into(),
        })
    }

    #[inline]
    pub(super) fn counted(&mut self) -> Result<&'a [u8]> {
        self.count().and_then(|length| self.take(length))
    }

    pub(super) fn integers(&mut self, count: usize) -> Result<Vec<i64>> {
        read_integers(&mut self.0, count).ok_or_else(damaged)
    }

    pub(super) fn floats(&mut self, count: usize) -> Result<Vec<f64>> {
        let (floats, _) = self.take(count.saturating_mul(8))?.as_chunks();
        Ok(floats.iter().copied().map(f64::from_le_bytes).collect())
    }
}
