//! Reads the record format. The input may be damaged: nothing here panics or trusts a length.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Visitor};

use super::{Error, MAX_DEPTH, tag};

type Result<T> = std::result::Result<T, Error>;

pub(super) struct Decoder<'de> {
    input: &'de [u8],
    names: Vec<&'de str>,
    depth: u32,
}

#[cold]
fn cut_off() -> Error {
    Error::new("the data ends in the middle of a record")
}

impl<'de> Decoder<'de> {
    #[inline]
    pub(super) fn new(input: &'de [u8]) -> Self {
        Self { input, names: Vec::new(), depth: 0 }
    }

    #[inline]
    pub(super) fn rest(&self) -> &'de [u8] {
        self.input
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self.input.split_first_chunk().ok_or_else(cut_off)?;
        self.input = rest;
        Ok(*array)
    }

    /// Consumes the next tag if it is `tag`.
    #[inline(always)]
    fn accept(&mut self, tag: u8) -> bool {
        self.input.strip_prefix(&[tag]).map(|rest| self.input = rest).is_some()
    }

    #[inline(always)]
    fn wide(&mut self, tag: u8) -> Result<u64> {
        let length = usize::from(tag & 7) + 1;
        let word = self.input.first_chunk().map(|word| u64::from_le_bytes(*word));
        let bytes = self.input.split_off(..length).ok_or_else(cut_off)?;
        Ok(match word {
            Some(word) => word & (u64::MAX >> (64 - 8 * length)),
            None => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
        })
    }

    #[inline(always)]
    fn unsigned(&mut self) -> Result<u64> {
        match self.array()? {
            [small @ ..tag::UNSIGNED] => Ok(small.into()),
            [tag @ ..tag::NEGATIVE] => self.wide(tag),
            _ => Err(Error::new("a number is missing")),
        }
    }

    /// A number of things that follow, each of which takes at least a byte.
    #[inline(always)]
    pub(super) fn count(&mut self) -> Result<usize> {
        let count = self.unsigned()?;
        if count <= self.input.len() as u64 { Ok(count as usize) } else { Err(cut_off()) }
    }

    #[inline(always)]
    fn bytes(&mut self) -> Result<&'de [u8]> {
        let length = self.count()?;
        self.input.split_off(..length).ok_or_else(cut_off)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<&'de str> {
        str::from_utf8(self.bytes()?).map_err(Error::new)
    }

    #[inline]
    fn name(&mut self) -> Result<BorrowedStrDeserializer<'de, Error>> {
        let number = self.unsigned()? as usize;
        if number == self.names.len() {
            let name = self.string()?;
            self.names.push(name);
        }
        let name = self.names.get(number).ok_or_else(|| Error::new("a name is missing"))?;
        Ok(BorrowedStrDeserializer::new(name))
    }

    #[inline(always)]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Lets `read` take the entries of a container, and checks that it took them all.
    #[inline(always)]
    fn entries<T>(
        &mut self,
        left: Option<usize>,
        has_names: bool,
        read: impl FnOnce(&mut Entries<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        self.nested(|decoder| {
            let mut entries = Entries { decoder, left, has_names };
            let value = read(&mut entries)?;
            match entries.left.map_or_else(|| decoder.accept(tag::END), |left| left == 0) {
                true => Ok(value),
                false => Err(Error::new("the data has more elements than the type")),
            }
        })
    }

    #[inline(always)]
    fn sequence<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        let count = self.count()?;
        self.entries(Some(count), false, |entries| visitor.visit_seq(entries))
    }
}

struct Entries<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    /// None if the entries go on until an `END` tag.
    left: Option<usize>,
    has_names: bool,
}

impl Entries<'_, '_> {
    #[inline(always)]
    fn advance(&mut self) -> bool {
        match &mut self.left {
            Some(left) => left.checked_sub(1).map(|fewer| *left = fewer).is_some(),
            None => self.decoder.input.first() != Some(&tag::END),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.advance().then(|| seed.deserialize(&mut *self.decoder)).transpose()
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        self.left
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match (self.advance(), self.has_names) {
            (false, _) => Ok(None),
            (true, true) => seed.deserialize(self.decoder.name()?).map(Some),
            (true, false) => seed.deserialize(&mut *self.decoder).map(Some),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

/// Methods that try the tag that their type nearly always has, before the general match.
macro_rules! shortcuts {
    ($($($method:ident)+ => |$this:ident, $visitor:ident| if $expected:expr => $read:expr;)*) => {
        $($(
            #[inline(always)]
            fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value> {
                let $this = self;
                if $expected { $read } else { $this.deserialize_any($visitor) }
            }
        )+)*
    };
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    #[inline(never)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let [tag] = self.array()?;
        match tag {
            ..tag::UNSIGNED => visitor.visit_u64(tag.into()),
            tag::UNSIGNED..tag::NEGATIVE => visitor.visit_u64(self.wide(tag)?),
            tag::NEGATIVE..tag::F32 => visitor.visit_i64(!self.wide(tag)? as i64),
            tag::F32 => visitor.visit_f32(f32::from_le_bytes(self.array()?)),
            tag::F64 => visitor.visit_f64(f64::from_le_bytes(self.array()?)),
            tag::U128 => visitor.visit_u128(u128::from_le_bytes(self.array()?)),
            tag::I128 => visitor.visit_i128(i128::from_le_bytes(self.array()?)),
            tag::FALSE | tag::TRUE => visitor.visit_bool(tag == tag::TRUE),
            tag::UNIT => visitor.visit_unit(),
            tag::NONE => visitor.visit_none(),
            tag::SOME => self.nested(|decoder| visitor.visit_some(decoder)),
            tag::STRING => visitor.visit_borrowed_str(self.string()?),
            tag::BYTES => visitor.visit_borrowed_bytes(self.bytes()?),
            tag::SEQUENCE => self.sequence(visitor),
            tag::OPEN_SEQUENCE => self.entries(None, false, |entries| visitor.visit_seq(entries)),
            tag::MAP | tag::STRUCT | tag::VARIANT => {
                let count = (tag == tag::VARIANT).then_some(1);
                self.entries(count, tag != tag::MAP, |entries| visitor.visit_map(entries))
            }
            tag::UNIT_VARIANT => self.name()?.deserialize_any(visitor),
            _ => Err(Error::new(format_args!("{tag:#x} is not a tag"))),
        }
    }

    shortcuts! {
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i32 deserialize_i64
            => |this, visitor| if this.input.first().is_some_and(|&tag| tag < tag::NEGATIVE)
            => visitor.visit_u64(this.unsigned()?);
        deserialize_f64
            => |this, visitor| if this.accept(tag::F64)
            => visitor.visit_f64(f64::from_le_bytes(this.array()?));
        deserialize_str deserialize_string
            => |this, visitor| if this.accept(tag::STRING)
            => visitor.visit_borrowed_str(this.string()?);
        deserialize_seq => |this, visitor| if this.accept(tag::SEQUENCE) => this.sequence(visitor);
        deserialize_unit => |this, visitor| if this.accept(tag::UNIT) => visitor.visit_unit();
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.accept(tag::UNIT_VARIANT) {
            visitor.visit_enum(self.name()?)
        } else if self.accept(tag::VARIANT) {
            self.entries(Some(1), true, |entry| {
                visitor.visit_enum(MapAccessDeserializer::new(entry))
            })
        } else {
            self.deserialize_any(visitor)
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i128 u128 f32 char bytes byte_buf option unit_struct tuple_struct map struct
        identifier ignored_any
    }
}
