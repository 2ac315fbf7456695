//! Columns as sort keys, in the order of Python's `<`. In a typed column, NaN comes last.

use std::cmp::Ordering;

use firesteel::Result;
use firesteel::front::{Batch, Records, SortKeys};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::Column;
use crate::errors::with_python;

/// An integer that sorts as the float does.
fn float_rank(float: f64) -> i64 {
    let bits = (float + 0.0).to_bits() as i64;
    if float.is_nan() { i64::MAX } else { bits ^ ((bits >> 63) & i64::MAX) }
}

impl Column {
    /// Whether any two rows can be compared without the interpreter.
    fn is_ordered(&self) -> bool {
        match self {
            Self::Ints(_) | Self::Floats(_) | Self::Strs(_) => true,
            Self::Tuples(fields) | Self::Named(_, fields) => fields.iter().all(Self::is_ordered),
            Self::Lists(_, items) => items.is_ordered(),
            Self::Nones(_) | Self::Packed(_) | Self::Objects(_) => false,
        }
    }

    /// None where only the interpreter can tell.
    fn compare(&self, row: usize, other: &Self, other_row: usize) -> Option<Ordering> {
        let undecided = Some(Ordering::Equal);
        match (self, other) {
            (Self::Ints(a), Self::Ints(b)) => Some(a[row].cmp(&b[other_row])),
            (Self::Floats(a), Self::Floats(b)) => {
                Some(float_rank(a[row]).cmp(&float_rank(b[other_row])))
            }
            (Self::Strs(a), Self::Strs(b)) => Some(a[row].cmp(&b[other_row])),
            (Self::Tuples(a) | Self::Named(_, a), Self::Tuples(b) | Self::Named(_, b)) => {
                let mut fields = a.iter().zip(b).map(|(a, b)| a.compare(row, b, other_row));
                fields.find(|order| *order != undecided).unwrap_or(Some(a.len().cmp(&b.len())))
            }
            (Self::Lists(our_ends, a), Self::Lists(their_ends, b)) => {
                let (ours, theirs) = (our_ends.range(row), their_ends.range(other_row));
                let by_length = Some(ours.len().cmp(&theirs.len()));
                let mut items = ours.zip(theirs).map(|(ours, theirs)| a.compare(ours, b, theirs));
                items.find(|order| *order != undecided).unwrap_or(by_length)
            }
            _ => None,
        }
    }

    fn sort_in_python(self, py: Python<'_>, descending: bool) -> PyResult<(Self, Vec<u32>)> {
        let objects = self.into_objects(py)?;
        let (rows, options) = (PyList::new(py, 0..objects.len())?, PyDict::new(py));
        options.set_item("key", PyList::new(py, &objects)?.getattr("__getitem__")?)?;
        options.set_item("reverse", descending)?;
        rows.call_method("sort", (), Some(&options))?;
        let order: Vec<u32> = rows.extract()?;
        Ok((Self::Objects(objects).reorder(&order), order))
    }
}

impl SortKeys for Column {
    fn sort(self, descending: bool) -> Result<(Self, Vec<u32>)> {
        let order = match self {
            Self::Ints(ints) => {
                return ints.sort(descending).map(|(ints, order)| (Self::Ints(ints), order));
            }
            Self::Strs(strs) => {
                return strs.sort(descending).map(|(strs, order)| (Self::Strs(strs), order));
            }
            Self::Floats(ref floats) => {
                Vec::from_iter(floats.iter().map(|&f| float_rank(f))).sort(descending)?.1
            }
            _ if self.is_ordered() => {
                let mut order = Vec::from_iter(0..self.len() as u32);
                order.sort_by(|&a, &b| {
                    let (first, second) = if descending { (b, a) } else { (a, b) };
                    self.compare(first as usize, &self, second as usize).unwrap_or(Ordering::Equal)
                });
                order
            }
            _ => return with_python(|py| self.sort_in_python(py, descending)),
        };
        Ok((self.reorder(&order), order))
    }

    fn is_less(&self, row: usize, other: &Self, other_row: usize) -> Result<bool> {
        match self.compare(row, other, other_row) {
            Some(order) => Ok(order.is_lt()),
            None => with_python(|py| self.get(py, row)?.lt(other.get(py, other_row)?)),
        }
    }
}
