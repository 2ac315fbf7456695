//! A string made for records: cheap to cut up, hash and compare.

mod buffer;
mod digits;
mod lines;
mod repr;
mod scan;
mod split;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Bound, Deref, RangeBounds};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use self::lines::LineCutter;
use self::repr::Repr;
pub use self::split::{Separator, Split, SplitWhitespace};

/// An immutable string of up to 2 GiB. Short ones need no allocation, and long ones share a buffer.
///
/// It derefs to `str`. The methods that cut it up shadow those of `str`, and return pieces that
/// own themselves, so that a closure can return them.
///
/// ```
/// use firesteel::Text;
///
/// let line = Text::from(" 17,apples ");
/// let (count, name) = line.trim().split_once(",").unwrap();
/// assert_eq!((count.parse(), name), (Ok(17), Text::from("apples")));
/// ```
pub struct Text(Repr);

impl Text {
    /// The string itself.
    #[inline]
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// The same text. Unlike a clone, it shares this one's buffer and so keeps all of that alive.
    ///
    /// ```
    /// assert_eq!(firesteel::Text::from("a line").share(), "a line");
    /// ```
    #[inline]
    #[must_use]
    pub fn share(&self) -> Self {
        Self(self.0.share())
    }

    /// The bytes in `range`.
    ///
    /// ```
    /// assert_eq!(firesteel::Text::from("2027-01-02").slice(..4), "2027");
    /// ```
    ///
    /// # Panics
    /// If the range is out of bounds or cuts a character, as with a `str`.
    #[inline(always)]
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last + 1,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        Self(self.0.slice(start..end))
    }

    /// Makes an owned piece of whatever part `choose` picks, with any method of `str`.
    ///
    /// ```
    /// let word = firesteel::Text::from("(aside)");
    /// assert_eq!(word.part(|word| word.trim_matches(['(', ')'])), "aside");
    /// ```
    #[inline]
    #[must_use]
    pub fn part(&self, choose: impl FnOnce(&str) -> &str) -> Self {
        let part = choose(self);
        let start = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        match start.checked_add(part.len()) {
            Some(end) if end <= self.len() && !part.is_empty() => self.slice(start..end),
            _ => part.into(),
        }
    }

    /// As `str::parse`, and faster for short numbers.
    ///
    /// ```
    /// assert_eq!(firesteel::Text::from("-17").parse(), Ok(-17));
    /// ```
    #[inline(always)]
    pub fn parse<T: FromStr + 'static>(&self) -> Result<T, T::Err> {
        match self.0.inline_bits().and_then(digits::parse) {
            Some(number) => Ok(number),
            None => self.as_str().parse(),
        }
    }

    /// Without whitespace at either end.
    #[must_use]
    pub fn trim(&self) -> Self {
        self.part(str::trim)
    }

    /// Without whitespace at the start.
    #[must_use]
    pub fn trim_start(&self) -> Self {
        self.part(str::trim_start)
    }

    /// Without whitespace at the end.
    #[must_use]
    pub fn trim_end(&self) -> Self {
        self.part(str::trim_end)
    }

    /// The parts before and from the byte at `middle`. Panics as [`slice`](Self::slice) does.
    #[inline]
    pub fn split_at(&self, middle: usize) -> (Self, Self) {
        (self.slice(..middle), self.slice(middle..))
    }

    /// The parts before and after the first `separator`.
    #[inline]
    pub fn split_once(&self, separator: impl Separator) -> Option<(Self, Self)> {
        let found = separator.find_in(self)?;
        Some((self.slice(..found.start), self.slice(found.end..)))
    }

    /// The parts between each `separator`, empty ones too.
    ///
    /// ```
    /// let fields: Vec<_> = firesteel::Text::from("a,,b").split(',').collect();
    /// assert_eq!(fields, ["a", "", "b"]);
    /// ```
    #[inline]
    pub fn split<S: Separator>(&self, separator: S) -> Split<S> {
        Split::new(self.share(), separator)
    }

    /// The words between runs of Unicode whitespace.
    ///
    /// ```
    /// let words: Vec<_> = firesteel::Text::from(" to\tbe ").split_whitespace().collect();
    /// assert_eq!(words, ["to", "be"]);
    /// ```
    #[inline]
    pub fn split_whitespace(&self) -> SplitWhitespace {
        SplitWhitespace::new(self.share())
    }
}

/// A clone has a buffer of its own, so that one that is kept does not pin a whole block of input.
impl Clone for Text {
    #[inline]
    fn clone(&self) -> Self {
        if self.0.inline_bits().is_some() { self.share() } else { self.as_str().into() }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self(Repr::EMPTY)
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    #[inline]
    fn as_ref(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    #[inline(always)]
    fn from(text: &str) -> Self {
        Self(Repr::copy_of(text))
    }
}

impl From<String> for Text {
    #[inline]
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().to_owned()
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self.0.inline_bits(), other.0.inline_bits()) {
            (None, None) => self.as_str() == other.as_str(),
            (ours, theirs) => ours == theirs,
        }
    }
}

impl Eq for Text {}

macro_rules! equal_to {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Text {
            #[inline]
            fn eq(&self, other: &$other) -> bool {
                self.as_str() == &other[..]
            }
        }
    )*};
}
equal_to!(str, &str, String);

impl Ord for Text {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.0.inline_bits(), other.0.inline_bits()) {
            // The padding is zeroes and the length comes last, so this is the order of `str`.
            (Some(ours), Some(theirs)) => ours.swap_bytes().cmp(&theirs.swap_bytes()),
            _ => self.as_str().cmp(other),
        }
    }
}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Not the hash of the equal `str`, which is why `Text` is not `Borrow<str>`.
impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.inline_bits() {
            Some(bits) => state.write_u128(bits),
            None => hash_long(self, state),
        }
    }
}

#[inline(never)]
fn hash_long(text: &str, state: &mut impl Hasher) {
    text.hash(state);
}

impl fmt::Display for Text {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(formatter)
    }
}

impl Serialize for Text {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TextVisitor)
    }
}

struct TextVisitor;

impl serde::de::Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string of up to 2 GiB")
    }

    #[inline]
    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Text, E> {
        match text.len() {
            ..=repr::MAX_LENGTH => Ok(text.into()),
            length => Err(E::invalid_length(length, &self)),
        }
    }
}
