//! Values as text.

use std::fmt::Write;

use super::arithmetic::finite;
use super::call::{Call, MAX_TEXT_BYTES, require};
use crate::{Kind, Value, Vector};

pub(super) fn str(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    match arguments {
        [texts @ Vector::Strs(_)] => Some(texts.clone()),
        _ => repr(call, arguments),
    }
}

pub(super) fn repr(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values] = arguments else { return None };
    require(!values.has_kind(&|kind| kind.is_none()))?;
    call.texts(|row, out| write_repr(values.at(row), out))
}

fn write_repr(value: Value<'_>, out: &mut String) -> Option<()> {
    match value {
        Value::None => out.push_str("None"),
        Value::Bool(flag) => out.push_str(if flag { "True" } else { "False" }),
        Value::Int(int) => out.push_str(itoa::Buffer::new().format(int)),
        Value::Float(float) => {
            // Elsewhere Python writes an exponent, in its own way.
            require(float == 0.0 || (1e-4..1e16).contains(&float.abs()))?;
            out.push_str(ryu::Buffer::new().format_finite(float));
        }
        Value::Str(text) => {
            require(
                text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"'\\".contains(&byte)),
            )?;
            out.extend(["'", text, "'"]);
        }
        Value::Bytes(_) => return None,
        Value::Many(kind, members) => {
            let (open, close) = match kind {
                Kind::List => ("[", "]"),
                Kind::Tuple if members.iter().len() == 1 => ("(", ",)"),
                Kind::Tuple => ("(", ")"),
                Kind::Dict => ("{", "}"),
                _ => return None,
            };
            out.push_str(open);
            for (index, member) in members.iter().enumerate() {
                require(out.len() <= MAX_TEXT_BYTES)?;
                out.push_str(if index > 0 { ", " } else { "" });
                match member {
                    Value::Many(_, pair) if kind == Kind::Dict => {
                        write_repr(pair.iter().next()?, out)?;
                        out.push_str(": ");
                        write_repr(pair.iter().nth(1)?, out)?;
                    }
                    _ => write_repr(member, out)?,
                }
            }
            out.push_str(close);
        }
    }
    Some(())
}

/// The common part of the format specification: `[<>][0][width][.precision][dfs]`.
struct Specification {
    is_left: Option<bool>,
    has_zeroes: bool,
    width: usize,
    precision: Option<usize>,
    letter: Option<char>,
}

impl Specification {
    fn parse(text: &str) -> Option<Self> {
        let number = |digits: &str| {
            require(digits.bytes().all(|byte| byte.is_ascii_digit()))?;
            digits.parse::<u8>().ok().map(usize::from)
        };
        let is_left = text.starts_with(['<', '>']).then(|| text.starts_with('<'));
        let letter = text.chars().last().filter(|last| "dfs".contains(*last));
        let text =
            &text[usize::from(is_left.is_some())..text.len() - usize::from(letter.is_some())];
        let (width, precision) = match text.split_once('.') {
            Some((width, precision)) => (width, Some(number(precision)?)),
            None => (text, None),
        };
        let has_zeroes = width.starts_with('0');
        require(!(has_zeroes && is_left.is_some()))?;
        let width = if width.is_empty() { 0 } else { number(width)? };
        Some(Self { is_left, has_zeroes, width, precision, letter })
    }

    fn write(&self, value: Value<'_>, out: &mut String) -> Option<()> {
        let precision = self.precision.unwrap_or(6);
        match (value, self.letter, self.precision) {
            (Value::Str(text), None | Some('s'), None) if !self.has_zeroes => out.push_str(text),
            (Value::Int(_), None | Some('d'), None) | (Value::Float(_), None, None) => {
                write_repr(value, out)?;
            }
            (Value::Int(int), Some('f'), _) => write!(out, "{:.precision$}", int as f64).ok()?,
            (Value::Float(float), Some('f'), _) => {
                write!(out, "{:.precision$}", finite(float)?).ok()?
            }
            _ => return None,
        }
        let place = match self.is_left.unwrap_or(matches!(value, Value::Str(_))) {
            true => out.len(),
            false => usize::from(self.has_zeroes && out.starts_with('-')),
        };
        for _ in out.chars().count()..self.width {
            out.insert(place, if self.has_zeroes { '0' } else { ' ' });
        }
        Some(())
    }
}

pub(super) fn format(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [values, Vector::Strs(specification)] = arguments else { return str(call, arguments) };
    if specification.constant()?.is_empty() {
        return str(call, &arguments[..1]);
    }
    let specification = Specification::parse(specification.constant()?)?;
    call.texts(|row, out| specification.write(values.at(row), out))
}
