//! Operators and functions on numbers.

use std::fmt::Write;

use super::call::{Call, require};
use super::{containers, strings};
use crate::vector::exact_float;
use crate::{Kind, Lane, Vector};

pub(super) fn ints(values: &Vector) -> Option<Lane<i64>> {
    match values {
        Vector::Ints(ints) => Some(ints.clone()),
        Vector::Bools(flags) => {
            Some(Vec::from_iter(flags.stored().iter().map(|&flag| i64::from(flag))).into())
        }
        _ => None,
    }
}

/// An int is rounded to the nearest float, as it is in Python's arithmetic.
pub(super) fn floats(values: &Vector) -> Option<Lane<f64>> {
    match values {
        Vector::Floats(floats) => Some(floats.clone()),
        other => Some(Vec::from_iter(ints(other)?.stored().iter().map(|&int| int as f64)).into()),
    }
}

/// An operator that keeps two ints an int.
#[inline(always)]
pub(super) fn binary(
    call: &mut Call,
    arguments: &[Vector],
    on_ints: impl Fn(i64, i64) -> Option<i64>,
    on_floats: impl Fn(f64, f64) -> Option<f64>,
) -> Option<Vector> {
    let [a, b] = arguments else { return None };
    if let (Some(a), Some(b)) = (ints(a), ints(b)) {
        return call.each(|row| on_ints(*a.at(row), *b.at(row)));
    }
    let (a, b) = (floats(a)?, floats(b)?);
    call.each(|row| on_floats(*a.at(row), *b.at(row)))
}

#[inline(always)]
pub(super) fn unary(
    call: &mut Call,
    arguments: &[Vector],
    on_int: impl Fn(i64) -> Option<i64>,
    on_float: impl Fn(f64) -> Option<f64>,
) -> Option<Vector> {
    match arguments {
        [Vector::Floats(floats)] => call.each(|row| on_float(*floats.at(row))),
        [other] => ints(other).and_then(|ints| call.each(|row| on_int(*ints.at(row)))),
        _ => None,
    }
}

pub(super) fn add(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(_) | Vector::Bytes(_), _] => {
            strings::or_bytes(call, arguments, strings::concat)
        }
        [a @ (Vector::Record(_) | Vector::Sequence(_)), b] => containers::concat(call, a, b),
        _ => binary(call, arguments, i64::checked_add, |a, b| Some(a + b)),
    }
}

/// `+=`, which would change a list for all that refer to it.
pub(super) fn add_in_place(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    require(!matches!(arguments, [Vector::Sequence(many), _] if many.kind != Kind::Tuple))?;
    add(call, arguments)
}

pub(super) fn multiply(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [Vector::Strs(texts), times] | [times, Vector::Strs(texts)] => {
            strings::repeat(call, texts, &ints(times)?)
        }
        _ => binary(call, arguments, i64::checked_mul, |a, b| Some(a * b)),
    }
}

pub(super) fn divide(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [a, b] = arguments else { return None };
    let quotient = |a: f64, b: f64| (b != 0.0).then(|| a / b);
    // CPython rounds the quotient of two ints, and not the ints.
    if let (Some(a), Some(b)) = (ints(a), ints(b)) {
        return call.each(|row| quotient(exact_float(*a.at(row))?, exact_float(*b.at(row))?));
    }
    let (a, b) = (floats(a)?, floats(b)?);
    call.each(|row| quotient(*a.at(row), *b.at(row)))
}

/// The quotient is rounded down, so the remainder has the sign of the divisor.
#[inline]
pub(super) fn int_divmod(a: i64, b: i64) -> Option<(i64, i64)> {
    let (quotient, rest) = (a.checked_div(b)?, a.checked_rem(b)?);
    Some(if rest != 0 && (rest < 0) != (b < 0) {
        (quotient - 1, rest + b)
    } else {
        (quotient, rest)
    })
}

pub(super) fn float_divmod(a: f64, b: f64) -> Option<(f64, f64)> {
    let rest = a % b;
    let quotient = (a - rest) / b;
    // While the quotient is small, it is too close to a whole number for the rounding to be in doubt.
    require(b.is_finite() && quotient.abs() < 1e15)?;
    let crosses = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    let (quotient, rest) = if crosses { (quotient - 1.0, rest + b) } else { (quotient, rest) };
    Some((quotient.round().copysign(a / b), rest.copysign(b)))
}

