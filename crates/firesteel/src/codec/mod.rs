//! The record format: a small tagged encoding of serde's data model.
//!
//! Every value starts with a tag, so types that need to look before they read (untagged enums,
//! `flatten`, `serde_json::Value`) work, and a mismatch is an error and never a misreading. Field
//! and variant names are written once per frame. Object files hold this format: see
//! `docs/formats.md` before changing it.

mod decoder;
mod encoder;

use std::fmt;

use firesteel_engine::{ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::decoder::Decoder;
use self::encoder::Encoder;

/// Records may nest this deep. The limit keeps a record from overflowing the stack.
const MAX_DEPTH: u32 = 1000;

mod tag {
    /// Smaller tags are unsigned integers themselves. This one and the next seven are followed by
    /// one to eight little-endian bytes.
    pub(super) const UNSIGNED: u8 = 0xc0;
    /// Likewise, for the complement of a negative integer.
    pub(super) const NEGATIVE: u8 = 0xc8;
    pub(super) const F32: u8 = 0xd0;
    pub(super) const F64: u8 = 0xd1;
    pub(super) const U128: u8 = 0xd2;
    pub(super) const I128: u8 = 0xd3;
    pub(super) const FALSE: u8 = 0xd4;
    pub(super) const TRUE: u8 = 0xd5;
    pub(super) const UNIT: u8 = 0xd6;
    pub(super) const NONE: u8 = 0xd7;
    pub(super) const SOME: u8 = 0xd8;
    pub(super) const STRING: u8 = 0xd9;
    pub(super) const BYTES: u8 = 0xda;
    /// A count, then the elements.
    pub(super) const SEQUENCE: u8 = 0xdb;
    /// Elements until `END`.
    pub(super) const OPEN_SEQUENCE: u8 = 0xdc;
    /// Keys and values until `END`.
    pub(super) const MAP: u8 = 0xdd;
    /// Names and values until `END`.
    pub(super) const STRUCT: u8 = 0xde;
    /// A name and a value.
    pub(super) const VARIANT: u8 = 0xdf;
    /// A name.
    pub(super) const UNIT_VARIANT: u8 = 0xe0;
    pub(super) const END: u8 = 0xff;
}

/// One pointer wide, so that results stay in registers.
#[derive(Debug)]
#[expect(clippy::box_collection)]
struct Error(Box<String>);

impl Error {
    #[cold]
    fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(message.to_string()))
    }

    #[cold]
    fn too_deep() -> Self {
        Self::new(format_args!("it is nested over {MAX_DEPTH} levels deep"))
    }

    fn while_doing<T: ?Sized>(self, doing: &str, kind: ErrorKind) -> firesteel_engine::Error {
        let name = std::any::type_name::<T>();
        // The engine's own wrappers around a user's closure or value would only be noise.
        let what = if name.contains("firesteel::ship") { "a closure" } else { name };
        firesteel_engine::Error::new(kind, format!("cannot {doing} {what}: {}", self.0))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

/// Appends a frame: a count, and that many records.
pub(crate) fn encode_frame<'a, T: Serialize + ?Sized + 'a>(
    mut records: impl ExactSizeIterator<Item = &'a T>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut encoder = Encoder::new(std::mem::take(out));
    encoder.unsigned(records.len() as u64);
    let outcome = records.try_for_each(|record| record.serialize(&mut encoder));
    *out = encoder.finish();
    outcome.map_err(|error| error.while_doing::<T>("serialize", ErrorKind::NotSerializable))
}

/// Reads a frame off the front of `input`.
pub(crate) fn decode_frame<T: DeserializeOwned>(input: &mut &[u8]) -> Result<Vec<T>> {
    let mut decoder = Decoder::new(input);
    let mut decode = || {
        let count = decoder.count()?;
        let mut records = Vec::with_capacity(count.min(1 << 16));
        for _ in 0..count {
            records.push(T::deserialize(&mut decoder)?);
        }
        Ok(records)
    };
    let records = decode();
    *input = decoder.rest();
    records.map_err(|error: Error| error.while_doing::<T>("deserialize", ErrorKind::InvalidData))
}

/// One value as a frame.
pub(crate) fn to_bytes<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(64);
    encode_frame(std::iter::once(value), &mut bytes)?;
    Ok(bytes)
}

/// The value that [`to_bytes`] was given.
pub(crate) fn from_bytes<T: DeserializeOwned>(mut bytes: &[u8]) -> Result<T> {
    let value = decode_frame(&mut bytes)?.pop();
    value.ok_or_else(|| firesteel_engine::Error::internal("a frame holds no value"))
}
