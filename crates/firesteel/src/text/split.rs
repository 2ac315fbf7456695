//! Iterators that cut a [`Text`] up.

use std::ops::Range;

use super::Text;
use super::scan::Scanner;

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

/// Picks every byte that whitespace could start with: controls, the space, and all but ASCII.
#[inline]
fn possible_whitespace(byte: u8) -> bool {
    byte.cast_signed() <= 0x20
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

    #[inline(always)]
    fn next_piece(&mut self) -> Option<Range<usize>> {
        let start = self.start?;
        let found = match self.separator.as_byte() {
            Some(separator) => {
                let position = self.scanner.next(&self.text, move |byte| byte == separator);
                position.map(|position| position..position + 1)
            }
            None => self.search(start),
        };
        self.start = found.as_ref().map(|found| found.end);
        Some(start..found.map_or(self.text.len(), |found| found.start))
    }
}

impl<S: Separator> Iterator for Split<S> {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Option<Text> {
        let piece = self.next_piece()?;
        Some(self.text.slice(piece))
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<Text> {
        for _ in 0..skipped {
            self.next_piece()?;
        }
        self.next()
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
