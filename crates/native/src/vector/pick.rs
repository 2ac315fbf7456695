//! Makes one vector from the rows of several.

use std::sync::Arc;

use super::{Cell, Lane, Mixed, Record, Sequence, Span, Vector};

/// A row of one of several vectors.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pick {
    pub(crate) part: u32,
    pub(crate) row: u32,
}

impl Pick {
    #[inline]
    pub(crate) fn new(part: usize, row: usize) -> Self {
        Self { part: part as u32, row: row as u32 }
    }
}

/// Puts each part's values at its places. A place that no part has gets any of the values.
pub(crate) fn merge(rows: usize, parts: Vec<(Vec<u32>, Vector)>) -> Option<Vector> {
    let (places, mut parts): (Vec<_>, Vec<_>) =
        parts.into_iter().filter(|(places, _)| !places.is_empty()).unzip();
    if places.first()?.len() == rows {
        return Some(parts.swap_remove(0));
    }
    let mut picks = vec![Pick::default(); rows];
    for (part, places) in places.iter().enumerate() {
        for (row, &place) in places.iter().enumerate() {
            picks[place as usize] = Pick::new(part, row);
        }
    }
    Some(pick(&parts, &picks))
}

/// The picked rows. The result is mixed only if these differ in type.
pub(crate) fn pick(parts: &[Vector], picks: &[Pick]) -> Vector {
    if parts.iter().any(|part| matches!(part, Vector::Mixed(_))) {
        return pick_from_mixed(parts, picks);
    }
    let mut is_used = vec![false; parts.len()];
    picks.iter().for_each(|pick| is_used[pick.part as usize] = true);
    let mut types: Vec<&Vector> = Vec::new();
    for (part, _) in parts.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
        if !types.iter().any(|known| known.has_type_of(part)) {
            types.push(part);
        }
    }
    match types[..] {
        [] => Vector::Nones,
        [only] => pick_alike(only, parts, picks),
        _ => {
            let type_of = |part| types.iter().position(|known| known.has_type_of(part));
            let type_of = Vec::from_iter(parts.iter().map(|part| type_of(part).unwrap_or(0)));
            let mut by_type = vec![Vec::new(); types.len()];
            let picks = Vec::from_iter(picks.iter().map(|&pick| {
                let index = type_of[pick.part as usize];
                by_type[index].push(pick);
                Pick::new(index, by_type[index].len() - 1)
            }));
            let alike = types.iter().zip(by_type).map(|(like, own)| pick_alike(like, parts, &own));
            Vector::Mixed(Mixed { parts: alike.collect(), picks: picks.into() })
        }
    }
}

fn pick_from_mixed(parts: &[Vector], picks: &[Pick]) -> Vector {
    let (mut plain, mut starts) = (Vec::new(), Vec::new());
    for part in parts {
        starts.push(plain.len() as u32);
        match part {
            Vector::Mixed(mixed) => plain.extend(mixed.parts.iter().cloned()),
            other => plain.push(other.clone()),
        }
    }
    let picks = picks.iter().map(|&Pick { part, row }| {
        let inner = match &parts[part as usize] {
            Vector::Mixed(mixed) => *mixed.picks.at(row as usize),
            _ => Pick { part: 0, row },
        };
        Pick { part: starts[part as usize] + inner.part, row: inner.row }
    });
    pick(&plain, &Vec::from_iter(picks))
}

/// All picked rows have the type of `like`.
fn pick_alike(like: &Vector, parts: &[Vector], picks: &[Pick]) -> Vector {
    macro_rules! rows_of {
        ($variant:ident) => {{
            let typed = Vec::from_iter(parts.iter().map(|part| match part {
                Vector::$variant(typed) if part.has_type_of(like) => Some(typed),
                _ => None,
            }));
            move |pick: &Pick| typed[pick.part as usize].expect("a picked part is alike")
        }};
    }
    fn cells<'a, T: Cell + 'a>(picks: &[Pick], lane: impl Fn(&Pick) -> &'a Lane<T>) -> Lane<T> {
        Vec::from_iter(picks.iter().map(|pick| lane(pick).at(pick.row as usize).share())).into()
    }
    match like {
        Vector::Nones => Vector::Nones,
        Vector::Bools(_) => Vector::Bools(cells(picks, rows_of!(Bools))),
        Vector::Ints(_) => Vector::Ints(cells(picks, rows_of!(Ints))),
        Vector::Floats(_) => Vector::Floats(cells(picks, rows_of!(Floats))),
        Vector::Strs(_) => Vector::Strs(cells(picks, rows_of!(Strs))),
        Vector::Bytes(_) => Vector::Bytes(cells(picks, rows_of!(Bytes))),
        _ if picks.iter().all(|pick| pick.part == picks[0].part) => {
            let rows = Vec::from_iter(picks.iter().map(|pick| pick.row));
            parts[picks[0].part as usize].gather(&rows)
        }
        Vector::Record(first) => {
            let record = rows_of!(Record);
            let stored = |pick: &Pick| record(pick).stored_row(pick.row as usize) as u32;
            let picks =
                Vec::from_iter(picks.iter().map(|pick| Pick { row: stored(pick), ..*pick }));
            let field = |index: usize| {
                let of = |part: &Vector| match part {
                    Vector::Record(record) => record.stored_fields().get(index).cloned(),
                    _ => None,
                };
                pick(&Vec::from_iter(parts.iter().map(|part| of(part).unwrap_or_default())), &picks)
            };
            Vector::Record(Record::new((0..first.width()).map(field)).of_class(first.class()))
        }
        Vector::Sequence(_) => Vector::Sequence(pick_sequences(parts, picks, rows_of!(Sequence))),
        Vector::Mixed(_) => unreachable!("mixed parts have been taken apart"),
    }
}

fn pick_sequences<'a>(
    parts: &[Vector],
    picks: &[Pick],
    sequence: impl Fn(&Pick) -> &'a Sequence,
) -> Sequence {
    let span = |pick: &Pick| sequence(pick).span(pick.row as usize);
    let mut filled = picks.iter().filter(|pick| span(pick).len() > 0).map(&sequence);
    let first = filled.next().unwrap_or(sequence(&picks[0]));
    if filled.all(|other| Arc::ptr_eq(&first.items, &other.items)) {
        let own = |span: Span| if span.len() > 0 { span } else { Span::default() };
        return first.with_spans(picks.iter().map(span).map(own).collect());
    }
    // A constant is copied once, and not for each row.
    let (mut items, mut last) = (Vec::new(), vec![(Span::default(), Span::default()); parts.len()]);
    let spans = Vec::from_iter(picks.iter().map(|pick| {
        let (source, copy) = &mut last[pick.part as usize];
        if *source != span(pick) {
            *source = span(pick);
            items.extend((source.start..source.end).map(|row| Pick { row, ..*pick }));
            *copy = Span::new(items.len() - source.len(), items.len());
        }
        *copy
    }));
    let items_of = |part: &Vector| match part {
        Vector::Sequence(sequence) => Vector::clone(&sequence.items),
        _ => Vector::Nones,
    };
    Sequence::new(first.kind, spans, pick(&Vec::from_iter(parts.iter().map(items_of)), &items))
}
