//! The batch of the Python front.
//!
//! A column takes the shape of the values that are pushed into it. While they are all ints, or all
//! pairs of a string and a float, it holds plain Rust data, which is hashed, compared and encoded
//! without the interpreter. The first value of another shape turns the column, or just one field
//! of it, into the general form.

mod class;
mod convert;
mod frame;
mod groups;
mod instances;
mod keys;
mod order;
mod packed;
mod plain;
mod reader;

use std::sync::Arc;

use firesteel::front::{Batch, Optional, Pairs, Records};
use firesteel::{Result, Text};
use pyo3::prelude::*;

pub(crate) use self::class::Class;
pub(crate) use self::convert::{
    Hold, MAX_DEPTH, as_int, as_str, describe, is_immutable, unpack_pair,
};
pub(crate) use self::keys::portable_hash;
pub(crate) use self::packed::Packed;
use crate::errors::with_python;

/// Values of exactly these built-in types; a subclass is never taken for its base.
pub(crate) enum Column {
    Nones(usize),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Strs(Vec<Text>),
    /// One column for each field, of which there is at least one.
    Tuples(Vec<Column>),
    /// The same, for named tuples.
    Named(Arc<Class>, Vec<Column>),
    Lists(Ends, Box<Column>),
    /// Anything, as bytes. Each read makes fresh objects.
    Packed(Packed),
    /// Anything, as the objects themselves.
    Objects(Vec<Py<PyAny>>),
}

/// Where each row ends, in something that holds the parts of all rows one after another.
#[derive(Default)]
pub(crate) struct Ends(Vec<usize>);

impl Ends {
    pub(crate) fn from_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0;
        Self(Vec::from_iter(lengths.into_iter().map(|length| {
            end += length;
            end
        })))
    }

    #[inline]
    fn start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.0[before])
    }

    #[inline]
    pub(crate) fn range(&self, row: usize) -> std::ops::Range<usize> {
        self.start(row)..self.0[row]
    }

    fn total(&self) -> usize {
        self.start(self.0.len())
    }

    fn split_off(&mut self, at: usize) -> Self {
        let start = self.start(at);
        Self(self.0.drain(at..).map(|end| end - start).collect())
    }

    fn append(&mut self, other: Self) {
        let start = self.total();
        self.0.extend(other.0.into_iter().map(|end| start + end));
    }

    fn lengths<'a>(&'a self, rows: &'a [u32]) -> impl Iterator<Item = usize> + Clone + 'a {
        rows.iter().map(|&row| self.range(row as usize).len())
    }

    /// The places of all parts of the listed rows.
    fn parts(&self, rows: &[u32]) -> Vec<u32> {
        let mut parts = Vec::with_capacity(self.lengths(rows).sum());
        rows.iter().for_each(|&row| parts.extend(self.range(row as usize).map(|part| part as u32)));
        parts
    }
}

impl Default for Column {
    fn default() -> Self {
        Self::Nones(0)
    }
}

impl Column {
    pub(crate) fn has_objects(&self) -> bool {
        match self {
            Self::Objects(_) => true,
            Self::Tuples(fields) | Self::Named(_, fields) => fields.iter().any(Self::has_objects),
            Self::Lists(_, items) => items.has_objects(),
            _ => false,
        }
    }

    /// Whether it has nothing but None, numbers, strings and tuples of those.
    pub(crate) fn is_flat(&self) -> bool {
        match self {
            Self::Tuples(fields) | Self::Named(_, fields) => fields.iter().all(Self::is_flat),
            Self::Lists(..) | Self::Packed(_) | Self::Objects(_) => false,
            _ => true,
        }
    }

    /// Makes objects of whatever is packed.
    pub(crate) fn unpack(&mut self) -> Result<()> {
        match self {
            Self::Tuples(fields) => fields.iter_mut().try_for_each(Self::unpack),
            Self::Packed(_) => self.generalize(true),
            _ => Ok(()),
        }
    }

    /// Turns the column into the general form that can take any value.
    fn generalize(&mut self, live: bool) -> Result<()> {
        *self = match std::mem::take(self) {
            Self::Packed(packed) if !live => Self::Packed(packed),
            column if live || column.has_objects() => {
                Self::Objects(with_python(|py| column.into_objects(py))?)
            }
            column => Self::Packed(Packed::of(&column)),
        };
        Ok(())
    }
}

