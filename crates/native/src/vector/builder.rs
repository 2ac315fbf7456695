//! Makes a vector from one value after another.

use std::sync::Arc;

use firesteel::Text;

use super::{Kind, Mixed, Pick, Record, Sequence, Span, TupleClass, Vector};

/// Wider tuples are kept as containers of any length.
const MAX_FIELDS: usize = 32;

/// Takes values of any types.
///
/// A closure that fills a container may give up by returning None. A row is added all the same,
/// with a value that means nothing.
///
/// ```
/// use firesteel_native::{Builder, Value};
///
/// let mut builder = Builder::default();
/// builder.int(7);
/// builder.none();
/// assert!(matches!(builder.finish().at(0), Value::Int(7)));
/// ```
#[derive(Default)]
pub struct Builder {
    /// In the order in which their types were first seen.
    parts: Vec<Part>,
    picks: Vec<Pick>,
}

enum Part {
    Nones,
    Bools(Vec<bool>),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Strs(Vec<Text>),
    Bytes(Vec<Text>),
    Tuples(usize, Vec<Builder>, Option<Arc<dyn TupleClass>>),
    Many(Kind, Vec<Span>, Box<Builder>),
}

/// Finds the part that matches a pattern, or adds `$new`. `$push` adds a row, and is its number.
macro_rules! add {
    ($self:ident, $pattern:pat $(if $guard:expr)?, $new:expr, $push:expr) => {{
        #[allow(unused_variables)]
        let found = $self.parts.iter().position(|part| matches!(part, $pattern $(if $guard)?));
        let index = found.unwrap_or_else(|| {
            $self.parts.push($new);
            $self.parts.len() - 1
        });
        #[allow(unused_variables)]
        let $pattern = &mut $self.parts[index] else { unreachable!("it has just matched") };
        let row = $push;
        $self.picks.push(Pick::new(index, row));
    }};
}

macro_rules! scalars {
    ($($(#[$doc:meta])* $name:ident($value:ty) in $part:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&mut self, value: $value) {
            add!(self, Part::$part(values), Part::$part(Vec::new()), pushed(values, value))
        }
    )*};
}

#[inline]
fn pushed<T>(values: &mut Vec<T>, value: T) -> usize {
    values.push(value);
    values.len() - 1
}

impl Builder {
    scalars! {
        /// Adds a `bool`.
        bool(bool) in Bools;
        /// Adds an `int`.
        int(i64) in Ints;
        /// Adds a `float`.
        float(f64) in Floats;
        /// Adds a `str`.
        str(Text) in Strs;
        /// Adds a `bytes`.
        bytes(Text) in Bytes;
    }

    /// Adds `None`.
    pub fn none(&mut self) {
        add!(self, Part::Nones, Part::Nones, 0)
    }

    /// Adds a row with `add`, or one that means nothing if that gives up without adding any.
    #[inline]
    pub fn row(&mut self, add: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let rows = self.picks.len();
        let outcome = add(self);
        if self.picks.len() == rows {
            match self.picks.last() {
                Some(&last) => self.picks.push(last),
                None => self.none(),
            }
        }
        outcome
    }

    /// Adds a tuple. `field` is called to add each of its values.
    pub fn tuple(
        &mut self,
        width: usize,
        mut field: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if width > MAX_FIELDS {
            return self.many(Kind::Tuple, |items| (0..width).try_for_each(|_| field(items)));
        }
        self.record(None, width, field)
    }

    /// Adds a named tuple of a class, or with None a plain one.
    pub fn record(
        &mut self,
        class: Option<Arc<dyn TupleClass>>,
        width: usize,
        mut field: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let mut outcome = Some(());
        let new = || Part::Tuples(0, (0..width).map(|_| Self::default()).collect(), class.clone());
        add!(self, Part::Tuples(rows, fields, own) if fields.len() == width && *own == class, new(), {
            for values in fields {
                outcome = values.row(|values| outcome.and_then(|()| field(values)));
            }
            std::mem::replace(rows, *rows + 1)
        });
        outcome
    }

    /// Adds a container, whose items `fill` adds. Those of a dict are pairs, with distinct keys.
    pub fn many(&mut self, kind: Kind, fill: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let outcome;
        let new = || Part::Many(kind, Vec::new(), Box::default());
        add!(self, Part::Many(own, spans, items) if *own == kind, new(), {
            let start = items.picks.len();
            outcome = fill(items).filter(|()| items.picks.len() <= u32::MAX as usize);
            pushed(spans, outcome.map_or(Span::default(), |()| Span::new(start, items.picks.len())))
        });
        outcome
    }

    /// The rows that have been added.
    pub fn finish(self) -> Vector {
        let mut parts = Vec::from_iter(self.parts.into_iter().map(Part::finish));
        let is_in_place = |(row, pick): (usize, &Pick)| pick.row as usize == row;
        match parts.len() {
            0 => Vector::Nones,
            1 if self.picks.iter().enumerate().all(is_in_place) => parts.swap_remove(0),
            1 => parts[0].gather(&Vec::from_iter(self.picks.iter().map(|pick| pick.row))),
            _ => Vector::Mixed(Mixed { parts: parts.into(), picks: self.picks.into() }),
        }
    }
}

impl Part {
    fn finish(self) -> Vector {
        match self {
            Self::Nones => Vector::Nones,
            Self::Bools(values) => values.into(),
            Self::Ints(values) => values.into(),
            Self::Floats(values) => values.into(),
            Self::Strs(values) => values.into(),
            Self::Bytes(values) => Vector::Bytes(values.into()),
            Self::Tuples(_, fields, class) => {
                Vector::Record(Record::new(fields.into_iter().map(Builder::finish)).of_class(class))
            }
            Self::Many(kind, spans, items) => {
                Vector::Sequence(Sequence::new(kind, spans, items.finish()))
            }
        }
    }
}
