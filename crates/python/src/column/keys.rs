//! Columns as keys. Two keys are one if Python's `==` says so, or if both are NaN.
//!
//! Within one typed shape that is plain equality. Across shapes (`1`, `1.0`, `True`, `Decimal(1)`)
//! only the interpreter can tell, so a table that meets two shapes turns to objects for good.

use std::hash::Hash;

use firesteel::Result;
use firesteel::front::{Batch, HashKeys, mix, table_hash};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyFrozenSet, PyInt, PyString, PyTuple};
use pyo3::{PyTypeInfo, intern};

use super::Column;
use crate::errors::with_python;
use crate::raw;

/// CPython hashes numbers modulo this prime.
const MODULUS: u64 = (1 << 61) - 1;
const TUPLE_SEED: i64 = 0x34_5678;

fn int_hash(int: i64) -> i64 {
    match (int.unsigned_abs() % MODULUS) as i64 * int.signum() {
        -1 => -2,
        hash => hash,
    }
}

fn add_to_tuple_hash(tuple: i64, item: i64) -> i64 {
    (tuple ^ item).wrapping_mul(1_000_003) & i64::MAX
}

/// A key's hash, the same in every worker.
///
/// It is Python's own, except that None and NaN give 0, and that tuples and frozen sets are made up
/// from this hash of their items.
#[pyfunction]
pub(crate) fn portable_hash(key: &Bound<'_, PyAny>) -> PyResult<i64> {
    hash_at(key, 0)
}

fn hash_at(key: &Bound<'_, PyAny>, depth: u32) -> PyResult<i64> {
    if key.is_exact_instance_of::<PyString>() || key.is_exact_instance_of::<PyInt>() {
        return Ok(key.hash()? as i64);
    }
    if key.is_none() || is_nan(key) {
        return Ok(0);
    }
    if depth < super::frame::MAX_DEPTH {
        if let Some(tuple) = hashed_as::<PyTuple>(key)? {
            let add =
                |hash, item| Ok::<_, PyErr>(add_to_tuple_hash(hash, hash_at(item, depth + 1)?));
            return Ok(tuple.as_slice().iter().try_fold(TUPLE_SEED, add)? ^ tuple.len() as i64);
        }
        if let Some(set) = hashed_as::<PyFrozenSet>(key)? {
            return set.iter().try_fold(0, |hash, item| {
                Ok(hash ^ mix(hash_at(&item, depth + 1)? as u64) as i64)
            });
        }
    }
    Ok(raw::hash_with_fixed_none(key)? as i64)
}

/// The key as a `T`, unless it is of another type or of a subclass with a hash of its own.
fn hashed_as<'a, 'py, T: PyTypeInfo>(
    key: &'a Bound<'py, PyAny>,
) -> PyResult<Option<&'a Bound<'py, T>>> {
    let Ok(cast) = key.cast::<T>() else { return Ok(None) };
    let (py, name) = (key.py(), intern!(key.py(), "__hash__"));
    let inherits = key.is_exact_instance_of::<T>()
        || key.get_type().getattr(name)?.is(T::type_object(py).getattr(name)?);
    Ok(inherits.then_some(cast))
}

fn is_nan(value: &Bound<'_, PyAny>) -> bool {
    value.cast::<PyFloat>().is_ok_and(|float| float.value().is_nan())
}

fn are_one_key(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>) -> PyResult<bool> {
    if a.is(b) || a.eq(b)? {
        return Ok(true);
    }
    match (hashed_as::<PyTuple>(a)?, hashed_as::<PyTuple>(b)?) {
        (Some(a), Some(b)) if a.len() == b.len() => {
            let mut items = a.as_slice().iter().zip(b.as_slice());
            items.try_fold(true, |same, (a, b)| Ok(same && are_one_key(a, b)?))
        }
        _ => Ok(is_nan(a) && is_nan(b)),
    }
}

/// The same bits for all floats that are one key.
fn float_key(float: f64) -> u64 {
    if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() }
}

impl Column {
    /// An empty column of the same typed shape, if this one has a shape that can be a key.
    fn key_shape(&self) -> Option<Self> {
        Some(match self {
            Self::Nones(_) => Self::Nones(0),
            Self::Ints(_) => Self::Ints(Vec::new()),
            Self::Floats(_) => Self::Floats(Vec::new()),
            Self::Strs(_) => Self::Strs(Vec::new()),
            Self::Tuples(fields) => {
                Self::Tuples(fields.iter().map(Self::key_shape).collect::<Option<_>>()?)
            }
            Self::Named(class, fields) => {
                let fields = fields.iter().map(Self::key_shape).collect::<Option<_>>()?;
                Self::Named(class.clone(), fields)
            }
            Self::Lists(..) | Self::Packed(_) | Self::Objects(_) => return None,
        })
    }

