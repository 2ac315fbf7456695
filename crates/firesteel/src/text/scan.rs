//! Finds separators 64 bytes at a time. Pieces are short, so a search for each one would spend its
//! time on starting.

use super::Text;
use crate::processor::top_bits;

const BLOCK: usize = 64;
const LANES: usize = 16;

/// Yields the positions of the bytes that a test picks out.
#[derive(Clone, Debug, Default)]
pub(super) struct Scanner {
    /// A bit for each position not yet yielded in the block that ends at `scanned`.
    found: u64,
    scanned: usize,
}

impl Scanner {
    #[inline(always)]
    pub(super) fn next(&mut self, text: &Text, test: impl Fn(u8) -> bool) -> Option<usize> {
        while self.found == 0 {
            let (bytes, length) = text.0.bytes_and_beyond();
            let left = length.checked_sub(self.scanned).filter(|&left| left > 0)?;
            self.found = scan(&bytes[self.scanned..], left.min(BLOCK), &test);
            self.scanned += BLOCK;
        }
        let position = self.scanned - BLOCK + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(position)
    }
}

/// A bit for each of the first `length` bytes. `bytes` may be longer, which saves a copy.
#[inline(always)]
fn scan(bytes: &[u8], length: usize, test: impl Fn(u8) -> bool) -> u64 {
    let found = match (bytes.first_chunk::<BLOCK>(), bytes.first_chunk::<LANES>()) {
        (Some(block), _) => picks(block, test),
        (_, Some(inline)) if length <= LANES => picks(inline, test),
        _ => picks(&padded(bytes), test),
    };
    found & (u64::MAX >> (BLOCK - length))
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

#[inline(always)]
fn picks<const N: usize>(bytes: &[u8; N], test: impl Fn(u8) -> bool) -> u64 {
    let mut found = 0;
    for (index, lanes) in bytes.as_chunks::<LANES>().0.iter().enumerate() {
        let mut picked = *lanes;
        for byte in &mut picked {
            *byte = u8::from(test(*byte)).wrapping_neg();
        }
        found |= top_bits(picked) << (LANES * index);
    }
    found
}
