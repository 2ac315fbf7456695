//! A few instructions that the compiler does not find by itself.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// How many rows ahead a loop asks for memory.
const AHEAD: usize = 32;

/// For a loop over `places`, the one that it should ask for when it is at `row`.
#[inline(always)]
pub(crate) fn ahead<T: Copy + Default>(places: &[T], row: usize) -> T {
    places.get(row + AHEAD).copied().unwrap_or_default()
}

/// Starts to load an item into the cache. It need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has this instruction, and it takes any address.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// The top bit of each byte.
#[inline(always)]
pub(crate) fn top_bits(bytes: [u8; 16]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2, and the load needs 16 bytes of any alignment.
    unsafe {
        _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().cast())) as u64
    }
    #[cfg(not(target_arch = "x86_64"))]
    (0..16).fold(0, |bits, lane| bits | u64::from(bytes[lane] >> 7) << lane)
}

/// Which of the words are `wanted`.
#[inline(always)]
pub(crate) fn equal_words(words: &[u32; 8], wanted: u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as above, and the array has 16 bytes for each of the two loads.
    unsafe {
        let (words, wanted) = (words.as_ptr().cast::<__m128i>(), _mm_set1_epi32(wanted as i32));
        let low = _mm_cmpeq_epi32(_mm_loadu_si128(words), wanted);
        let high = _mm_cmpeq_epi32(_mm_loadu_si128(words.add(1)), wanted);
        _mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(low, high), _mm_setzero_si128())) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    (0..8).fold(0, |bits, lane| bits | u32::from(words[lane] == wanted) << lane)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_lane_has_its_own_bit() {
        let bytes = std::array::from_fn(|lane| if lane % 5 == 0 { 0x80 } else { 0x7f });
        assert_eq!(super::top_bits(bytes), 0b1000_0100_0010_0001);
        assert_eq!(super::equal_words(&[7, 0, 7 << 8, 7, u32::MAX, 0, 0, 7], 7), 0b1000_1001);
    }
}
