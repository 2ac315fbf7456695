//! The 16 bytes of a [`Text`](super::Text).

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ops::Range;

use super::buffer::Buffer;

/// Strings up to this length are always inline, and longer ones never, so equal strings look alike.
const MAX_INLINE: usize = 15;
/// The top bit of the last byte.
const SHARED: u32 = 1 << 31;
pub(super) const MAX_LENGTH: usize = SHARED as usize - 1;

#[repr(C)]
pub(super) union Repr {
    /// Little-endian words of valid UTF-8, then zeroes, then the length in the last byte.
    inline: [u64; 2],
    shared: ManuallyDrop<Shared>,
}

/// A range of `buffer` that starts and ends between characters.
#[repr(C)]
struct Shared {
    buffer: Buffer,
    start: u32,
    length_and_flag: u32,
}

const _: () = assert!(size_of::<Shared>() == 16 && cfg!(target_endian = "little"));

impl Repr {
    pub(super) const EMPTY: Self = Self { inline: [0; 2] };

    #[inline(always)]
    pub(super) fn copy_of(text: &str) -> Self {
        match text.len() {
            ..=MAX_INLINE => Self::inline(text.as_bytes(), text.len()),
            length => {
                assert!(length <= MAX_LENGTH, "a Text cannot be longer than 2 GiB");
                Self::shared(Buffer::new(text), 0..length)
            }
        }
    }

    /// `source` starts with the string, and may go on past it. That allows one wide load.
    #[inline(always)]
    fn inline(source: &[u8], length: usize) -> Self {
        let bits = match source.first_chunk() {
            Some(chunk) => u128::from_le_bytes(*chunk) & ((1 << (8 * (length & MAX_INLINE))) - 1),
            None => load_exactly(&source[..length]),
        };
        Self { inline: [bits as u64, (bits >> 64) as u64 | (length as u64) << 56] }
    }

    #[inline]
    fn shared(buffer: Buffer, range: Range<usize>) -> Self {
        let (start, length_and_flag) = (range.start as u32, range.len() as u32 | SHARED);
        Self { shared: ManuallyDrop::new(Shared { buffer, start, length_and_flag }) }
    }

    /// The bytes of an inline string, or none for a shared one.
    #[inline]
    pub(super) fn inline_bits(&self) -> Option<u128> {
        // SAFETY: both fields fill all 16 bytes, and any bytes are valid integers.
        let [low, high] = unsafe { self.inline };
        (high >> 63 == 0).then_some(u128::from(low) | u128::from(high) << 64)
    }

    #[inline]
    fn as_shared(&self) -> Option<&Shared> {
        // SAFETY: the flag is set only by `Self::shared`; an inline length never reaches it.
        self.inline_bits().is_none().then(|| unsafe { &*self.shared })
    }

    pub(super) fn buffer(&self) -> Option<&Buffer> {
        self.as_shared().map(|shared| &shared.buffer)
    }

    /// The string's bytes and whatever follows them in its buffer, with the string's length.
    #[inline]
    pub(super) fn bytes_and_beyond(&self) -> (&[u8], usize) {
        match self.as_shared() {
            Some(Shared { buffer, start, length_and_flag }) => {
                // SAFETY: `start` lies within the buffer, as `slice` and `copy_of` made sure.
                let bytes = unsafe { buffer.as_bytes().get_unchecked(*start as usize..) };
                (bytes, (length_and_flag & !SHARED) as usize)
            }
            None => {
                // SAFETY: an inline value is 16 initialised bytes, borrowed for as long as `self`.
                let bytes = unsafe { &*std::ptr::from_ref(self).cast::<[u8; 16]>() };
                (bytes, bytes[MAX_INLINE].into())
            }
        }
    }

    #[inline]
    pub(super) fn as_str(&self) -> &str {
        let (bytes, length) = self.bytes_and_beyond();
        // SAFETY: every constructor takes these bytes from a `str`, cut between characters.
        unsafe { str::from_utf8_unchecked(bytes.get_unchecked(..length)) }
    }

    /// Panics, as slicing a `str` does, if the range is outside the string or inside a character.
    #[inline(always)]
    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        let length = self.as_str()[range.clone()].len();
        match self.as_shared() {
            Some(Shared { buffer, start, .. }) if length > MAX_INLINE => {
                let start = *start as usize + range.start;
                Self::shared(buffer.clone(), start..start + length)
            }
            _ => Self::inline(&self.bytes_and_beyond().0[range.start..], length),
        }
    }

    /// The same string in the same buffer.
    #[inline]
    pub(super) fn share(&self) -> Self {
        match self.as_shared() {
            Some(shared) => {
                let buffer = shared.buffer.clone();
                Self { shared: ManuallyDrop::new(Shared { buffer, ..*shared }) }
            }
            // SAFETY: as in `inline_bits`.
            None => Self { inline: unsafe { self.inline } },
        }
    }
}

impl Drop for Repr {
    #[inline]
    fn drop(&mut self) {
        if self.inline_bits().is_none() {
            // SAFETY: the flag says that this field is the live one, and it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.shared) };
        }
    }
}

/// Up to 15 bytes as a little-endian number, by two overlapping loads instead of a `memcpy`.
#[inline(always)]
fn load_exactly(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (head, tail) = (u64::from_le_bytes(*head), u64::from_le_bytes(*tail));
        u128::from(head) | u128::from(tail) << (8 * (length - 8))
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (head, tail) = (u32::from_le_bytes(*head), u32::from_le_bytes(*tail));
        (u64::from(head) | u64::from(tail) << (8 * (length - 4))).into()
    } else {
        bytes.iter().rev().fold(0u32, |bits, &byte| bits << 8 | u32::from(byte)).into()
    }
}
