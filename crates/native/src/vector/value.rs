//! One row of a vector, for the work that has no faster way.

use std::cmp::Ordering;

use firesteel::Text;

use super::{Kind, Span, Vector};

/// A borrowed value.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// `None`.
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(f64),
    /// A `str`.
    Str(&'a Text),
    /// A `bytes`.
    Bytes(&'a Text),
    /// A container. A named tuple looks like a plain one.
    Many(Kind, Members<'a>),
}

/// What a container holds.
#[derive(Clone, Copy, Debug)]
pub enum Members<'a> {
    /// One row of each of these vectors.
    Fields(&'a [Vector], usize),
    /// Some rows of one vector.
    Items(&'a Vector, Span),
}

impl<'a> Members<'a> {
    /// The values, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        let count = match self {
            Self::Fields(fields, _) => fields.len(),
            Self::Items(_, span) => span.len(),
        };
        (0..count).map(move |index| match self {
            Self::Fields(fields, row) => fields[index].at(row),
            Self::Items(items, span) => items.at(span.start as usize + index),
        })
    }
}

impl Vector {
    /// The value of a row.
    #[inline(always)]
    pub fn at(&self, row: usize) -> Value<'_> {
        match self {
            Self::Ints(lane) => Value::Int(*lane.at(row)),
            Self::Floats(lane) => Value::Float(*lane.at(row)),
            Self::Strs(lane) => Value::Str(lane.at(row)),
            other => other.other_at(row),
        }
    }

    fn other_at(&self, row: usize) -> Value<'_> {
        match self {
            Self::Nones => Value::None,
            Self::Bools(lane) => Value::Bool(*lane.at(row)),
            Self::Bytes(lane) => Value::Bytes(lane.at(row)),
            Self::Record(record) => Value::Many(Kind::Tuple, record.members(row)),
            Self::Sequence(many) => {
                Value::Many(many.kind, Members::Items(&many.items, many.span(row)))
            }
            Self::Mixed(mixed) => {
                let pick = mixed.picks.at(row);
                mixed.parts[pick.part as usize].at(pick.row as usize)
            }
            Self::Ints(_) | Self::Floats(_) | Self::Strs(_) => unreachable!("`at` has these"),
        }
    }
}

/// The float that equals an int, unless the int is so large that floats skip some.
#[inline]
pub(crate) fn exact_float(int: i64) -> Option<f64> {
    (int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS).then_some(int as f64)
}

impl Value<'_> {
    /// `bool(self)`.
    pub(crate) fn is_true(self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => flag,
            Self::Int(int) => int != 0,
            Self::Float(float) => float != 0.0,
            Self::Str(text) | Self::Bytes(text) => !text.is_empty(),
            Self::Many(kind, members) => kind == Kind::Iterator || members.iter().len() > 0,
        }
    }

    fn is_number(self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::Float(_))
    }

    /// `self == other`. NaN has no answer, since a container finds it by its identity.
    #[inline]
    pub(crate) fn equals(self, other: Self) -> Option<bool> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a == b),
            (Self::Str(a), Self::Str(b)) | (Self::Bytes(a), Self::Bytes(b)) => Some(a == b),
            _ => self.equals_other(other),
        }
    }

    fn equals_other(self, other: Self) -> Option<bool> {
        match (self, other) {
            (Self::None, Self::None) => Some(true),
            (Self::Many(ours, a), Self::Many(theirs, b)) => match (ours, theirs) {
                (Kind::List, Kind::List) | (Kind::Tuple, Kind::Tuple) => {
                    Some(first_difference(a, b)?.is_none() && a.iter().len() == b.iter().len())
                }
                (Kind::List | Kind::Tuple, _) | (_, Kind::List | Kind::Tuple) => Some(false),
                _ => None,
            },
            _ if self.is_number() && other.is_number() => self.order(other).map(Ordering::is_eq),
            _ => Some(false),
        }
    }

    /// What `<` and its like go by. None where they would raise, and for NaN.
    #[inline]
    pub(crate) fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Str(a), Self::Str(b)) | (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            _ => self.order_other(other),
        }
    }

    fn order_other(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), b) => Self::Int(a.into()).order(b),
            (a, Self::Bool(b)) => a.order(Self::Int(b.into())),
            (Self::Int(a), Self::Float(b)) => exact_float(a)?.partial_cmp(&b),
            (Self::Float(a), Self::Int(b)) => a.partial_cmp(&exact_float(b)?),
            (Self::Many(Kind::List, a), Self::Many(Kind::List, b))
            | (Self::Many(Kind::Tuple, a), Self::Many(Kind::Tuple, b)) => {
                match first_difference(a, b)? {
                    Some((a, b)) => a.order(b),
                    None => Some(a.iter().len().cmp(&b.iter().len())),
                }
            }
            _ => None,
        }
    }
}

fn first_difference<'a>(a: Members<'a>, b: Members<'a>) -> Option<Option<(Value<'a>, Value<'a>)>> {
    for (a, b) in a.iter().zip(b.iter()) {
        if !a.equals(b)? {
            return Some(Some((a, b)));
        }
    }
    Some(None)
}
