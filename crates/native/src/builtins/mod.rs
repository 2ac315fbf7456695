//! The operators, functions and methods that can be evaluated.

mod arithmetic;
mod call;
mod comparisons;
mod containers;
mod conversions;
mod formatting;
mod iteration;
mod json;
mod reductions;
mod strings;
mod subscripts;
mod table;

use self::call::Call;
use crate::Vector;
use crate::vector::merge;

/// Gives None if no row has an answer. Its arguments are not mixed.
type Kernel = fn(&mut Call, &[Vector]) -> Option<Vector>;

/// What the translator must know about a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gives {
    /// Nothing.
    Value,
    /// It is a list that nothing else refers to, so it may be changed.
    NewList,
    /// It can be read only once.
    Iterator,
}

/// An entry of the table.
#[derive(Debug)]
pub struct Builtin {
    /// As in Python, with a leading dot for a method. A name in angle brackets is for syntax.
    pub name: &'static str,
    /// Whether it may be given an iterator, which it uses up.
    pub iterates: bool,
    /// What it returns.
    pub gives: Gives,
    kernel: Kernel,
}

impl Builtin {
    /// The whole table.
    pub fn all() -> &'static [Self] {
        table::BUILTINS
    }

    /// One entry.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|builtin| builtin.name == name)
    }

    /// Calls it for so many rows, and adds those that have no answer to `failed`.
    pub(crate) fn apply(
        &self,
        arguments: &[Vector],
        rows: usize,
        minor_version: u8,
        failed: &mut Vec<u32>,
    ) -> Option<Vector> {
        let mixed = arguments.iter().find_map(|argument| match argument {
            // These only put their arguments side by side.
            Vector::Mixed(mixed) if !matches!(self.name, "<tuple>" | "<list>") => Some(mixed),
            _ => None,
        });
        let Some(mixed) = mixed else {
            let mut call = Call::new(rows, minor_version);
            let values = (self.kernel)(&mut call, arguments);
            match values {
                Some(_) => failed.extend(call.failed),
                None => failed.extend(0..rows as u32),
            }
            return values;
        };
        let mut by_type = vec![Vec::new(); mixed.parts.len()];
        (0..rows).for_each(|row| by_type[mixed.picks.at(row).part as usize].push(row as u32));
        let parts = by_type.into_iter().filter(|rows| !rows.is_empty()).filter_map(|rows| {
            let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.gather(&rows)));
            let before = failed.len();
            let values = self.apply(&arguments, rows.len(), minor_version, failed);
            failed[before..].iter_mut().for_each(|place| *place = rows[*place as usize]);
            Some((rows, values?))
        });
        merge(rows, parts.collect())
    }
}
