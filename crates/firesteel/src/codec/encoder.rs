//! Writes the record format.

use serde::ser::{self, Serialize};

use super::{Error, MAX_DEPTH, tag};

type Result<T = ()> = std::result::Result<T, Error>;

pub(super) struct Encoder {
    out: Vec<u8>,
    names: Vec<&'static str>,
    /// Fields come in the same order in each record, so the next name is usually this one.
    likely_name: usize,
    depth: u32,
}

impl Encoder {
    #[inline]
    pub(super) fn new(out: Vec<u8>) -> Self {
        Self { out, names: Vec::new(), likely_name: 0, depth: 0 }
    }

    #[inline]
    pub(super) fn finish(self) -> Vec<u8> {
        self.out
    }

    #[inline(always)]
    pub(super) fn unsigned(&mut self, value: u64) {
        match u8::try_from(value) {
            Ok(small) if small < tag::UNSIGNED => self.out.push(small),
            _ => self.wide(tag::UNSIGNED, value),
        }
    }

    /// Writes all eight bytes and takes back the leading zeroes, which needs no branch.
    #[inline(always)]
    fn wide(&mut self, first_tag: u8, value: u64) {
        let extra_bytes = (value | 1).ilog2() / 8;
        let end = self.out.len() + 2 + extra_bytes as usize;
        self.eight_bytes(first_tag + extra_bytes as u8, value);
        self.out.truncate(end);
    }

    #[inline(always)]
    fn eight_bytes(&mut self, tag: u8, value: u64) {
        self.out.reserve(9);
        self.out.push(tag);
        self.out.extend_from_slice(&value.to_le_bytes());
    }

    #[inline(always)]
    fn tagged(&mut self, tag: u8, bytes: &[u8]) -> Result {
        self.out.push(tag);
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    #[inline(always)]
    fn counted_bytes(&mut self, bytes: &[u8]) {
        self.unsigned(bytes.len() as u64);
        self.out.extend_from_slice(bytes);
    }

    /// A name is its number in the frame, followed by its text the first time.
    #[inline]
    fn name(&mut self, name: &'static str) {
        let is_it = |known: &&str| std::ptr::eq(*known, name);
        let known = match self.names.get(self.likely_name) {
            Some(likely) if is_it(likely) => Some(self.likely_name),
            _ => self.names.iter().position(is_it),
        };
        let number = known.unwrap_or(self.names.len());
        self.unsigned(number as u64);
        self.likely_name = number + 1;
        if known.is_none() {
            self.names.push(name);
            self.counted_bytes(name.as_bytes());
        }
    }

    #[inline]
    fn variant(&mut self, tag: u8, name: &'static str) {
        self.out.push(tag);
        self.name(name);
    }

    #[inline(always)]
    fn nested<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        if self.depth == MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }

    /// A variant's own level counts, as it does when it is read.
    #[inline]
    fn open_variant(&mut self, name: &'static str) -> &mut Self {
        self.variant(tag::VARIANT, name);
        self.depth += 1;
        self
    }

    #[inline(always)]
    fn open(&mut self, tag: u8, promised: Option<usize>, depth: u32) -> Result<Compound<'_>> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.depth += 1;
        self.out.push(tag);
        if let Some(count) = promised {
            self.unsigned(count as u64);
        }
        Ok(Compound { encoder: self, promised, written: 0, depth })
    }
}

pub(super) struct Compound<'a> {
    encoder: &'a mut Encoder,
    /// The count that was written up front. Without one, an `END` tag follows the elements.
    promised: Option<usize>,
    written: usize,
    /// The depth to return to.
    depth: u32,
}

impl Compound<'_> {
    #[inline(always)]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.written += 1;
        value.serialize(&mut *self.encoder)
    }

    #[inline(always)]
    fn close(self) -> Result {
        self.encoder.depth = self.depth;
        match self.promised {
            None => self.encoder.tagged(tag::END, &[]),
            Some(count) if count == self.written => Ok(()),
            Some(_) => Err(Error::new("a sequence has another length than it announced")),
        }
    }
}

macro_rules! widen {
    ($($method:ident($narrow:ty) => $wide:ident),* $(,)?) => {$(
        #[inline]
        fn $method(self, value: $narrow) -> Result {
            self.$wide(value.into())
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    widen! {
        serialize_u8(u8) => serialize_u64,
        serialize_u16(u16) => serialize_u64,
        serialize_u32(u32) => serialize_u64,
        serialize_i8(i8) => serialize_i64,
        serialize_i16(i16) => serialize_i64,
        serialize_i32(i32) => serialize_i64,
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Result {
        self.unsigned(value);
        Ok(())
    }

    #[inline]
    fn serialize_i64(self, value: i64) -> Result {
        match u64::try_from(value) {
            Ok(value) => self.unsigned(value),
            Err(_) => self.wide(tag::NEGATIVE, !value as u64),
        }
        Ok(())
    }

    fn serialize_u128(self, value: u128) -> Result {
        self.tagged(tag::U128, &value.to_le_bytes())
    }

    fn serialize_i128(self, value: i128) -> Result {
        self.tagged(tag::I128, &value.to_le_bytes())
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result {
        self.tagged(tag::F32, &value.to_le_bytes())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result {
        self.eight_bytes(tag::F64, value.to_bits());
        Ok(())
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result {
        self.tagged(if value { tag::TRUE } else { tag::FALSE }, &[])
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.out.push(tag::STRING);
        self.counted_bytes(value.as_bytes());
        Ok(())
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.out.push(tag::BYTES);
        self.counted_bytes(value);
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        self.tagged(tag::NONE, &[])
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.out.push(tag::SOME);
        self.nested(value)
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        self.tagged(tag::UNIT, &[])
    }

    #[inline]
    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, _: &str, _: u32, name: &'static str) -> Result {
        self.variant(tag::UNIT_VARIANT, name);
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result {
        self.variant(tag::VARIANT, name);
        self.nested(value)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Compound<'a>> {
        let tag = if length.is_some() { tag::SEQUENCE } else { tag::OPEN_SEQUENCE };
        self.open(tag, length, self.depth)
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Compound<'a>> {
        self.serialize_seq(Some(length))
    }

    #[inline]
    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<Compound<'a>> {
        self.serialize_tuple(length)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        length: usize,
    ) -> Result<Compound<'a>> {
        let depth = self.depth;
        self.open_variant(name).open(tag::SEQUENCE, Some(length), depth)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Compound<'a>> {
        self.open(tag::MAP, None, self.depth)
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>> {
        self.open(tag::STRUCT, None, self.depth)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Compound<'a>> {
        let depth = self.depth;
        self.open_variant(name).open(tag::STRUCT, None, depth)
    }
}

macro_rules! compound {
    ($($kind:ident { $($method:ident($($name:ident)?)),* })*) => {$(
        impl ser::$kind for Compound<'_> {
            type Ok = ();
            type Error = Error;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(
                    &mut self,
                    $($name: &'static str,)?
                    value: &T,
                ) -> Result {
                    $(self.encoder.name($name);)?
                    self.element(value)
                }
            )*

            #[inline]
            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

compound! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
