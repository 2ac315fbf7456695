//! Values as the keys of dicts and sets.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Kind, Sequence, Value, Vector, exact_float};

/// A container with no index is searched from its start, so CPython gets the longer ones.
const MAX_SEARCHED: usize = 256;

/// A value that can be hashed, and whose equality to any other such is known.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a>(Value<'a>);

impl<'a> Key<'a> {
    #[inline(always)]
    pub(crate) fn new(value: Value<'a>) -> Option<Self> {
        match value {
            Value::Float(_) | Value::Many(..) => Self::checked(value),
            _ => Some(Self(value)),
        }
    }

    fn checked(value: Value<'a>) -> Option<Self> {
        let is_key = match value {
            // Beyond this it might equal an int without our knowing.
            Value::Float(float) => float.abs() < exact_float(1 << f64::MANTISSA_DIGITS)?,
            Value::Many(kind, members) => {
                kind == Kind::Tuple && members.iter().all(|member| Self::new(member).is_some())
            }
            _ => true,
        };
        is_key.then_some(Self(value))
    }

    #[inline(always)]
    fn hash_code(self) -> u64 {
        match self.0 {
            Value::Int(int) => FixedState::default().hash_one(int),
            Value::Str(text) => FixedState::default().hash_one(text),
            _ => FixedState::default().hash_one(self),
        }
    }
}

impl PartialEq for Key<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // Only a huge int against a float has no answer, and no key is a huge float.
        self.0.equals(other.0) == Some(true)
    }
}

impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::None => state.write_u8(0),
            Value::Bool(flag) => state.write_i64(flag.into()),
            Value::Int(int) => state.write_i64(int),
            Value::Float(float) if float.fract() == 0.0 => state.write_i64(float as i64),
            Value::Float(float) => state.write_u64(float.to_bits()),
            Value::Str(text) | Value::Bytes(text) => text.hash(state),
            Value::Many(_, members) => members.iter().for_each(|member| Key(member).hash(state)),
        }
    }
}

/// The places of a container's keys.
#[derive(Debug)]
pub(crate) struct Index(HashTable<u32>);

impl Vector {
    /// Prepares a constant dict or set for look-ups. None if it has a key that only CPython can find.
    pub fn indexed(self) -> Option<Self> {
        let Self::Sequence(many @ Sequence { kind: Kind::Dict | Kind::Set, .. }) = self else {
            return Some(self);
        };
        let (keys, span) = (many.keys(), many.span(0));
        let mut table = HashTable::with_capacity(span.len());
        for place in span.start..span.end {
            let hash = Key::new(keys.at(place as usize))?.hash_code();
            table.insert_unique(hash, place, |&place| Key(keys.at(place as usize)).hash_code());
        }
        Some(Self::Sequence(Sequence { index: Some(Arc::new(Index(table))), ..many }))
    }
}

impl Sequence {
    /// What a dict or a set is searched by.
    pub(crate) fn keys(&self) -> Vector {
        if self.kind == Kind::Dict { self.side(0) } else { Vector::clone(&self.items) }
    }

    /// For each row of a dict or a set, where it has the sought key among its [`keys`](Self::keys),
    /// if it has. A row gives None if only CPython can tell.
    pub(crate) fn find(&self, sought: &Vector, rows: usize) -> Vec<Option<Option<u32>>> {
        let keys = self.keys();
        match (&keys, sought) {
            (Vector::Ints(keys), Vector::Ints(sought)) => self.find_with(
                rows,
                |row| Some(Key(Value::Int(*sought.at(row)))),
                |place, row| Some(keys.at(place) == sought.at(row)),
            ),
            (Vector::Strs(keys), Vector::Strs(sought)) => self.find_with(
                rows,
                |row| Some(Key(Value::Str(sought.at(row)))),
                |place, row| Some(keys.at(place) == sought.at(row)),
            ),
            _ => self.find_with(
                rows,
                |row| Key::new(sought.at(row)),
                |place, row| keys.at(place).equals(sought.at(row)),
            ),
        }
    }

    #[inline(always)]
    fn find_with<'a>(
        &self,
        rows: usize,
        key: impl Fn(usize) -> Option<Key<'a>>,
        is_at: impl Fn(usize, usize) -> Option<bool>,
    ) -> Vec<Option<Option<u32>>> {
        let Some(Index(table)) = self.index.as_deref() else {
            let search = |row| {
                let span =
                    key(row).map(|_| self.span(row)).filter(|span| span.len() <= MAX_SEARCHED)?;
                match span.places().find(|&place| is_at(place, row) != Some(false)) {
                    Some(place) => is_at(place, row).map(|_| Some(place as u32)),
                    None => Some(None),
                }
            };
            return (0..rows).map(search).collect();
        };
        // With the hashes at hand, the loop is short enough for its cache misses to overlap.
        let hashes = Vec::from_iter((0..rows).map(|row| key(row).map(Key::hash_code)));
        let look_up = |(row, hash): (usize, Option<u64>)| {
            Some(table.find(hash?, |&place| is_at(place as usize, row) == Some(true)).copied())
        };
        hashes.into_iter().enumerate().map(look_up).collect()
    }
}
