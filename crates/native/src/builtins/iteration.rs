//! Iterators. They are worked out at once, which no pure function can notice.

use firesteel::Text;

use super::arithmetic::ints;
use super::call::{Call, require};
use super::containers::as_sequence;
use crate::vector::{MAX_ITEMS, Span};
use crate::{Kind, Record, Sequence, Vector};

/// What a `for` loop would see.
pub(super) fn iterate(call: &mut Call, values: &Vector) -> Option<Sequence> {
    require(!matches!(values, Vector::Sequence(Sequence { kind: Kind::Set, .. })))?;
    iterate_in_any_order(call, values)
}

pub(super) fn iterate_in_any_order(call: &mut Call, values: &Vector) -> Option<Sequence> {
    let many = match values {
        Vector::Sequence(dicts @ Sequence { kind: Kind::Dict, .. }) => {
            Sequence::new(Kind::View, dicts.spans.stored().to_vec(), dicts.keys())
        }
        Vector::Sequence(many) => many.clone(),
        Vector::Strs(texts) => {
            let (spans, characters) = call.spans(|row, out| {
                let one = |character: char| Text::from(&*character.encode_utf8(&mut [0; 4]));
                (texts.at(row).len() <= MAX_ITEMS)
                    .then(|| out.extend(texts.at(row).chars().map(one)))
            });
            Sequence::new(Kind::View, spans, characters.into())
        }
        other => as_sequence(call, other)?,
    };
    Some(many.with_kind(Kind::Iterator))
}

pub(super) fn iter(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    iterate(call, values).map(Vector::Sequence)
}

pub(super) fn range(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let (zero, one) = (vec![0].into(), vec![1].into());
    let [starts, stops, steps] = match arguments {
        [stop] => [&zero, stop, &one],
        [start, stop] => [start, stop, &one],
        [start, stop, step] => [start, stop, step],
        _ => return None,
    };
    let (starts, stops, steps) = (ints(starts)?, ints(stops)?, ints(steps)?);
    call.many(Kind::View, |row, out| {
        let (start, step) = (*starts.at(row), *steps.at(row));
        let distance = stops.at(row).checked_sub(start)?.checked_mul(step.signum())?;
        require(step != 0)?;
        let length = distance.max(0).unsigned_abs().div_ceil(step.unsigned_abs());
        (length <= MAX_ITEMS as u64)
            .then(|| out.extend((0..length as i64).map(|index| start + index * step)))
    })
}

pub(super) fn zip(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let sides = arguments.iter().map(|values| iterate(call, values)).collect::<Option<Vec<_>>>()?;
    zip_sides(call, &sides)
}

fn zip_sides(call: &mut Call, sides: &[Sequence]) -> Option<Vector> {
    let lengths = call.values(|row| sides.iter().map(|side| side.length(row)).min());
    let field = |side: &Sequence| {
        let cut = |(row, length): (usize, &usize)| {
            let start = side.span(row).start as usize;
            Span::new(start, start + length)
        };
        Some(side.with_spans(lengths.iter().enumerate().map(cut).collect()).flatten(call.rows)?.0)
    };
    let tuples = Record::new(sides.iter().map(field).collect::<Option<Vec<_>>>()?);
    Some(Vector::Sequence(Sequence::new(
        Kind::Iterator,
        Span::of_lengths(lengths),
        Vector::Record(tuples),
    )))
}

pub(super) fn enumerate(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let (values, starts) = match arguments {
        [values] => (values, vec![0].into()),
        [values, starts] => (values, ints(starts)?),
        _ => return None,
    };
    let values = iterate(call, values)?;
    let (spans, numbers) = call.spans(|row, out| {
        let start: i64 = *starts.at(row);
        start.checked_add(values.length(row) as i64).map(|end| out.extend(start..end))
    });
    zip_sides(call, &[Sequence::new(Kind::Iterator, spans, numbers.into()), values])
}

pub(super) fn pairwise(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    let all = iterate(call, values)?;
    let rest = |span: &Span| Span { start: span.end.min(span.start + 1), ..*span };
    let rest = all.with_spans(all.spans.stored().iter().map(rest).collect());
    zip_sides(call, &[all, rest])
}

pub(super) fn reversed(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let many = match arguments {
        [texts @ Vector::Strs(_)] => iterate(call, texts)?,
        [values] => as_sequence(call, values)?,
        _ => return None,
    };
    let (spans, places) = call.spans(|row, out| {
        out.extend((many.span(row).start..many.span(row).end).rev());
        Some(())
    });
    Some(Vector::Sequence(Sequence::new(Kind::Iterator, spans, many.items.gather(&places))))
}

/// `itertools.combinations`, of two.
pub(super) fn combinations(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, Vector::Ints(size)] = arguments else { return None };
    let many = iterate(call, values).filter(|_| size.constant() == Some(&2))?;
    let (spans, pairs) = call.spans(|row, out| {
        let Span { start, end } = many.span(row);
        let pairs =
            (start..end).flat_map(|first| (first + 1..end).map(move |second| [first, second]));
        (many.length(row).pow(2) <= MAX_ITEMS).then(|| out.extend(pairs))
    });
    let side =
        |side: usize| many.items.gather(&Vec::from_iter(pairs.iter().map(|pair| pair[side])));
    Some(Vector::Sequence(Sequence::new(
        Kind::Iterator,
        spans,
        Vector::Record(Record::new([side(0), side(1)])),
    )))
}
