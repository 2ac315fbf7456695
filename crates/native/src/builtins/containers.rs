//! Makes tuples, lists, dicts and sets.

use foldhash::HashSet;

use super::call::{Call, require};
use super::iteration::{iterate, iterate_in_any_order};
use crate::vector::{Key, Pick, Span, pick};
use crate::{Kind, Record, Sequence, Vector};

/// Up to this length, tuples that all have it are kept as a vector for each field.
const MAX_FIELDS: usize = 16;

pub(super) fn build_tuple(_: &mut Call, fields: &[Vector]) -> Option<Vector> {
    Some(Vector::Record(Record::new(fields.iter().cloned())))
}

pub(super) fn build_list(call: &mut Call, items: &[Vector]) -> Option<Vector> {
    let tuples = Sequence::of_record(&Record::new(items.iter().cloned()), call.rows);
    Some(Vector::Sequence(tuples.with_kind(Kind::List)))
}

/// Gives tuples the class of a sample.
pub(super) fn name_fields(_: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Record(record), Vector::Record(sample)] = arguments else { return None };
    let named = || Vector::Record(record.clone().of_class(sample.class()));
    (record.width() == sample.width()).then(named)
}

/// The items of an iterable as a tuple, if there are so many.
pub(super) fn unpack(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, Vector::Ints(count)] = arguments else { return None };
    let many = match (values, *count.constant()? as usize) {
        (Vector::Record(record), count) => {
            return (record.width() == count).then(|| values.clone());
        }
        (_, count) => (iterate(call, values)?, count),
    };
    fields_of(call, &many.0, many.1)
}

fn fields_of(call: &mut Call, many: &Sequence, count: usize) -> Option<Vector> {
    let place =
        |row, field| (many.length(row) == count).then(|| many.span(row).start as usize + field);
    call.values(|row| place(row, 0));
    let fields = (0..count).map(|field| call.items(&many.items, |row| place(row, field)));
    Some(Vector::Record(Record::new(fields.collect::<Option<Vec<_>>>()?)))
}

pub(super) fn list(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [] => build_list(call, &[]),
        [values] => Some(Vector::Sequence(iterate(call, values)?.with_kind(Kind::List))),
        _ => None,
    }
}

pub(super) fn tuple(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    let many = iterate(call, values)?;
    match many.length(0) {
        width @ ..=MAX_FIELDS if (0..call.rows).all(|row| many.length(row) == width) => {
            fields_of(call, &many, width)
        }
        _ => Some(Vector::Sequence(many.with_kind(Kind::Tuple))),
    }
}

pub(super) fn set(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    let many = iterate_in_any_order(call, values)?;
    if let Vector::Ints(ints) = &*many.items {
        // A set's order never shows, and what it is mostly made for is to be sorted.
        let mut own = Vec::new();
        return call.many(Kind::Set, |row, out: &mut Vec<i64>| {
            own.clear();
            own.extend(many.span(row).places().map(|place| *ints.at(place)));
            own.sort_unstable();
            own.dedup();
            out.extend(&own);
            Some(())
        });
    }
    let mut seen = HashSet::default();
    let (spans, places) = call.spans(|row, places| {
        reset(&mut seen, many.length(row));
        for place in many.span(row).places() {
            if seen.insert(Key::new(many.items.at(place))?) {
                places.push(place as u32);
            }
        }
        Some(())
    });
    Some(Vector::Sequence(Sequence::new(Kind::Set, spans, many.items.gather(&places))))
}

/// Clearing takes as long as the largest row before, unless the table shrinks.
fn reset(seen: &mut HashSet<Key<'_>>, size: usize) {
    seen.clear();
    seen.shrink_to(4 * size.max(16));
}

/// From pairs whose keys differ.
pub(super) fn dict(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let pairs = match arguments {
        [dicts @ Vector::Sequence(many)] if many.kind == Kind::Dict => return Some(dicts.clone()),
        [values] => iterate(call, values)?.compact(call.rows)?,
        _ => return None,
    };
    let is_empty = (0..call.rows).all(|row| pairs.length(row) == 0);
    require(is_empty || matches!(&*pairs.items, Vector::Record(pair) if pair.width() == 2))?;
    let dicts = match is_empty {
        true => Sequence::new(Kind::Dict, vec![Span::default()], Vector::Nones),
        false => {
            let items = Vector::Record(Record::new([pairs.side(0), pairs.side(1)]));
            Sequence::new(Kind::Dict, pairs.spans.stored().to_vec(), items)
        }
    };
    require_distinct_keys(call, &dicts);
    Some(Vector::Sequence(dicts))
}

/// Of two equal keys, a dict would keep the first with the value of the second.
fn require_distinct_keys(call: &mut Call, dicts: &Sequence) {
    let (keys, mut seen) = (dicts.keys(), HashSet::default());
    call.values(|row| {
        reset(&mut seen, dicts.length(row));
        dicts
            .span(row)
            .places()
            .try_for_each(|place| require(seen.insert(Key::new(keys.at(place))?)))
    });
}

/// A dict from a constant tuple of distinct keys, and a value for each.
pub(super) fn build_dict(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Record(keys), values @ ..] = arguments else { return None };
    let [keys, values] = [keys, &Record::new(values.iter().cloned())]
        .map(|side| Sequence::of_record(side, call.rows));
    let pairs = Record::new([Vector::clone(&keys.items), Vector::clone(&values.items)]);
    Some(Vector::Sequence(Sequence::new(
        Kind::Dict,
        values.spans.stored().to_vec(),
        Vector::Record(pairs),
    )))
}

/// `a + b`, for two lists or two tuples.
pub(super) fn concat(call: &mut Call, a: &Vector, b: &Vector) -> Option<Vector> {
    if let (Vector::Record(a), Vector::Record(b)) = (a, b) {
        return build_tuple(call, &[a.fields(), b.fields()].concat());
    }
    let (a, b) = (as_sequence(call, a)?, as_sequence(call, b)?);
    require(a.kind == b.kind)?;
    let (spans, picks) = call.spans(|row, picks| {
        picks.extend(a.span(row).places().map(|place| Pick::new(0, place)));
        picks.extend(b.span(row).places().map(|place| Pick::new(1, place)));
        Some(())
    });
    let items = pick(&[Vector::clone(&a.items), Vector::clone(&b.items)], &picks);
    Some(Vector::Sequence(Sequence::new(a.kind, spans, items)))
}

/// Lists or tuples.
pub(super) fn as_sequence(call: &Call, values: &Vector) -> Option<Sequence> {
    match values {
        Vector::Record(record) => Some(Sequence::of_record(record, call.rows)),
        Vector::Sequence(many) if matches!(many.kind, Kind::List | Kind::Tuple) => {
            Some(many.clone())
        }
        _ => None,
    }
}

/// A dict's keys, with 0, its values, with 1, or its items.
pub(super) fn view(arguments: &[Vector], side: Option<usize>) -> Option<Vector> {
    let [Vector::Sequence(dicts @ Sequence { kind: Kind::Dict, .. })] = arguments else {
        return None;
    };
    let items = side.map_or_else(|| Vector::clone(&dicts.items), |side| dicts.side(side));
    Some(Vector::Sequence(Sequence::new(Kind::View, dicts.spans.stored().to_vec(), items)))
}

/// What `groupByKey` makes of a list.
pub(super) fn group(_: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Sequence(lists @ Sequence { kind: Kind::List, .. })] = arguments else {
        return None;
    };
    Some(Vector::Sequence(lists.with_kind(Kind::View)))
}
