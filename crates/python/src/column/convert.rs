//! Python objects into a column, and out of it.

use firesteel::front::{Batch, MAX_SHOWN, Pairs, engine};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::{Deserialize, Serialize};

use super::class::instance;
use super::{Class, Column, Ends};
use crate::errors::OrRaise;
use crate::raw;

/// Deeper values and wider tuples go in the general form. The first limit also ends cycles.
pub(crate) const MAX_DEPTH: u32 = 16;
const MAX_FIELDS: usize = 64;

/// What a column does with a value that has no typed form.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Hold {
    /// Packs a copy, so that later changes to the value are not seen.
    Copy,
    /// Keeps the object itself, which therefore need not be picklable.
    Object,
    /// Refuses it, for the items of a list: the list is then packed as a whole, which keeps any
    /// references between its items.
    Nothing,
}

impl Column {
    /// Adds a row. After an error, the caller must cut the column back to its earlier length.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: &Bound<'_, PyAny>, hold: Hold) -> PyResult<()> {
        self.push_at(value, hold, 0).map(drop)
    }

    /// Returns false if the value was refused.
    #[inline(always)]
    fn push_at(&mut self, value: &Bound<'_, PyAny>, hold: Hold, depth: u32) -> PyResult<bool> {
        if self.push_scalar(value) { Ok(true) } else { self.push_other(value, hold, depth) }
    }

    /// Adds a row if that is as simple as can be, and returns whether it was.
    #[inline(always)]
    pub(crate) fn push_scalar(&mut self, value: &Bound<'_, PyAny>) -> bool {
        match self {
            Self::Ints(ints) => as_int(value).map(|int| ints.push(int)),
            Self::Floats(floats) => {
                value.cast_exact::<PyFloat>().ok().map(|f| floats.push(f.value()))
            }
            Self::Strs(strs) => as_str(value).map(|text| strs.push(text.into())),
            Self::Nones(count) => value.is_none().then(|| *count += 1),
            _ => None,
        }
        .is_some()
    }

    #[inline(never)]
    fn push_other(&mut self, value: &Bound<'_, PyAny>, hold: Hold, depth: u32) -> PyResult<bool> {
        if self.is_empty() {
            *self = Self::shaped_for(value, hold, depth);
        }
        if self.push_scalar(value) || self.push_nested(value, hold, depth)? {
            return Ok(true);
        }
        if hold == Hold::Nothing {
            return Ok(false);
        }
        if !matches!(self, Self::Objects(_)) {
            self.generalize(hold == Hold::Object).or_raise()?;
        }
        match self {
            Self::Packed(packed) => packed.push(value)?,
            Self::Objects(objects) => objects.push(value.clone().unbind()),
            _ => unreachable!("a general column is packed or holds objects"),
        }
        Ok(true)
    }

    fn push_nested(&mut self, value: &Bound<'_, PyAny>, hold: Hold, depth: u32) -> PyResult<bool> {
        match self {
            Self::Tuples(fields) => {
                let items = value.cast_exact::<PyTuple>().ok().map(PyTupleMethods::as_slice);
                push_fields(fields, items, hold, depth)
            }
            Self::Named(class, fields) => push_fields(fields, class.items(value), hold, depth),
            Self::Lists(ends, items) => {
                let Ok(list) = value.cast_exact::<PyList>() else { return Ok(false) };
                for item in list {
                    if !items.push_at(&item, Hold::Nothing, depth + 1)? {
                        items.truncate(ends.total());
                        return Ok(false);
                    }
                }
                ends.0.push(items.len());
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn shaped_for(value: &Bound<'_, PyAny>, hold: Hold, depth: u32) -> Self {
        let tuple = value.cast_exact::<PyTuple>().ok().filter(|_| depth < MAX_DEPTH);
        let may_copy = hold != Hold::Object && depth < MAX_DEPTH;
        let empty = |fields| std::iter::repeat_with(Self::default).take(fields).collect();
        if value.is_exact_instance_of::<PyInt>() {
            Self::Ints(Vec::new())
        } else if value.is_exact_instance_of::<PyFloat>() {
            Self::Floats(Vec::new())
        } else if value.is_exact_instance_of::<PyString>() {
            Self::Strs(Vec::new())
        } else if let Some(fields @ 1..=MAX_FIELDS) = tuple.map(|tuple| tuple.len()) {
            Self::Tuples(empty(fields))
        } else if may_copy && value.is_exact_instance_of::<PyList>() {
            Self::Lists(Ends::default(), Box::default())
        } else if may_copy && let Some(class) = Class::of(value) {
            let fields = empty(class.width());
            Self::Named(class, fields)
        } else {
            Self::default()
        }
    }

    /// Drops the rows from `length` on, and the fields of a row that was only partly pushed.
    pub(crate) fn truncate(&mut self, length: usize) {
        match self {
            Self::Tuples(fields) | Self::Named(_, fields) => {
                fields.iter_mut().for_each(|field| field.truncate(length))
            }
            Self::Lists(ends, items) => {
                ends.0.truncate(length);
                items.truncate(ends.total());
            }
            flat => drop(flat.split_off(length)),
        }
    }

    /// One row as an object.
    #[inline(always)]
    pub(crate) fn get<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Nones(_) => Ok(py.None().into_bound(py)),
            Self::Ints(ints) => Ok(PyInt::new(py, ints[row]).into_any()),
            Self::Floats(floats) => Ok(PyFloat::new(py, floats[row]).into_any()),
            Self::Strs(strs) => raw::new_str(py, &strs[row]),
            Self::Objects(objects) => Ok(objects[row].bind(py).clone()),
            Self::Packed(packed) => packed.get(py, row),
            nested => nested.get_nested(py, row),
        }
    }

    #[inline(never)]
    fn get_nested<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Tuples(fields) => match &fields[..] {
                [first, second] => {
                    Ok((first.get(py, row)?, second.get(py, row)?).into_pyobject(py)?.into_any())
                }
                _ => Ok(PyTuple::new(py, fields.iter().map(|field| Cell(field, row)))?.into_any()),
            },
            Self::Named(class, fields) => {
                let items = PyTuple::new(py, fields.iter().map(|field| Cell(field, row)))?;
                instance(class.load(py)?, items)
            }
            Self::Lists(ends, items) => {
                Ok(PyList::new(py, ends.range(row).map(|row| Cell(items, row)))?.into_any())
            }
            _ => unreachable!("`get` has the flat columns"),
        }
    }

    pub(crate) fn into_objects(self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        match self {
            Self::Objects(objects) => Ok(objects),
            other => (0..other.len()).map(|row| other.get(py, row).map(Bound::unbind)).collect(),
        }
    }

    pub(crate) fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, (0..self.len()).map(|row| Cell(self, row)))
    }

    /// Copies of some objects.
    pub(crate) fn copy_of<'py>(values: impl Iterator<Item = Bound<'py, PyAny>>) -> PyResult<Self> {
        let mut column = Self::default();
        values.into_iter().try_for_each(|value| column.push(&value, Hold::Copy))?;
        Ok(column)
    }

    /// Takes out the rows as pairs, if that takes no work.
    pub(crate) fn take_pairs(&mut self) -> Option<Pairs<Self, Self>> {
        let (Self::Tuples(fields) | Self::Named(_, fields)) = self else { return None };
        let [keys, values] = &mut fields[..] else { return None };
        Some(Pairs { keys: std::mem::take(keys), values: std::mem::take(values) })
    }

    pub(crate) fn into_pairs(mut self, py: Python<'_>) -> PyResult<Pairs<Self, Self>> {
        if let Some(pairs) = self.take_pairs() {
            return Ok(pairs);
        }
        let mut pairs = Pairs::<Self, Self>::default();
        for row in 0..self.len() {
            let (key, value) = unpack_pair(self.get(py, row)?)?;
            pairs.keys.push(&key, Hold::Object)?;
            pairs.values.push(&value, Hold::Copy)?;
        }
        Ok(pairs)
    }
}

