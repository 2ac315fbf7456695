//! `int`, `float`, `ord` and `chr`.

use firesteel::Text;

use super::arithmetic::{floats, to_int};
use super::call::{Call, require};
use crate::Vector;

/// Rust's parsers take a part of what Python's do, and agree on it. The rest has underscores, or
/// digits and spaces beyond ASCII.
#[inline(always)]
fn parse<T: std::str::FromStr + 'static>(text: &Text) -> Option<T> {
    // CPython may refuse an int of many digits, even if they are leading zeroes.
    require(text.len() <= 640)?;
    text.parse().or_else(|_| text.trim_ascii().parse()).ok()
}

pub(super) fn int(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts) | Vector::Bytes(texts)] => {
            call.each(|row| parse::<i64>(texts.at(row)))
        }
        _ => to_int(call, arguments, f64::trunc),
    }
}

pub(super) fn float(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts) | Vector::Bytes(texts)] => {
            call.each(|row| parse::<f64>(texts.at(row)))
        }
        [numbers] => floats(numbers).map(Vector::Floats),
        _ => None,
    }
}

pub(super) fn ord(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(texts)] = arguments else { return None };
    call.each(|row| texts.at(row).parse::<char>().ok().map(|only| only as i64))
}

pub(super) fn chr(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Ints(codes)] = arguments else { return None };
    call.texts(|row, out| {
        char::from_u32((*codes.at(row)).try_into().ok()?).map(|one| out.push(one))
    })
}
