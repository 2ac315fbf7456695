//! The hashes of keys.

use std::hash::{BuildHasher, Hash, Hasher};

const TABLE_HASH: foldhash::fast::FixedState = foldhash::fast::FixedState::with_seed(1);
const STABLE_HASH: foldhash::quality::FixedState = foldhash::quality::FixedState::with_seed(2);

/// A hash for a table within one task.
#[inline(always)]
#[expect(clippy::manual_hash_one, reason = "`hash_one` is not inlined into the loop")]
pub fn table_hash(key: impl Hash) -> u64 {
    let mut hasher = TABLE_HASH.build_hasher();
    key.hash(&mut hasher);
    hasher.finish()
}

/// A hash that is the same in every process, and unrelated to [`table_hash`].
#[inline]
pub(super) fn stable_hash(key: impl Hash) -> i64 {
    STABLE_HASH.hash_one(key) as i64
}

/// Spreads the bits of a number evenly, and gives no two numbers the same result.
#[inline]
pub fn mix(value: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (0..3).fold(value ^ GOLDEN_RATIO, |bits, _| (bits ^ bits >> 32).wrapping_mul(GOLDEN_RATIO))
}
