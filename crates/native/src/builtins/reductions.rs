//! Functions that read all items of a container.

use std::cmp::Ordering;

use super::arithmetic::{floats, ints};
use super::call::{Call, require};
use super::containers::build_list;
use super::iteration::{iterate, iterate_in_any_order};
use crate::vector::merge;
use crate::{Kind, Sequence, Value, Vector};

pub(super) fn sum(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let compensates = call.minor_version >= 12;
    match arguments {
        [values] => add_all(call, values, &vec![0].into(), compensates),
        [values, start] => add_all(call, values, start, compensates),
        _ => None,
    }
}

/// What `total += item` in a loop comes to.
pub(super) fn accumulate(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, start] = arguments else { return None };
    add_all(call, values, start, false)
}

fn add_all(call: &mut Call, values: &Vector, start: &Vector, compensates: bool) -> Option<Vector> {
    require(matches!(start, Vector::Ints(_) | Vector::Floats(_)))?;
    let many = iterate(call, values)?.compact(call.rows)?;
    let (empty, filled): (Vec<u32>, Vec<u32>) =
        (0..call.rows as u32).partition(|&row| many.length(row as usize) == 0);
    if filled.is_empty() {
        return Some(start.clone());
    }
    if let (Vector::Ints(start), Some(items)) = (start, ints(&many.items)) {
        return call.each(|row| {
            many.span(row)
                .places()
                .try_fold(*start.at(row), |sum, place| sum.checked_add(*items.at(place)))
        });
    }
    // The versions that compensate differ over ints among floats.
    require(!compensates || matches!(*many.items, Vector::Floats(_)))?;
    let (starts, items) = (floats(start)?, floats(&many.items)?);
    let is_start_int = matches!(start, Vector::Ints(_));
    let sums = call.each(|row| {
        let (start, items) =
            (*starts.at(row), many.span(row).places().map(|place| *items.at(place)));
        require(!(compensates && is_start_int && start != 0.0))?;
        if compensates {
            compensated_sum(start, items)
        } else {
            Some(items.fold(start, |sum, item| sum + item))
        }
    })?;
    // A sum of nothing is its start, which may be an int.
    let (sums, starts) = (sums.gather(&filled), start.gather(&empty));
    merge(call.rows, vec![(filled, sums), (empty, starts)])
}

/// Neumaier's method, which `sum` has used since CPython 3.12.
fn compensated_sum(start: f64, items: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, lost) = items.fold((start, 0.0), |(sum, lost), item| {
        let (large, small) = if sum.abs() >= item.abs() { (sum, item) } else { (item, sum) };
        (sum + item, lost + ((large - (sum + item)) + small))
    });
    lost.is_finite().then_some(if lost == 0.0 { sum } else { sum + lost })
}

/// `any`, which looks for a true item, and `all`, which looks for a false one.
pub(super) fn look_for(call: &mut Call, arguments: &[Vector], truth: bool) -> Option<Vector> {
    let [values] = arguments else { return None };
    let many = iterate_in_any_order(call, values)?;
    call.each(|row| {
        Some(many.span(row).places().any(|place| many.items.at(place).is_true() == truth) == truth)
    })
}

/// `min` or `max`, of one iterable or of several arguments.
pub(super) fn extreme(call: &mut Call, arguments: &[Vector], better: Ordering) -> Option<Vector> {
    let values = match arguments {
        [values] => values.clone(),
        several => build_list(call, several)?,
    };
    extreme_by(call, &[values.clone(), values], better)
}

/// The first item whose key, in a list as long, none betters.
pub(super) fn extreme_by(
    call: &mut Call,
    arguments: &[Vector],
    better: Ordering,
) -> Option<Vector> {
    let [values, keys] = arguments else { return None };
    let (values, keys) = (iterate(call, values)?, iterate(call, keys)?);
    call.items(&values.items, |row| {
        let mut places = keys.span(row).places();
        let first = places.next()?;
        let best = places.try_fold(first, |best, place| {
            let order = keys.items.at(place).order(keys.items.at(best))?;
            Some(if order == better { place } else { best })
        })?;
        (values.length(row) == keys.length(row))
            .then(|| values.span(row).start as usize + best - first)
    })
}

/// Whether all values that have this type, and hold no NaN, are in one order.
fn is_ordered(keys: &Vector) -> bool {
    match keys {
        Vector::Nones | Vector::Mixed(_) => false,
        Vector::Record(record) => record.fields().iter().all(is_ordered),
        Vector::Sequence(many) => {
            matches!(many.kind, Kind::List | Kind::Tuple) && is_ordered(&many.items)
        }
        _ => true,
    }
}

pub(super) fn sorted(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    // Items of a set differ, so their first order does not matter.
    let values = iterate_in_any_order(call, values)?.compact(call.rows)?;
    let sorted = values.items.gather(&sort_places(call, &values, false));
    Some(Vector::Sequence(Sequence::new(Kind::List, values.spans.stored().to_vec(), sorted)))
}

/// Takes a list, a list of its keys, and whether to reverse the order.
pub(super) fn sorted_by(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, keys, Vector::Bools(reverse)] = arguments else { return None };
    let (values, keys) = (iterate(call, values)?, iterate(call, keys)?.compact(call.rows)?);
    // Rows that have failed may have too few keys.
    let spans =
        call.values(|row| Some(values.span(row)).filter(|span| span.len() == keys.length(row)));
    let sorted = sort_places(call, &keys, *reverse.constant()?);
    let (spans, places) = call.spans(|row, out| {
        let (own, theirs) = (spans[row], keys.span(row));
        out.extend(
            sorted[theirs.places()]
                .iter()
                .take(own.len())
                .map(|place| place - theirs.start + own.start),
        );
        Some(())
    });
    Some(Vector::Sequence(Sequence::new(Kind::List, spans, values.items.gather(&places))))
}

/// The places of a compact sequence's items, with those of each row in order.
fn sort_places(call: &mut Call, many: &Sequence, reverse: bool) -> Vec<u32> {
    let keys = &*many.items;
    let mut places = Vec::from_iter(0..many.span(call.rows - 1).end);
    let (is_ordered, mut ranked) = (is_ordered(keys), Vec::new());
    call.values(|row| {
        let places = &mut places[many.span(row).places()];
        let key = |place: u32| keys.at(place as usize);
        if let Vector::Ints(keys) = keys {
            let rank = |place: u32| *keys.at(place as usize) ^ -i64::from(reverse);
            ranked.clear();
            ranked.extend(
                places.iter().map(|&place| i128::from(rank(place)) << 32 | i128::from(place)),
            );
            ranked.sort_unstable();
            places.iter_mut().zip(&ranked).for_each(|(place, ranked)| *place = *ranked as u32);
        } else if places.len() > 1 {
            let has_no_nan = |value: Value<'_>| value.equals(value).is_some();
            require(is_ordered && places.iter().all(|&place| has_no_nan(key(place))))?;
            places.sort_by(|&a, &b| {
                let (first, second) = if reverse { (b, a) } else { (a, b) };
                key(first).order(key(second)).unwrap_or(Ordering::Equal)
            });
        }
        Some(())
    });
    places
}