    fn has_key_shape_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Named(ours, _), Self::Named(theirs, _)) if ours != theirs => false,
            (Self::Tuples(ours), Self::Tuples(theirs))
            | (Self::Named(_, ours), Self::Named(_, theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(a, b)| a.has_key_shape_of(b))
            }
            (Self::Nones(_) | Self::Ints(_) | Self::Floats(_) | Self::Strs(_), _) => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
            }
            _ => false,
        }
    }

    /// Folds each row into its hash.
    fn add_table_hashes(&self, hashes: &mut [u64]) -> Result<()> {
        fn add(hashes: &mut [u64], keys: impl Iterator<Item = impl Hash>) {
            for (hash, key) in hashes.iter_mut().zip(keys) {
                *hash = hash.rotate_left(23).wrapping_mul(5) ^ table_hash(key);
            }
        }
        match self {
            Self::Nones(_) => {}
            Self::Ints(ints) => add(hashes, ints.iter()),
            Self::Floats(floats) => add(hashes, floats.iter().map(|&float| mix(float_key(float)))),
            Self::Strs(strs) => add(hashes, strs.iter()),
            Self::Tuples(fields) | Self::Named(_, fields) => {
                fields.iter().try_for_each(|field| field.add_table_hashes(hashes))?
            }
            general => {
                let mut stable = Vec::with_capacity(hashes.len());
                general.stable_hashes(&mut stable)?;
                add(hashes, stable.into_iter().map(|hash| mix(hash as u64)));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn equals_general(&self, row: usize, other: &Self, other_row: usize) -> Result<bool> {
        match (self, other) {
            (Self::Nones(_), Self::Nones(_)) => Ok(true),
            (Self::Floats(ours), Self::Floats(theirs)) => {
                Ok(float_key(ours[row]) == float_key(theirs[other_row]))
            }
            (Self::Tuples(ours), Self::Tuples(theirs))
            | (Self::Named(_, ours), Self::Named(_, theirs)) => {
                let mut fields = ours.iter().zip(theirs);
                fields.try_fold(true, |same, (a, b)| Ok(same && a.equals(row, b, other_row)?))
            }
            _ => with_python(|py| are_one_key(&self.get(py, row)?, &other.get(py, other_row)?)),
        }
    }
}

impl HashKeys for Column {
    fn align(&mut self, stored: &mut Self) -> Result<bool> {
        if stored.is_empty() {
            *stored = self.key_shape().unwrap_or_default();
        }
        if self.has_key_shape_of(stored) {
            return Ok(false);
        }
        let was_typed = !matches!(stored, Self::Objects(_));
        self.generalize(true)?;
        if was_typed {
            stored.generalize(true)?;
        }
        Ok(was_typed)
    }

    fn table_hashes(&self, out: &mut Vec<u64>) -> Result<()> {
        let start = out.len();
        out.resize(start + self.len(), 0);
        self.add_table_hashes(&mut out[start..])
    }

    fn stable_hashes(&self, out: &mut Vec<i64>) -> Result<()> {
        match self {
            Self::Ints(ints) => out.extend(ints.iter().map(|&int| int_hash(int))),
            Self::Tuples(fields) | Self::Named(_, fields) => {
                let (mut tuples, mut items) = (vec![TUPLE_SEED; self.len()], Vec::new());
                for field in fields {
                    field.stable_hashes(&mut items)?;
                    let pairs = tuples.iter_mut().zip(items.drain(..));
                    pairs.for_each(|(tuple, item)| *tuple = add_to_tuple_hash(*tuple, item));
                }
                out.extend(tuples.into_iter().map(|hash| hash ^ fields.len() as i64));
            }
            // Strings too: each version of CPython hashes them in its own way.
            other => with_python(|py| {
                (0..other.len()).try_for_each(|row| {
                    portable_hash(&other.get(py, row)?).map(|hash| out.push(hash))
                })
            })?,
        }
        Ok(())
    }

    #[inline(always)]
    fn prefetch(&self, row: usize) {
        match self {
            Self::Ints(ints) => ints.prefetch(row),
            Self::Strs(strs) => strs.prefetch(row),
            _ => {}
        }
    }

    #[inline(always)]
    fn equals(&self, row: usize, other: &Self, other_row: usize) -> Result<bool> {
        match (self, other) {
            (Self::Ints(ours), Self::Ints(theirs)) => Ok(ours[row] == theirs[other_row]),
            (Self::Strs(ours), Self::Strs(theirs)) => Ok(ours[row] == theirs[other_row]),
            _ => self.equals_general(row, other, other_row),
        }
    }

    fn push_copy(&mut self, other: &Self, row: usize) {
        match (self, other) {
            (Self::Nones(count), Self::Nones(_)) => *count += 1,
            (Self::Ints(ours), Self::Ints(theirs)) => ours.push(theirs[row]),
            (Self::Floats(ours), Self::Floats(theirs)) => ours.push(theirs[row]),
            (Self::Strs(ours), Self::Strs(theirs)) => ours.push(theirs[row].clone()),
            (Self::Tuples(ours), Self::Tuples(theirs))
            | (Self::Named(_, ours), Self::Named(_, theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.push_copy(theirs, row));
            }
            (Self::Objects(ours), Self::Objects(theirs)) => {
                ours.push(Python::attach(|py| theirs[row].clone_ref(py)));
            }
            _ => unreachable!("the columns are aligned"),
        }
    }
}