/// Returns false if there are no items, or not one for each field, or if one was refused.
#[inline(always)]
fn push_fields(
    fields: &mut [Column],
    items: Option<&[Bound<'_, PyAny>]>,
    hold: Hold,
    depth: u32,
) -> PyResult<bool> {
    let Some(items) = items.filter(|items| items.len() == fields.len()) else { return Ok(false) };
    for (field, item) in fields.iter_mut().zip(items) {
        if !field.push_at(item, hold, depth + 1)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Lets PyO3 fill a list or a tuple straight from a column.
struct Cell<'a>(&'a Column, usize);

impl<'py> IntoPyObject<'py> for Cell<'_> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    #[inline]
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0.get(py, self.1)
    }
}

#[inline]
pub(crate) fn as_int(value: &Bound<'_, PyAny>) -> Option<i64> {
    value.cast_exact::<PyInt>().ok()?.extract().ok()
}

/// None for a string with a lone surrogate too, which UTF-8 cannot hold, and for a huge one.
#[inline]
pub(crate) fn as_str<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a str> {
    value.cast_exact::<PyString>().ok()?.to_str().ok().filter(|text| text.len() <= 1 << 30)
}

/// A value as one short line, unless its `repr` fails.
pub(crate) fn describe(value: &Bound<'_, PyAny>) -> Option<String> {
    Some(engine::printable(&value.repr().ok()?.to_string_lossy(), MAX_SHOWN))
}

/// Whether the value is of a built-in type that cannot change, through and through.
pub(crate) fn is_immutable(value: &Bound<'_, PyAny>) -> bool {
    fn check(value: &Bound<'_, PyAny>, depth: u32) -> bool {
        value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyFloat>()
            || value.is_exact_instance_of::<PyString>()
            || value.is_none()
            || value.is_exact_instance_of::<PyBool>()
            || value.is_exact_instance_of::<PyBytes>()
            || value.cast_exact::<PyTuple>().is_ok_and(|tuple| {
                depth < MAX_DEPTH && tuple.as_slice().iter().all(|item| check(item, depth + 1))
            })
    }
    check(value, 0)
}

/// As `key, value = record` would.
#[inline]
pub(crate) fn unpack_pair<'py>(
    record: Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    match record.cast_exact::<PyTuple>().map(PyTupleMethods::as_slice) {
        Ok([key, value]) => Ok((key.clone(), value.clone())),
        _ => unpack_iterable(&record),
    }
}

#[inline(never)]
fn unpack_iterable<'py>(
    record: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    const NEED: &str = "this operation needs (key, value) pairs";
    let Ok(items) = record.try_iter() else {
        let kind = record.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "cannot unpack non-iterable {kind} object: {NEED}"
        )));
    };
    let items = items.take(3).collect::<PyResult<Vec<_>>>()?;
    let amount = if items.len() < 2 { "not enough" } else { "too many" };
    let pair = <[_; 2]>::try_from(items).map(Into::into);
    pair.map_err(|_| {
        PyValueError::new_err(format!("{amount} values to unpack (expected 2): {NEED}"))
    })
}
