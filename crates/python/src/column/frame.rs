//! A column as a frame of bytes: a count of rows, then a tag and the data for each level.
//!
//! Pickle files hold this format: see `docs/formats.md` before changing it.

use firesteel::front::{Batch, prefetch_strings, write_integers};
use firesteel::{Result, Text};

use super::class::{read_definitions, write_definitions};
use super::reader::{Reader, damaged, write_count};
use super::{Class, Column, Ends, Packed};
use crate::errors::with_python;

const NONES: u8 = 0;
const INTS: u8 = 1;
const FLOATS: u8 = 2;
const STRS: u8 = 3;
const TUPLES: u8 = 4;
const LISTS: u8 = 5;
const PACKED: u8 = 6;
const NAMED: u8 = 7;

/// Operators nest columns too, so this is far above the depth of any one value.
pub(super) const MAX_DEPTH: u32 = 4096;
/// Up to this size, the strings of a frame share one buffer.
const SHARED_TEXT_BYTES: usize = 1 << 30;

pub(super) fn encode(column: &Column, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
    write_count(rows.len(), out);
    encode_level(column, rows, out)
}

fn encode_level(column: &Column, rows: &[u32], out: &mut Vec<u8>) -> Result<()> {
    let picked = || rows.iter().map(|&row| row as usize);
    match column {
        Column::Nones(_) => out.push(NONES),
        Column::Ints(ints) => {
            out.push(INTS);
            write_integers(picked().map(|row| ints[row]), out);
        }
        Column::Floats(floats) => {
            out.push(FLOATS);
            out.extend(picked().flat_map(|row| floats[row].to_le_bytes()));
        }
        Column::Strs(strs) => {
            out.push(STRS);
            prefetch_strings(strs, rows);
            write_integers(picked().map(|row| strs[row].len() as i64), out);
            picked().for_each(|row| out.extend_from_slice(strs[row].as_bytes()));
        }
        Column::Tuples(fields) => {
            out.push(TUPLES);
            write_count(fields.len(), out);
            fields.iter().try_for_each(|field| encode_level(field, rows, out))?;
        }
        Column::Named(class, fields) => {
            out.push(NAMED);
            class.write(out);
            fields.iter().try_for_each(|field| encode_level(field, rows, out))?;
        }
        Column::Lists(ends, items) => {
            out.push(LISTS);
            write_integers(ends.lengths(rows).map(|length| length as i64), out);
            encode_level(items, &ends.parts(rows), out)?;
        }
        Column::Packed(packed) => {
            out.push(PACKED);
            write_definitions(&packed.classes, out);
            write_integers(packed.ends.lengths(rows).map(|length| length as i64), out);
            picked().for_each(|row| out.extend_from_slice(packed.row(row)));
        }
        Column::Objects(objects) => {
            let copy = with_python(|py| {
                Column::copy_of(picked().map(|row| objects[row].bind(py).clone()))
            })?;
            encode_level(&copy, &Vec::from_iter(0..copy.len() as u32), out)?;
        }
    }
    Ok(())
}

fn read_ends(reader: &mut Reader<'_>, count: usize) -> Result<Ends> {
    let lengths = reader.integers(count)?;
    let add = |total: i64, &length: &i64| total.checked_add(length).filter(|_| length >= 0);
    lengths.iter().try_fold(0, add).ok_or_else(damaged)?;
    Ok(Ends::from_lengths(lengths.into_iter().map(|length| length as usize)))
}

fn read_strs(reader: &mut Reader<'_>, count: usize) -> Result<Vec<Text>> {
    let ends = read_ends(reader, count)?;
    let all = str::from_utf8(reader.take(ends.total())?).map_err(|_| damaged())?;
    let ranges = (0..count).map(|row| ends.range(row));
    if !ranges
        .clone()
        .all(|range| all.is_char_boundary(range.end) && range.len() <= SHARED_TEXT_BYTES)
    {
        return Err(damaged());
    }
    if all.len() > SHARED_TEXT_BYTES {
        return Ok(ranges.map(|range| all[range].into()).collect());
    }
    let all = Text::from(all);
    Ok(ranges.map(|range| all.slice(range)).collect())
}

pub(super) fn decode(input: &mut &[u8]) -> Result<Column> {
    let mut reader = Reader(input);
    let rows = reader.count()?;
    let column = decode_level(&mut reader, rows, 0)?;
    *input = reader.0;
    Ok(column)
}

fn decode_level(reader: &mut Reader<'_>, rows: usize, depth: u32) -> Result<Column> {
    Ok(match reader.array()? {
        _ if depth > MAX_DEPTH || rows > u32::MAX as usize => return Err(damaged()),
        [NONES] => Column::Nones(rows),
        [INTS] => Column::Ints(reader.integers(rows)?),
        [FLOATS] => Column::Floats(reader.floats(rows)?),
        [STRS] => Column::Strs(read_strs(reader, rows)?),
        [TUPLES] => {
            let fields = (0..reader.count()?.max(1)).map(|_| decode_level(reader, rows, depth + 1));
            Column::Tuples(fields.collect::<Result<_>>()?)
        }
        [NAMED] => {
            let class = Class::read(reader)?;
            let fields = (0..class.width()).map(|_| decode_level(reader, rows, depth + 1));
            Column::Named(class.into(), fields.collect::<Result<_>>()?)
        }
        [LISTS] => {
            let ends = read_ends(reader, rows)?;
            let items = decode_level(reader, ends.total(), depth + 1)?;
            Column::Lists(ends, Box::new(items))
        }
        [PACKED] => {
            let (classes, ends) = (read_definitions(reader)?, read_ends(reader, rows)?);
            Column::Packed(Packed::new(reader.take(ends.total())?.to_vec(), ends, classes))
        }
        _ => return Err(damaged()),
    })
}
