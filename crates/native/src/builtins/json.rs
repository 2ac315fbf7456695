//! `json.loads`.

use firesteel::Text;
use jiter::{Jiter, NumberAny, NumberInt, Peek};

use super::call::{Call, require};
use crate::{Builder, Kind, Vector};

const MAX_DEPTH: u32 = 32;
/// Each key is compared with those before it.
const MAX_KEYS: usize = 256;

pub(super) fn loads(call: &mut Call, arguments: &[Vector]) -> Option<Vector> {
    let [Vector::Strs(texts)] = arguments else { return None };
    let (mut values, mut keys) = (Builder::default(), Vec::new());
    call.values(|row| {
        keys.clear();
        let mut reader = Reader { json: Jiter::new(texts.at(row).as_bytes()), keys: &mut keys };
        values.row(|values| reader.next_value(values, 0))?;
        reader.json.finish().ok()
    });
    Some(values.finish())
}

struct Reader<'a> {
    json: Jiter<'a>,
    /// Those of the objects that are open.
    keys: &'a mut Vec<Text>,
}

impl Reader<'_> {
    #[inline]
    fn next_value(&mut self, out: &mut Builder, depth: u32) -> Option<()> {
        let first = self.json.peek().ok()?;
        self.value(first, out, depth)
    }

    fn value(&mut self, first: Peek, out: &mut Builder, depth: u32) -> Option<()> {
        match first {
            Peek::String => out.str(self.json.known_str().ok()?.into()),
            Peek::Null => self.json.known_null().ok().map(|()| out.none())?,
            Peek::True | Peek::False => out.bool(self.json.known_bool(first).ok()?),
            Peek::Array | Peek::Object if depth == MAX_DEPTH => return None,
            Peek::Array => out.many(Kind::List, |items| self.array(items, depth + 1))?,
            Peek::Object => out.many(Kind::Dict, |pairs| self.object(pairs, depth + 1))?,
            _ => match self.json.known_number(first).ok()? {
                NumberAny::Int(NumberInt::Int(int)) => out.int(int),
                NumberAny::Float(float) => out.float(float),
            },
        }
        Some(())
    }

    fn array(&mut self, items: &mut Builder, depth: u32) -> Option<()> {
        let mut next = self.json.known_array().ok()?;
        while let Some(first) = next {
            self.value(first, items, depth)?;
            next = self.json.array_step().ok()?;
        }
        Some(())
    }

    fn object(&mut self, pairs: &mut Builder, depth: u32) -> Option<()> {
        let (start, mut next) = (self.keys.len(), self.json.known_object().ok()?.map(Text::from));
        while let Some(key) = next {
            require(self.keys.len() - start < MAX_KEYS && !self.keys[start..].contains(&key))?;
            self.keys.push(key.share());
            let mut key = Some(key);
            pairs.tuple(2, |side| match key.take() {
                Some(key) => {
                    side.str(key);
                    Some(())
                }
                None => self.next_value(side, depth),
            })?;
            next = self.json.next_key().ok()?.map(Text::from);
        }
        self.keys.truncate(start);
        Some(())
    }
}
