//! A column of integers as bytes: the width that holds them all, and then each in that width.
//!
//! Pickle files hold this format: see `docs/formats.md` before changing it.

/// Appends the integers, but not how many they are.
#[inline]
pub fn write_integers(integers: impl Iterator<Item = i64> + Clone, out: &mut Vec<u8>) {
    let magnitude = integers.clone().fold(0, |bits, int| bits | (int ^ (int >> 63)));
    let fits = |width: &u8| magnitude >> (8 * width - 1) == 0;
    let width = [1, 2, 4].into_iter().find(fits).unwrap_or(8);
    out.push(width);
    match width {
        1 => out.extend(integers.map(|int| int as u8)),
        2 => out.extend(integers.flat_map(|int| (int as i16).to_le_bytes())),
        4 => out.extend(integers.flat_map(|int| (int as i32).to_le_bytes())),
        _ => out.extend(integers.flat_map(i64::to_le_bytes)),
    }
}

/// Reads so many integers off the front of `input`, unless that is damaged.
pub fn read_integers(input: &mut &[u8], count: usize) -> Option<Vec<i64>> {
    fn read<const N: usize>(bytes: &[u8], widen: impl Fn([u8; N]) -> i64) -> Option<Vec<i64>> {
        Some(bytes.as_chunks().0.iter().map(|bytes| widen(*bytes)).collect())
    }
    let width = *input.split_off_first()?;
    let bytes = input.split_off(..count.saturating_mul(width.into()))?;
    match width {
        1 => read(bytes, |bytes| i8::from_le_bytes(bytes).into()),
        2 => read(bytes, |bytes| i16::from_le_bytes(bytes).into()),
        4 => read(bytes, |bytes| i32::from_le_bytes(bytes).into()),
        8 => read(bytes, i64::from_le_bytes),
        _ => None,
    }
}
