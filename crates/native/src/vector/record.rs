//! Tuples of one length, and named tuples of one class.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::{Lane, Members, Vector};

/// A class of named tuples. The evaluator only carries it along.
pub trait TupleClass: Any + Send + Sync {
    /// The names of the fields, with spaces between them.
    fn fields(&self) -> &str;

    /// What tells it from other classes.
    fn id(&self) -> &[u8];
}

impl PartialEq for dyn TupleClass {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id() && self.fields() == other.fields()
    }
}

impl fmt::Debug for dyn TupleClass {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.fields())
    }
}

/// A vector for each field. Most functions read few, so a field is gathered only when it is read.
#[derive(Clone, Debug)]
pub struct Record {
    fields: Arc<[Vector]>,
    /// Where each row is in the fields, if not in its own place.
    selection: Option<Lane<u32>>,
    class: Option<Arc<dyn TupleClass>>,
}

impl Record {
    /// Plain tuples.
    pub fn new(fields: impl IntoIterator<Item = Vector>) -> Self {
        Self { fields: fields.into_iter().collect(), selection: None, class: None }
    }

    /// The same values as named tuples of a class with as many fields, or with None as plain ones.
    #[must_use]
    pub fn of_class(self, class: Option<Arc<dyn TupleClass>>) -> Self {
        Self { class, ..self }
    }

    /// The class, if these are named tuples.
    pub fn class(&self) -> Option<Arc<dyn TupleClass>> {
        self.class.clone()
    }

    pub(crate) fn is_named(&self) -> bool {
        self.class.is_some()
    }

    /// The number of fields.
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    /// One field of all rows.
    pub fn field(&self, index: usize) -> Vector {
        match &self.selection {
            Some(rows) => self.fields[index].gather(rows.stored()),
            None => self.fields[index].clone(),
        }
    }

    /// All fields of all rows.
    pub fn fields(&self) -> Vec<Vector> {
        (0..self.width()).map(|index| self.field(index)).collect()
    }

    pub(super) fn stored_fields(&self) -> &[Vector] {
        &self.fields
    }

    #[inline]
    pub(super) fn stored_row(&self, row: usize) -> usize {
        self.selection.as_ref().map_or(row, |rows| *rows.at(row) as usize)
    }

    pub(super) fn members(&self, row: usize) -> Members<'_> {
        Members::Fields(&self.fields, self.stored_row(row))
    }

    pub(super) fn gather(&self, rows: &[u32]) -> Self {
        let selection = match &self.selection {
            Some(earlier) => earlier.gather(rows),
            None => rows.to_vec().into(),
        };
        Self { selection: Some(selection), ..self.clone() }
    }

    pub(super) fn has_shape_of(&self, other: &Self) -> bool {
        self.width() == other.width() && self.class == other.class
    }
}