impl Batch for Column {
    #[inline]
    fn len(&self) -> usize {
        match self {
            Self::Nones(count) => *count,
            Self::Ints(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::Strs(values) => values.len(),
            Self::Tuples(fields) | Self::Named(_, fields) => fields[0].len(),
            Self::Lists(ends, _) => ends.0.len(),
            Self::Packed(packed) => packed.len(),
            Self::Objects(objects) => objects.len(),
        }
    }

    fn split_off(&mut self, at: usize) -> Self {
        match self {
            Self::Nones(count) => Self::Nones(std::mem::replace(count, at) - at),
            Self::Ints(values) => Self::Ints(values.split_off(at)),
            Self::Floats(values) => Self::Floats(values.split_off(at)),
            Self::Strs(values) => Self::Strs(values.split_off(at)),
            Self::Tuples(fields) => {
                Self::Tuples(fields.iter_mut().map(|f| f.split_off(at)).collect())
            }
            Self::Named(class, fields) => {
                Self::Named(class.clone(), fields.iter_mut().map(|f| f.split_off(at)).collect())
            }
            Self::Lists(ends, items) => {
                let items = items.split_off(ends.start(at));
                Self::Lists(ends.split_off(at), Box::new(items))
            }
            Self::Packed(packed) => Self::Packed(packed.split_off(at)),
            Self::Objects(objects) => Self::Objects(objects.split_off(at)),
        }
    }

    fn append(&mut self, other: Self) -> Result<()> {
        match (self, other) {
            (_, other) if other.is_empty() => {}
            (this, other) if this.is_empty() => *this = other,
            (Self::Nones(count), Self::Nones(more)) => *count += more,
            (Self::Ints(values), Self::Ints(more)) => values.extend(more),
            (Self::Floats(values), Self::Floats(more)) => values.extend(more),
            (Self::Strs(values), Self::Strs(more)) => values.extend(more),
            (Self::Tuples(fields), Self::Tuples(more)) if fields.len() == more.len() => {
                fields.iter_mut().zip(more).try_for_each(|(field, more)| field.append(more))?;
            }
            (Self::Named(class, fields), Self::Named(other, more)) if *class == other => {
                fields.iter_mut().zip(more).try_for_each(|(field, more)| field.append(more))?;
            }
            (Self::Lists(ends, items), Self::Lists(more_ends, more)) => {
                items.append(*more)?;
                ends.append(more_ends);
            }
            (Self::Packed(packed), Self::Packed(more)) => packed.append(more),
            (Self::Objects(objects), Self::Objects(more)) => objects.extend(more),
            (this, mut other) => {
                let live = this.has_objects() || other.has_objects();
                this.generalize(live)?;
                other.generalize(live)?;
                this.append(other)?;
            }
        }
        Ok(())
    }
}

impl Records for Column {
    const ENCODING: [u8; 4] = *b"pyth";

    fn gather(&self, rows: &[u32]) -> Self {
        match self {
            Self::Nones(_) => Self::Nones(rows.len()),
            Self::Ints(values) => Self::Ints(values.gather(rows)),
            Self::Floats(values) => Self::Floats(values.gather(rows)),
            Self::Strs(values) => Self::Strs(values.gather(rows)),
            Self::Tuples(fields) => Self::Tuples(fields.iter().map(|f| f.gather(rows)).collect()),
            Self::Named(class, fields) => {
                Self::Named(class.clone(), fields.iter().map(|f| f.gather(rows)).collect())
            }
            Self::Lists(ends, items) => Self::Lists(
                Ends::from_lengths(ends.lengths(rows)),
                Box::new(items.gather(&ends.parts(rows))),
            ),
            Self::Packed(packed) => Self::Packed(packed.gather(rows)),
            Self::Objects(objects) => Self::Objects(Python::attach(|py| {
                rows.iter().map(|&row| objects[row as usize].clone_ref(py)).collect()
            })),
        }
    }

    fn reorder(self, order: &[u32]) -> Self {
        match self {
            Self::Strs(values) => Self::Strs(values.reorder(order)),
            Self::Tuples(fields) => {
                Self::Tuples(fields.into_iter().map(|f| f.reorder(order)).collect())
            }
            other => other.gather(order),
        }
    }

    fn encode(&self, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
        frame::encode(self, rows, out)
    }

    fn describe(&self, row: usize) -> Option<String> {
        Python::attach(|py| describe(&self.get(py, row).ok()?))
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        frame::decode(input)
    }
}

/// A batch of the engine's that has a natural form as Python values.
pub(crate) trait IntoColumn: Batch {
    fn into_column(self) -> Result<Column>;
}

macro_rules! into_column {
    ($($batch:ty => $convert:expr;)*) => {$(
        impl IntoColumn for $batch {
            fn into_column(self) -> Result<Column> {
                Ok($convert(self))
            }
        }
    )*};
}

into_column! {
    Column => std::convert::identity;
    Vec<i64> => Column::Ints;
    Vec<Text> => Column::Strs;
    Vec<u64> => |values: Self| Column::Ints(values.into_iter().map(|value| value as i64).collect());
    Vec<bytes::Bytes> => |values: Self| Column::Packed(Packed::of_bytes(values));
}

impl<K: IntoColumn, V: IntoColumn> IntoColumn for Pairs<K, V> {
    fn into_column(self) -> Result<Column> {
        Ok(Column::Tuples(vec![self.keys.into_column()?, self.values.into_column()?]))
    }
}

impl IntoColumn for Optional<Column> {
    fn into_column(self) -> Result<Column> {
        let Self { present, mut values } = self;
        let none = values.len() as u32;
        if none as usize == present.len() {
            return Ok(values);
        }
        values.append(Column::Nones(1))?;
        let mut next = 0..none;
        let row = |present: bool| if present { next.next().unwrap_or(none) } else { none };
        Ok(values.gather(&present.into_iter().map(row).collect::<Vec<_>>()))
    }
}