pub(super) fn int_power(base: i64, exponent: i64) -> Option<i64> {
    base.checked_pow(exponent.try_into().ok()?)
}

/// `&`, `|` and `^`, which keep two bools a bool.
#[inline(always)]
pub(super) fn bitwise(
    call: &mut Call,
    arguments: &[Vector],
    on: fn(i64, i64) -> i64,
) -> Option<Vector> {
    if let [Vector::Bools(a), Vector::Bools(b)] = arguments {
        return call.each(|row| Some(on((*a.at(row)).into(), (*b.at(row)).into()) != 0));
    }
    binary(call, arguments, |a, b| Some(on(a, b)), |_, _| None)
}

pub(super) fn shift_left(int: i64, bits: i64) -> Option<i64> {
    let bits = u32::try_from(bits).ok()?;
    int.checked_shl(bits).filter(|shifted| shifted >> bits == int)
}

pub(super) fn shift_right(int: i64, bits: i64) -> Option<i64> {
    (bits >= 0).then(|| int >> bits.min(63))
}

/// CPython raises for most results that are not finite, and has its own rules for such arguments.
#[inline]
pub(super) fn finite(float: f64) -> Option<f64> {
    float.is_finite().then_some(float)
}

#[inline]
pub(super) fn finite_binary(a: f64, b: f64, function: fn(f64, f64) -> f64) -> Option<f64> {
    finite(function(finite(a)?, finite(b)?))
}

/// A function of `math` that CPython too takes from the C library.
#[inline(always)]
pub(super) fn math(
    call: &mut Call,
    arguments: &[Vector],
    function: impl Fn(f64) -> f64,
) -> Option<Vector> {
    with_float(call, arguments, |float| finite(function(finite(float)?)))
}

pub(super) fn math_binary(
    call: &mut Call,
    arguments: &[Vector],
    function: fn(f64, f64) -> f64,
) -> Option<Vector> {
    let [a, b] = arguments else { return None };
    let (a, b) = (floats(a)?, floats(b)?);
    call.each(|row| finite_binary(*a.at(row), *b.at(row), function))
}

pub(super) fn log(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [_] => math(call, arguments, f64::ln),
        _ => math_binary(
            call,
            arguments,
            |x, base| if base > 0.0 { x.ln() / base.ln() } else { f64::NAN },
        ),
    }
}

#[inline(always)]
pub(super) fn with_float<T: Default>(
    call: &mut Call,
    arguments: &[Vector],
    function: impl Fn(f64) -> Option<T>,
) -> Option<Vector>
where
    Vector: From<Vec<T>>,
{
    let [floats] = arguments else { return None };
    self::floats(floats).and_then(|floats| call.each(|row| function(*floats.at(row))))
}

/// Rounds a float to an int in some way, and leaves an int as it is.
#[inline(always)]
pub(super) fn to_int(
    call: &mut Call,
    arguments: &[Vector],
    round: impl Fn(f64) -> f64,
) -> Option<Vector> {
    match arguments {
        [Vector::Floats(_)] => {
            with_float(call, arguments, |float| (float.abs() < 9e18).then(|| round(float) as i64))
        }
        [other] => ints(other).map(Vector::Ints),
        _ => None,
    }
}

pub(super) fn round(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [_] | [_, Vector::Nones] => to_int(call, &arguments[..1], f64::round_ties_even),
        [Vector::Ints(ints), Vector::Ints(digits)] => {
            call.each(|row| (*digits.at(row) >= 0).then(|| *ints.at(row)))
        }
        [Vector::Floats(floats), Vector::Ints(digits)] => {
            let mut decimal = String::new();
            call.each(|row| {
                let digits =
                    usize::try_from(*digits.at(row)).ok().filter(|&digits| digits <= 30)?;
                decimal.clear();
                write!(decimal, "{:.digits$}", finite(*floats.at(row))?).ok()?;
                decimal.parse::<f64>().ok()
            })
        }
        _ => None,
    }
}
