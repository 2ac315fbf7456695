//! Truth, identity, equality, order and membership.

use std::cmp::Ordering;

use memchr::memmem::Finder;

use super::call::{Call, require};
use crate::vector::Key;
use crate::{Kind, Value, Vector};

/// `bool(x) == wanted`.
pub(super) fn truth(call: &mut Call, arguments: &[Vector], wanted: bool) -> Option<Vector> {
    match arguments {
        [flags @ Vector::Bools(_)] if wanted => Some(flags.clone()),
        [values] => call.each(|row| Some(values.at(row).is_true() == wanted)),
        _ => None,
    }
}

/// `(a is b) == wanted`, where one is None, True or False.
pub(super) fn identity(call: &mut Call, arguments: &[Vector], wanted: bool) -> Option<Vector> {
    let is_same = match arguments {
        [Vector::Bools(a), Vector::Bools(b)] => {
            return call.each(|row| Some((a.at(row) == b.at(row)) == wanted));
        }
        [Vector::Nones, Vector::Nones] => true,
        [Vector::Nones | Vector::Bools(_), _] | [_, Vector::Nones | Vector::Bools(_)] => false,
        _ => return None,
    };
    Some(vec![is_same == wanted].into())
}

/// `(a == b) == wanted`.
pub(super) fn equality(call: &mut Call, arguments: &[Vector], wanted: bool) -> Option<Vector> {
    match arguments {
        [Vector::Floats(a), Vector::Floats(b)] => {
            call.each(|row| Some((a.at(row) == b.at(row)) == wanted))
        }
        [a, b] => call.each(|row| Some(a.at(row).equals(b.at(row))? == wanted)),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn order(
    call: &mut Call,
    arguments: &[Vector],
    test: impl Fn(Ordering) -> bool,
) -> Option<Vector> {
    match arguments {
        [Vector::Ints(a), Vector::Ints(b)] => call.each(|row| Some(test(a.at(row).cmp(b.at(row))))),
        [Vector::Floats(a), Vector::Floats(b)] => {
            call.each(|row| Some(a.at(row).partial_cmp(b.at(row)).is_some_and(&test)))
        }
        [a, b] => call.each(|row| a.at(row).order(b.at(row)).map(&test)),
        _ => None,
    }
}

pub(super) fn contains(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts), Vector::Strs(parts)]
        | [Vector::Bytes(texts), Vector::Bytes(parts)] => {
            match parts.constant().map(|part| Finder::new(part.as_bytes())) {
                Some(part) => call.each(|row| Some(part.find(texts.at(row).as_bytes()).is_some())),
                None => call.each(|row| Some(texts.at(row).contains(parts.at(row).as_str()))),
            }
        }
        [Vector::Sequence(many), sought] if matches!(many.kind, Kind::Dict | Kind::Set) => {
            let places = many.find(sought, call.rows);
            call.each(|row| Some(places[row]?.is_some()))
        }
        [containers, sought] => call.each(|row| {
            let (Value::Many(kind, members), sought) = (containers.at(row), sought.at(row)) else {
                return None;
            };
            // A view of a dict hashes what it looks for.
            require(kind != Kind::View || Key::new(sought).is_some())?;
            members
                .iter()
                .map(|member| member.equals(sought))
                .find(|&is| is != Some(false))
                .unwrap_or(Some(false))
        }),
        _ => None,
    }
}

/// `isinstance`, with the names of the types in one string.
pub(super) fn is_instance(_: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, Vector::Strs(names)] = arguments else { return None };
    let own: &[&str] = match values.at(0) {
        Value::None => &["NoneType"],
        Value::Bool(_) => &["bool", "int"],
        Value::Int(_) => &["int"],
        Value::Float(_) => &["float"],
        Value::Str(_) => &["str"],
        Value::Bytes(_) => &["bytes"],
        Value::Many(Kind::List, _) => &["list"],
        Value::Many(Kind::Tuple, _) => &["tuple"],
        Value::Many(Kind::Dict, _) => &["dict"],
        Value::Many(..) => &[],
    };
    Some(vec![names.constant()?.split(' ').any(|name| own.contains(&name.as_str()))].into())
}
