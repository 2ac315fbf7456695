//! Iterators that cut a [`Text`] up. They look at 64 bytes at a time, since pieces are short and
//! a search for each one would spend its time on starting.

use std::ops::Range;

use super::Text;

const BLOCK: usize = 64;
const EACH_BYTE: u64 = u64::from_ne_bytes([1; 8]);
const LOW_BITS: u64 = 0x7f * EACH_BYTE;

/// What a [`Text`] can be split at: a `char` or a `&str`. An empty string is never found.
pub trait Separator {
    /// The bytes of the first occurrence in `text`.
    fn find_in(&self, text: &str) -> Option<Range<usize>>;

    /// The separator as one ASCII byte, if it is one.
    fn as_byte(&self) -> Option<u8>;
}

impl Separator for char {
    #[inline]
    fn find_in(&self, text: &str) -> Option<Range<usize>> {
        text.find(*self).map(|start| start..start + self.len_utf8())
    }

    #[inline]
    fn as_byte(&self) -> Option<u8> {
        self.is_ascii().then_some(*self as u8)
    }
}

impl Separator for &str {
    #[inline]
    fn find_in(&self, text: &str) -> Option<Range<usize>> {
        text.find(self).filter(|_| !self.is_empty()).map(|start| start..start + self.len())
    }

    #[inline]
    fn as_byte(&self) -> Option<u8> {
        (self.len() == 1).then(|| self.as_bytes()[0])
    }
}

/// Yields the positions of the bytes that a test picks out.
#[derive(Clone, Debug, Default)]
struct Scanner {
    /// A bit for each position not yet yielded in the block that ends at `scanned`.
    found: u64,
    scanned: usize,
}

impl Scanner {
    /// `test` takes eight bytes and sets the top bit of each that it picks.
    #[inline(always)]
    fn next(&mut self, text: &Text, test: impl Fn(u64) -> u64) -> Option<usize> {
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
#[inline(never)]
fn scan(bytes: &[u8], length: usize, test: impl Fn(u64) -> u64) -> u64 {
    let mut padded = [0; BLOCK];
    let block = bytes.first_chunk::<BLOCK>().unwrap_or_else(|| {
        padded[..bytes.len()].copy_from_slice(bytes);
        &padded
    });
    let mut found = 0;
    for (index, word) in block.as_chunks().0.iter().enumerate() {
        let picked = test(u64::from_le_bytes(*word)) >> 7 & EACH_BYTE;
        // The product has the eight bits side by side in its top byte.
        found |= (picked.wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index);
    }
    found & (u64::MAX >> (BLOCK - length))
}

#[inline]
fn bytes_equal_to(byte: u8, word: u64) -> u64 {
    let difference = word ^ (u64::from(byte) * EACH_BYTE);
    !(((difference & LOW_BITS) + LOW_BITS) | difference)
}

/// Picks every byte that whitespace could start with: controls, the space, and all but ASCII.
#[inline]
fn possible_whitespace(word: u64) -> u64 {
    !((word & LOW_BITS) + (0x7f - 0x20) * EACH_BYTE) | word
}

/// The iterator of [`Text::split`].
#[derive(Clone, Debug)]
pub struct Split<S> {
    text: Text,
    separator: S,
    scanner: Scanner,
    /// Where the next piece starts, until the last has been yielded.
    start: Option<usize>,
}

impl<S> Split<S> {
    #[inline]
    pub(super) fn new(text: Text, separator: S) -> Self {
        Self { text, separator, scanner: Scanner::default(), start: Some(0) }
    }
}

impl<S: Separator> Split<S> {
    #[inline(never)]
    fn search(&self, start: usize) -> Option<Range<usize>> {
        let found = self.separator.find_in(&self.text[start..])?;
        Some(start + found.start..start + found.end)
    }
}

impl<S: Separator> Iterator for Split<S> {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Option<Text> {
        let start = self.start?;
        let found = match self.separator.as_byte() {
            Some(byte) => {
                let position = self.scanner.next(&self.text, |word| bytes_equal_to(byte, word));
                position.map(|position| position..position + 1)
            }
            None => self.search(start),
        };
        self.start = found.as_ref().map(|found| found.end);
        Some(self.text.slice(start..found.map_or(self.text.len(), |found| found.start)))
    }
}

/// The iterator of [`Text::split_whitespace`].
#[derive(Clone, Debug)]
pub struct SplitWhitespace {
    text: Text,
    scanner: Scanner,
    start: usize,
}

impl SplitWhitespace {
    #[inline]
    pub(super) fn new(text: Text) -> Self {
        Self { text, scanner: Scanner::default(), start: 0 }
    }

    /// The length of the whitespace character at `position`, if there is one.
    #[inline]
    fn whitespace_at(&self, position: usize) -> Option<usize> {
        if self.text.as_bytes()[position] == b' ' {
            return Some(1);
        }
        let character = self.text.get(position..)?.chars().next()?;
        character.is_whitespace().then(|| character.len_utf8())
    }
}

impl Iterator for SplitWhitespace {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Option<Text> {
        while let Some(end) = self.scanner.next(&self.text, possible_whitespace) {
            if let Some(length) = self.whitespace_at(end) {
                let start = std::mem::replace(&mut self.start, end + length);
                if start < end {
                    return Some(self.text.slice(start..end));
                }
            }
        }
        let start = std::mem::replace(&mut self.start, self.text.len());
        (start < self.text.len()).then(|| self.text.slice(start..))
    }
}
