//! Packed rows of built-in types, written and read without the interpreter.

use firesteel_native::{Builder, Kind, Value};

use super::packed::{BYTES, DICT, FALSE, FLOAT, INT, LIST, NONE, STR, TRUE, TUPLE};
use super::reader::Reader;
use super::{MAX_DEPTH, Packed};

/// Rows that share one large value would each get a copy of it.
const MAX_BYTES: usize = 256 << 20;

impl Packed {
    /// None if they are too large, or hold other containers than tuples, lists and dicts.
    pub(crate) fn of_values<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let mut packed = Self::default();
        for value in values {
            packed.write_plain(value)?;
            packed.end_row();
        }
        Some(packed)
    }

    fn write_plain(&mut self, value: Value<'_>) -> Option<()> {
        match value {
            Value::None => self.bytes.push(NONE),
            Value::Bool(flag) => self.bytes.push(if flag { TRUE } else { FALSE }),
            Value::Int(int) => self.write_number(INT, int.to_le_bytes()),
            Value::Float(float) => self.write_number(FLOAT, float.to_le_bytes()),
            Value::Str(text) => self.write_blob(STR, text.as_bytes()),
            Value::Bytes(text) => self.write_blob(BYTES, text.as_bytes()),
            Value::Many(kind @ (Kind::Tuple | Kind::List), members) => {
                self.open(if kind == Kind::Tuple { TUPLE } else { LIST }, members.iter().len());
                members.iter().try_for_each(|member| self.write_plain(member))?;
            }
            Value::Many(Kind::Dict, pairs) => {
                self.open(DICT, pairs.iter().len());
                for pair in pairs.iter() {
                    let Value::Many(_, sides) = pair else { return None };
                    sides.iter().try_for_each(|side| self.write_plain(side))?;
                }
            }
            Value::Many(..) => return None,
        }
        (self.bytes.len() <= MAX_BYTES).then_some(())
    }

    /// Gives None for a row that only the interpreter can read.
    pub(crate) fn add_to(&self, out: &mut Builder, row: usize) -> Option<()> {
        let bytes = Some(self.row(row)).filter(|bytes| bytes.len() <= MAX_BYTES)?;
        read_plain(&mut Reader(bytes), out, 0)
    }
}

fn read_plain(reader: &mut Reader<'_>, out: &mut Builder, depth: u32) -> Option<()> {
    let [tag] = reader.array().ok().filter(|_| depth <= MAX_DEPTH)?;
    match tag {
        NONE => out.none(),
        FALSE | TRUE => out.bool(tag == TRUE),
        INT => out.int(i64::from_le_bytes(reader.array().ok()?)),
        FLOAT => out.float(f64::from_le_bytes(reader.array().ok()?)),
        STR => out.str(str::from_utf8(reader.counted().ok()?).ok()?.into()),
        BYTES => out.bytes(str::from_utf8(reader.counted().ok()?).ok()?.into()),
        TUPLE | LIST | DICT => {
            let count = reader.count().ok()?;
            let mut next = |out: &mut Builder| read_plain(reader, out, depth + 1);
            match tag {
                TUPLE => out.tuple(count, next),
                LIST => out.many(Kind::List, |items| (0..count).try_for_each(|_| next(items))),
                _ => out.many(Kind::Dict, |pairs| {
                    (0..count).try_for_each(|_| pairs.tuple(2, &mut next))
                }),
            }?;
        }
        _ => return None,
    }
    Some(())
}
