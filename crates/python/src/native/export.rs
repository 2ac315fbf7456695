//! Vectors as columns.

use std::any::Any;
use std::sync::Arc;

use firesteel_native::{Kind, Vector};

use crate::column::{Column, Ends, Packed};

/// The first rows of a vector. None if they are too large, or if only CPython could make them.
pub(crate) fn export(vector: Vector, rows: usize) -> Option<Column> {
    if rows == 0 {
        return Some(Column::default());
    }
    let cannot_be_packed = |kind| !matches!(kind, Some(Kind::List | Kind::Tuple | Kind::Dict));
    Some(match vector {
        Vector::Nones => Column::Nones(rows),
        Vector::Ints(ints) => Column::Ints(ints.into_values(rows)),
        Vector::Floats(floats) => Column::Floats(floats.into_values(rows)),
        Vector::Strs(strs) => Column::Strs(strs.into_values(rows)),
        Vector::Record(record) if record.width() > 0 => {
            let (fields, class) = (record.fields(), record.class());
            // Values that nothing else refers to are moved.
            drop(record);
            let fields =
                fields.into_iter().map(|field| export(field, rows)).collect::<Option<_>>()?;
            match class {
                Some(class) => {
                    Column::Named((class as Arc<dyn Any + Send + Sync>).downcast().ok()?, fields)
                }
                None => Column::Tuples(fields),
            }
        }
        Vector::Sequence(lists) if lists.kind == Kind::List => {
            let (items, count) = lists.flatten(rows)?;
            let ends = Ends::from_lengths((0..rows).map(|row| lists.length(row)));
            drop(lists);
            Column::Lists(ends, Box::new(export(items, count)?))
        }
        other if other.has_kind(&cannot_be_packed) => return None,
        other => Column::Packed(Packed::of_values((0..rows).map(|row| other.at(row)))?),
    })
}
