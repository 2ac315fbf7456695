//! Values that travel without their receiver knowing their type.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::{Error, ErrorKind, Recipe, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Code;
use crate::codec;

/// A part of a task binary.
pub trait Shippable: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Shippable for T {}

pub(crate) type Revived = Box<dyn Any + Send + Sync>;

thread_local! {
    static KEPT: RefCell<Option<Vec<Arc<dyn Any + Send + Sync>>>> = const { RefCell::new(None) };
}

/// Called while a value is being serialized into a recipe: keeps something alive as long as that.
///
/// A recipe keeps nothing else, so lineage holds no broadcast's value and no closure's captures.
pub fn keep_with_recipe(value: Arc<dyn Any + Send + Sync>) {
    KEPT.with_borrow_mut(|kept| kept.iter_mut().for_each(|kept| kept.push(value.clone())));
}

/// A serialized value with the code that deserializes it, usually into a trait object.
#[derive(Serialize, Deserialize)]
pub(crate) struct Erased(Code<fn(Bytes) -> Result<Revived>>, Bytes);

impl Erased {
    /// Serializes `value`, to be revived as what `wrap` makes of it.
    pub(crate) fn pack<T: Shippable, W: Any + Send + Sync>(
        value: &T,
        wrap: fn(T) -> W,
    ) -> Result<Recipe> {
        fn revive<T: Shippable, W: Any + Send + Sync>(bytes: Bytes) -> Result<Revived> {
            let (Code::<fn(T) -> W>(wrap), value) = codec::from_bytes(&bytes)?;
            Ok(Box::new(wrap(value)))
        }
        let outer = KEPT.replace(Some(Vec::new()));
        let inner = codec::to_bytes(&(Code(wrap), value));
        let keeps = KEPT.replace(outer).unwrap_or_default();
        Ok(Recipe {
            bytes: codec::to_bytes(&Self(Code(revive::<T, W>), inner?.into()))?.into(),
            keeps,
        })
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
