//! Lengths, items, slices and fields.

use firesteel::Text;

use super::arithmetic::ints;
use super::call::{Call, require};
use super::containers::as_sequence;
use crate::vector::{Pick, Span, pick};
use crate::{Kind, Lane, Record, Sequence, Value, Vector};

pub(super) fn len(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts)] => call.each(|row| Some(characters(texts.at(row)) as i64)),
        [Vector::Bytes(texts)] => call.each(|row| Some(texts.at(row).len() as i64)),
        [Vector::Record(record)] => Some(vec![record.width() as i64].into()),
        [Vector::Sequence(many)] if many.kind != Kind::Iterator => {
            call.each(|row| Some(many.length(row) as i64))
        }
        _ => None,
    }
}

#[inline]
fn characters(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// A negative index counts from the end.
#[inline]
fn place_of(index: i64, length: usize) -> Option<usize> {
    let place = if index < 0 { index + length as i64 } else { index } as usize;
    (place < length).then_some(place)
}

pub(super) fn item(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, indexes] = arguments else { return None };
    if let Vector::Sequence(dicts @ Sequence { kind: Kind::Dict, .. }) = values {
        let places = dicts.find(indexes, call.rows);
        return call.items(&dicts.side(1), |row| Some(places[row]?? as usize));
    }
    let indexes = ints(indexes)?;
    match (values, indexes.constant()) {
        (Vector::Record(record), Some(&index)) => {
            Some(record.field(place_of(index, record.width())?))
        }
        (Vector::Strs(texts), _) => call.each(|row| {
            let (text, index) = (texts.at(row), *indexes.at(row));
            let length = characters(text);
            place_of(index, length).map(|place| cut(text, length, place, place + 1))
        }),
        (Vector::Bytes(texts), _) => call.each(|row| {
            let bytes = texts.at(row).as_bytes();
            place_of(*indexes.at(row), bytes.len()).map(|place| i64::from(bytes[place]))
        }),
        _ => {
            let many = as_sequence(call, values)?;
            call.items(&many.items, |row| {
                let span = many.span(row);
                Some(span.start as usize + place_of(*indexes.at(row), span.len())?)
            })
        }
    }
}

pub(super) fn get(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let (dicts, sought, default) = match arguments {
        [Vector::Sequence(dicts), sought] => (dicts, sought, Vector::Nones),
        [Vector::Sequence(dicts), sought, default] => (dicts, sought, default.clone()),
        _ => return None,
    };
    let places = (dicts.kind == Kind::Dict).then(|| dicts.find(sought, call.rows))?;
    let picks = call
        .values(|row| Some(places[row]?.map_or(Pick::new(0, row), |row| Pick { part: 1, row })));
    Some(pick(&[default, dicts.side(1)], &picks))
}

pub(super) fn field(_: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Record(record), Vector::Strs(name)] = arguments else { return None };
    let name = name.constant()?;
    Some(record.field(record.class()?.fields().split(' ').position(|own| *name == own)?))
}

/// The characters from `start` to `end`, of a text that has `length` of them.
#[inline]
fn cut(text: &Text, length: usize, start: usize, end: usize) -> Text {
    let byte = |place| match length == text.len() {
        true => place,
        false => text.char_indices().nth(place).map_or(text.len(), |(byte, _)| byte),
    };
    text.slice(byte(start)..byte(end))
}

/// A slice's start and stop.
struct Bounds([Lane<i64>; 2]);

impl Bounds {
    fn new(start: &Vector, stop: &Vector) -> Option<Self> {
        let or = |bound: &Vector, default: i64| match bound {
            Vector::Nones => Some(vec![default].into()),
            bound => ints(bound),
        };
        Some(Self([or(start, 0)?, or(stop, i64::MAX)?]))
    }

    #[inline]
    fn within(&self, row: usize, length: usize) -> (usize, usize) {
        let clamp = |bound: &Lane<i64>| match *bound.at(row) {
            bound @ 0.. => length.min(bound as usize),
            bound => length.saturating_sub(bound.unsigned_abs() as usize),
        };
        let start = clamp(&self.0[0]);
        (start, clamp(&self.0[1]).max(start))
    }
}

/// `values[start:stop:step]`, with a step that is positive, or just -1.
pub(super) fn slice(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, start, stop, step] = arguments else { return None };
    let bounds = Bounds::new(start, stop)?;
    let step = if let Vector::Nones = step { 1 } else { *ints(step)?.constant()? };
    if step != 1 {
        require(step > 1 || matches!((start, stop, step), (Vector::Nones, Vector::Nones, -1)))?;
        return stepped_slice(call, values, &bounds, step);
    }
    match values {
        Vector::Strs(texts) => call.each(|row| {
            let length = characters(texts.at(row));
            let (start, end) = bounds.within(row, length);
            Some(cut(texts.at(row), length, start, end))
        }),
        Vector::Bytes(texts) => {
            let slices = call.values(|row| {
                let (start, end) = bounds.within(row, texts.at(row).len());
                texts.at(row).get(start..end).map(Text::from)
            });
            Some(Vector::Bytes(slices.into()))
        }
        Vector::Record(record) if bounds.0.iter().all(|bound| bound.constant().is_some()) => {
            let (start, end) = bounds.within(0, record.width());
            Some(Vector::Record(Record::new((start..end).map(|index| record.field(index)))))
        }
        _ => {
            let many = as_sequence(call, values)?;
            let spans = call.values(|row| {
                let (first, (start, end)) =
                    (many.span(row).start as usize, bounds.within(row, many.length(row)));
                Some(Span::new(first + start, first + end))
            });
            Some(Vector::Sequence(many.with_spans(spans)))
        }
    }
}

fn stepped_slice(call: &mut Call, values: &Vector, bounds: &Bounds, step: i64) -> Option<Vector> {
    let places = |row, length| {
        let (start, end) = bounds.within(row, length);
        let places = (start..end).step_by(step.unsigned_abs() as usize);
        places.map(move |place| if step < 0 { length - 1 - place } else { place })
    };
    if let Vector::Strs(texts) = values {
        return call.texts(|row, out| {
            let characters = Vec::from_iter(texts.at(row).chars());
            out.extend(places(row, characters.len()).map(|place| characters[place]));
            Some(())
        });
    }
    let many = as_sequence(call, values)?;
    let (spans, places) = call.spans(|row, out| {
        out.extend(places(row, many.length(row)).map(|place| many.span(row).start + place as u32));
        Some(())
    });
    Some(Vector::Sequence(Sequence::new(many.kind, spans, many.items.gather(&places))))
}

/// `count` of a text, a list or a tuple.
pub(super) fn count(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, sought] = arguments else { return None };
    // A named tuple could have a field of this name.
    require(!matches!(values, Vector::Record(record) if record.is_named()))?;
    call.each(|row| match (values.at(row), sought.at(row)) {
        (Value::Str(text), Value::Str(part)) => Some(text.matches(part.as_str()).count() as i64),
        (Value::Many(Kind::List | Kind::Tuple, members), sought) => {
            members.iter().map(|member| member.equals(sought).map(i64::from)).sum()
        }
        _ => None,
    })
}
