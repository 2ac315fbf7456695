//! Values that travel without their receiver knowing their type.

use std::any::Any;

use bytes::Bytes;
use firesteel_engine::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Code;
use crate::codec;

/// A part of a task binary.
pub trait Shippable: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Shippable for T {}

pub(crate) type Revived = Box<dyn Any + Send + Sync>;

/// A serialized value with the code that deserializes it, usually into a trait object.
#[derive(Serialize, Deserialize)]
pub(crate) struct Erased(Code<fn(Bytes) -> Result<Revived>>, Bytes);

impl Erased {
    /// Serializes `value`, to be revived as what `wrap` makes of it.
    pub(crate) fn pack<T: Shippable, W: Any + Send + Sync>(
        value: &T,
        wrap: fn(T) -> W,
    ) -> Result<Bytes> {
        fn revive<T: Shippable, W: Any + Send + Sync>(bytes: Bytes) -> Result<Revived> {
            let (Code::<fn(T) -> W>(wrap), value) = codec::from_bytes(&bytes)?;
            Ok(Box::new(wrap(value)))
        }
        let erased = Self(Code(revive::<T, W>), codec::to_bytes(&(Code(wrap), value))?.into());
        Ok(codec::to_bytes(&erased)?.into())
    }

    pub(crate) fn revive(bytes: &[u8]) -> Result<Revived> {
        let Self(Code(revive), bytes) = codec::from_bytes(bytes)?;
        revive(bytes)
    }

    pub(crate) fn revive_as<W: Any>(bytes: &[u8]) -> Result<W> {
        Self::revive(bytes)?.downcast().map(|value| *value).map_err(|_| {
            let message = "a partitioner was kept through a step that changed the type of the keys";
            Error::new(ErrorKind::InvalidArgument, message)
                .hint("do not preserve partitioning there")
        })
    }
}
