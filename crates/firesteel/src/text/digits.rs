//! Reads plain numbers out of an inline string, with no branch on their lengths.
//!
//! Whatever is not plain is left to the standard library, whose answers these are.

use std::any::Any;

const EACH_BYTE: u64 = u64::from_ne_bytes([1; 8]);
const POWERS_OF_TEN: [f64; 9] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];

/// `bits` has the string's bytes from the lowest up, and its length in the highest.
#[inline(always)]
pub(super) fn parse<T: 'static>(bits: u128) -> Option<T> {
    let (length, mut number) = ((bits >> 120) as u32, None::<T>);
    let wanted: &mut dyn Any = &mut number;
    macro_rules! integers {
        ($($type:ty)*) => {$(
            if let Some(number) = wanted.downcast_mut::<Option<$type>>() {
                *number = digits(bits as u64, length).map(|value| value as $type);
            }
        )*};
    }
    integers!(i32 u32 i64 u64 usize);
    if let Some(number) = wanted.downcast_mut::<Option<f64>>() {
        *number = decimal(bits, length);
    }
    number
}

/// The value of the first `length` bytes, if they are one to eight digits.
#[inline(always)]
fn digits(bytes: u64, length: u32) -> Option<u64> {
    let unused = 8u32.checked_sub(length).filter(|&unused| unused < 8)?;
    let digits = (bytes ^ (0x30 * EACH_BYTE)) << (8 * unused);
    if (digits | digits.wrapping_add(0x76 * EACH_BYTE)) & (0x80 * EACH_BYTE) != 0 {
        return None;
    }
    // Each product joins neighbours into a number of twice as many digits.
    let twos = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// A number such as `-12.5`. Its digits and its power of ten are exact as floats, so their
/// quotient is rounded correctly.
#[inline(always)]
fn decimal(bits: u128, length: u32) -> Option<f64> {
    let minus = u32::from(bits as u8 == b'-');
    let (bits, length) = (bits >> (8 * minus), length - minus);
    // Of the digits and the point, only the point lacks this bit.
    let point = (!(bits as u64) & (0x10 * EACH_BYTE)).trailing_zeros() / 8;
    let (rest, places) = (bits >> (8 * point), length.checked_sub(point + 1)?);
    let (whole, fraction) = (digits(bits as u64, point)?, digits((rest >> 8) as u64, places)?);
    let scale = POWERS_OF_TEN[places as usize];
    let size = (whole as i64 as f64 * scale + fraction as i64 as f64) / scale;
    (rest as u8 == b'.').then_some(f64::from_bits(size.to_bits() | u64::from(minus) << 63))
}
