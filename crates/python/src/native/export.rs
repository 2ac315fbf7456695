//! Vectors as columns.

use firesteel_native::{Kind, Vector};

use crate::column::{Column, Ends, Packed};

/// The first rows of a vector. None if they are too large, or if only CPython could make them.
pub(crate) fn export(vector: Vector, rows: usize) -> Option<Column> {
    let needs_python = |kind| !matches!(kind, Some(Kind::List | Kind::Tuple | Kind::Dict));
    match rows {
        0 => Some(Column::default()),
        _ if vector.has_kind(&needs_python) => None,
        _ => convert(vector, rows),
    }
}

fn convert(vector: Vector, rows: usize) -> Option<Column> {
    Some(match vector {
        Vector::Nones => Column::Nones(rows),
        _ if rows == 0 => Column::default(),
        Vector::Ints(ints) => Column::Ints(ints.into_values(rows)),
        Vector::Floats(floats) => Column::Floats(floats.into_values(rows)),
        Vector::Strs(strs) => Column::Strs(strs.into_values(rows)),
        Vector::Record(record) if record.width() > 0 => {
            let fields = record.fields();
            // Values that nothing else refers to are moved.
            drop(record);
            Column::Tuples(
                fields.into_iter().map(|field| convert(field, rows)).collect::<Option<_>>()?,
            )
        }
        Vector::Sequence(lists) if lists.kind == Kind::List => {
            let (items, count) = lists.flatten(rows)?;
            let ends = Ends::from_lengths((0..rows).map(|row| lists.length(row)));
            drop(lists);
            Column::Lists(ends, Box::new(convert(items, count)?))
        }
        other => Column::Packed(Packed::of_values((0..rows).map(|row| other.at(row)))?),
    })
}
