//! Sorts strings with few comparisons.
//!
//! Each row becomes one word, with the leading bits of its string above its number. Words sort
//! several times as fast as strings do, and only the rows that tie need another look.

/// Fewer rows than this are compared.
const LEAST_ROWS: usize = 24;
/// Rows that still tie after so many rounds are compared, which bounds the work on long strings.
const MAX_ROUNDS: u32 = 4;

/// The rows in the stable order of their strings.
pub(super) fn order<S: AsRef<str> + Ord>(strings: &[S], descending: bool) -> Vec<u32> {
    let mut rows = Vec::from_iter(0..strings.len() as u32);
    sort_rows(strings, &mut rows, descending, 0);
    rows
}

fn sort_rows<S: AsRef<str> + Ord>(strings: &[S], rows: &mut [u32], descending: bool, round: u32) {
    let compare = |&a: &u32, &b: &u32| {
        let (first, second) = if descending { (b, a) } else { (a, b) };
        strings[first as usize].cmp(&strings[second as usize])
    };
    if rows.len() < LEAST_ROWS || round == MAX_ROUNDS {
        return rows.sort_by(compare);
    }
    if rows.is_sorted_by(|a, b| compare(a, b).is_le()) {
        return;
    }
    let mut words = heads(rows.iter().map(|&row| strings[row as usize].as_ref().as_bytes()));
    let row_mask = (strings.len() as u64).next_power_of_two() - 1;
    for (word, &row) in words.iter_mut().zip(&*rows) {
        let head = if descending { !*word } else { *word };
        *word = head & !row_mask | u64::from(row);
    }
    // The stable sort is the one that finds sorted runs, of which a merge's input consists.
    words.sort();
    rows.iter_mut().zip(&words).for_each(|(row, word)| *row = (word & row_mask) as u32);
    let mut start = 0;
    for ties in words.chunk_by(|a, b| a ^ b <= row_mask).map(<[_]>::len) {
        if ties > 1 {
            sort_rows(strings, &mut rows[start..start + ties], descending, round + 1);
        }
        start += ties;
    }
}

/// Of each string, the first eight bytes after those that all of them share.
fn heads<'a>(strings: impl Iterator<Item = &'a [u8]> + Clone) -> Vec<u64> {
    let mut others = strings.clone();
    let mut shared = others.next().unwrap_or_default();
    while let (Some(other), [_, ..]) = (others.next(), shared) {
        shared = &shared[..shared.iter().zip(other).take_while(|(a, b)| a == b).count()];
    }
    let head = |rest: &[u8]| match rest.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes),
        None => rest.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    strings.map(|string| head(&string[shared.len()..])).collect()
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::order;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        let (rng_seed, failure_persistence) = (RngSeed::Fixed(2027), None);
        let config = Config { cases: 60, rng_seed, failure_persistence, ..Config::default() };
        // Few distinct pieces give long ties, and a NUL looks like the end of a shorter string.
        let pieces = ["aaaaaaaaa", "aaaaaaaaa", "aaaaaaaaa", "\0", "é", "a"];
        let string = proptest::collection::vec(proptest::sample::select(pieces.to_vec()), 0..9);
        let outcome =
            TestRunner::new(config).run(&proptest::collection::vec(string, 0..2000), |all| {
                let strings = Vec::from_iter(all.iter().map(|pieces| pieces.concat()));
                let mut rows = Vec::from_iter(0..strings.len() as u32);
                rows.sort_by_key(|&row| &strings[row as usize]);
                assert_eq!(order(&strings, false), rows);
                rows.sort_by_key(|&row| std::cmp::Reverse(&strings[row as usize]));
                assert_eq!(order(&strings, true), rows);
                Ok(())
            });
        outcome.unwrap();
    }
}
