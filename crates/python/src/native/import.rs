//! Columns and objects as vectors.

use firesteel::front::Batch;
use firesteel_native::{Builder, Kind, Record, Sequence, Vector};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyList, PySet, PyTuple};

use crate::column::{Class, Column, MAX_DEPTH, Packed, as_int, as_str};

/// About how many values a batch has.
pub(crate) fn weight(column: &Column) -> usize {
    match column {
        Column::Tuples(fields) | Column::Named(_, fields) => {
            fields.iter().map(weight).max().unwrap_or(0)
        }
        Column::Lists(_, items) => column.len().max(weight(items)),
        flat => flat.len(),
    }
}

/// A batch as a vector, and the rows whose values that holds. None if it has live objects.
pub(crate) fn import(column: Column) -> Option<(Vector, Vec<u32>)> {
    let mut is_plain = vec![true; column.len()];
    let vector = (!column.has_objects()).then(|| convert(column, &mut is_plain))??;
    Some((
        vector,
        (0..).zip(is_plain).filter_map(|(row, is_plain)| is_plain.then_some(row)).collect(),
    ))
}

fn convert(column: Column, is_plain: &mut [bool]) -> Option<Vector> {
    Some(match column {
        Column::Nones(_) => Vector::Nones,
        Column::Ints(ints) => ints.into(),
        Column::Floats(floats) => floats.into(),
        Column::Strs(strs) => strs.into(),
        Column::Tuples(fields) => Vector::Record(record(fields, is_plain)?),
        Column::Named(class, fields) => {
            Vector::Record(record(fields, is_plain)?.of_class(Some(class)))
        }
        Column::Lists(ends, items) => {
            let mut are_items_plain = vec![true; u32::try_from(items.len()).ok()? as usize];
            let items = convert(*items, &mut are_items_plain)?;
            if are_items_plain.contains(&false) {
                for (row, is_plain) in is_plain.iter_mut().enumerate() {
                    *is_plain &= !are_items_plain[ends.range(row)].contains(&false);
                }
            }
            Vector::Sequence(Sequence::lists(
                (0..is_plain.len()).map(|row| ends.range(row).len()),
                items,
            ))
        }
        Column::Packed(packed) => unpack(&packed, is_plain),
        Column::Objects(_) => return None,
    })
}

fn record(fields: Vec<Column>, is_plain: &mut [bool]) -> Option<Record> {
    let fields = fields.into_iter().map(|field| convert(field, is_plain));
    fields.collect::<Option<Vec<_>>>().map(Record::new)
}

fn unpack(packed: &Packed, is_plain: &mut [bool]) -> Vector {
    let mut builder = Builder::default();
    for (row, is_plain) in is_plain.iter_mut().enumerate() {
        *is_plain &= builder.row(|builder| packed.add_to(builder, row)).is_some();
    }
    builder.finish()
}

/// Gives None for a value that is not plain, through and through.
pub(super) fn add_object(out: &mut Builder, value: &Bound<'_, PyAny>, depth: u32) -> Option<()> {
    let add = |out: &mut Builder, value: &Bound<'_, PyAny>| add_object(out, value, depth + 1);
    let add_all =
        |out: &mut Builder| value.try_iter().ok()?.try_for_each(|item| add(out, &item.ok()?));
    if let Some(text) = as_str(value) {
        out.str(text.into());
    } else if let Some(int) = as_int(value) {
        out.int(int);
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        out.float(float.value());
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        out.bool(flag.is_true());
    } else if value.is_none() {
        out.none();
    } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
        out.bytes(
            str::from_utf8(bytes.as_bytes()).ok().filter(|text| text.len() <= 1 << 30)?.into(),
        );
    } else if depth >= MAX_DEPTH {
        return None;
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        let mut items = tuple.iter();
        out.tuple(tuple.len(), |out| add(out, &items.next()?))?;
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        out.many(Kind::Dict, |pairs| {
            dict.iter().try_for_each(|(key, value)| {
                let mut sides = [key, value].into_iter();
                pairs.tuple(2, |out| add(out, &sides.next()?))
            })
        })?;
    } else if value.is_exact_instance_of::<PyList>() {
        out.many(Kind::List, add_all)?;
    } else if value.is_exact_instance_of::<PySet>() || value.is_exact_instance_of::<PyFrozenSet>() {
        out.many(Kind::Set, add_all)?;
    } else {
        let class = Class::of(value)?;
        let mut items = class.items(value)?.iter();
        out.record(Some(class), items.len(), |out| add(out, items.next()?))?;
    }
    Some(())
}
