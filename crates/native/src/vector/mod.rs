//! The values of one expression, for all rows of a batch.
//!
//! A vector does not know how many rows it has. One with a single value stands for that value in
//! every row, which is all that a constant is. Clones share their data.

mod builder;
mod index;
mod lane;
mod pick;
mod record;
mod sequence;
mod value;

use std::sync::Arc;

use firesteel::Text;

pub use self::builder::Builder;
pub(crate) use self::index::Key;
pub(crate) use self::lane::Cell;
pub use self::lane::Lane;
pub(crate) use self::pick::{Pick, merge, pick};
pub use self::record::{Record, TupleClass};
pub use self::sequence::{Kind, Sequence};
pub(crate) use self::sequence::{MAX_ITEMS, Span};
pub(crate) use self::value::exact_float;
pub use self::value::{Members, Value};

/// Values of exactly these built-in types.
#[derive(Clone, Debug, Default)]
pub enum Vector {
    /// `None`.
    #[default]
    Nones,
    /// `bool`.
    Bools(Lane<bool>),
    /// `int`, within 64 bits.
    Ints(Lane<i64>),
    /// `float`.
    Floats(Lane<f64>),
    /// `str`, with no lone surrogate.
    Strs(Lane<Text>),
    /// `bytes` that are valid UTF-8.
    Bytes(Lane<Text>),
    /// Tuples of one length, with a vector for each field.
    Record(Record),
    /// Containers of any length, with one vector for all their items.
    Sequence(Sequence),
    /// Values of several types.
    Mixed(Mixed),
}

/// Each row is a row of one of the parts. These differ in type, and none is mixed itself.
#[derive(Clone, Debug)]
pub struct Mixed {
    pub(crate) parts: Arc<[Vector]>,
    pub(crate) picks: Lane<Pick>,
}

impl Vector {
    /// The listed rows, in that order.
    #[must_use]
    pub fn gather(&self, rows: &[u32]) -> Self {
        match self {
            Self::Nones => Self::Nones,
            Self::Bools(lane) => Self::Bools(lane.gather(rows)),
            Self::Ints(lane) => Self::Ints(lane.gather(rows)),
            Self::Floats(lane) => Self::Floats(lane.gather(rows)),
            Self::Strs(lane) => Self::Strs(lane.gather(rows)),
            Self::Bytes(lane) => Self::Bytes(lane.gather(rows)),
            Self::Record(record) => Self::Record(record.gather(rows)),
            Self::Sequence(sequence) => Self::Sequence(sequence.gather(rows)),
            Self::Mixed(mixed) => {
                let picks = Vec::from_iter(rows.iter().map(|&row| *mixed.picks.at(row as usize)));
                match picks.first() {
                    Some(first) if picks.iter().all(|pick| pick.part == first.part) => {
                        let rows = Vec::from_iter(picks.iter().map(|pick| pick.row));
                        mixed.parts[first.part as usize].gather(&rows)
                    }
                    _ => Self::Mixed(Mixed { parts: mixed.parts.clone(), picks: picks.into() }),
                }
            }
        }
    }

    /// Whether the type of some row is, or holds, one that `test` picks. Records have no kind.
    pub fn has_kind(&self, test: &impl Fn(Option<Kind>) -> bool) -> bool {
        match self {
            Self::Record(record) => {
                (record.is_named() && test(None))
                    || record.stored_fields().iter().any(|field| field.has_kind(test))
            }
            Self::Sequence(sequence) => test(Some(sequence.kind)) || sequence.items.has_kind(test),
            Self::Mixed(mixed) => mixed.parts.iter().any(|part| part.has_kind(test)),
            _ => false,
        }
    }

    /// Whether the rows of both could be in one vector that is not mixed.
    fn has_type_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Record(ours), Self::Record(theirs)) => ours.has_shape_of(theirs),
            (Self::Sequence(ours), Self::Sequence(theirs)) => ours.kind == theirs.kind,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

macro_rules! from_values {
    ($($value:ty => $variant:ident),*) => {$(
        impl From<Vec<$value>> for Vector {
            fn from(values: Vec<$value>) -> Self {
                Self::$variant(values.into())
            }
        }
    )*};
}
from_values!(bool => Bools, i64 => Ints, f64 => Floats, Text => Strs);
