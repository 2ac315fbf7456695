//! The one hash table: it numbers keys in the order in which they are first seen.
//!
//! It takes a batch at a time, in passes. The loads within a pass do not depend on each other, so
//! their cache misses overlap, and no pass branches on whether a key is new.

use firesteel_engine::Result;

use crate::batch::HashKeys;
use crate::processor::{ahead, equal_words, prefetch};

const UNSEEN: u32 = u32::MAX;
const SLOTS: usize = 8;
/// The table grows when its buckets have so many keys on average. One key in 40 then overflows.
const LOAD: usize = 5;
/// Below so many buckets it grows fourfold, because time is then dearer than space.
const SMALL: usize = 1 << 14;

/// A cache line of keys' numbers and tags. A tag is the top half of a hash.
#[derive(Clone)]
#[repr(align(64))]
struct Bucket {
    tags: [u32; SLOTS],
    ids: [u32; SLOTS],
}

impl Bucket {
    const EMPTY: Self = Self { tags: [0; SLOTS], ids: [UNSEEN; SLOTS] };

    /// The first number with this tag, or `UNSEEN`.
    #[inline(always)]
    fn guess(&self, tag: u32) -> u32 {
        let matches = equal_words(&self.tags, tag);
        self.ids[matches.trailing_zeros() as usize % SLOTS] | u32::from(matches == 0).wrapping_neg()
    }
}

/// Finds numbers by tag. It knows nothing of keys, so it is compiled once.
#[derive(Default)]
struct Index {
    /// A power of two of them. A full one overflows into the next.
    buckets: Vec<Bucket>,
    lengths: Vec<u8>,
    /// By number. They let the table grow without calling a user's hash function again.
    tags: Vec<u32>,
}

impl Index {
    #[inline]
    fn wrap(&self, place: usize) -> usize {
        place & (self.buckets.len() - 1)
    }

    fn guess(&self, hashes: &[u64], ids: &mut Vec<u32>) {
        let (buckets, mask) = (&self.buckets[..], self.wrap(usize::MAX));
        ids.extend(hashes.iter().enumerate().map(|(row, &hash)| {
            prefetch(buckets, tag(ahead(hashes, row)) as usize & mask);
            buckets[tag(hash) as usize & mask].guess(tag(hash))
        }));
    }

    /// The number with this tag that passes a test.
    #[inline]
    fn find(&self, tag: u32, passes: impl Fn(u32) -> Result<bool>) -> Result<Option<u32>> {
        let mut place = self.wrap(tag as usize);
        loop {
            let (bucket, length) = (&self.buckets[place], usize::from(self.lengths[place]));
            if equal_words(&bucket.tags, tag) != 0 {
                for slot in 0..length {
                    if bucket.tags[slot] == tag && passes(bucket.ids[slot])? {
                        return Ok(Some(bucket.ids[slot]));
                    }
                }
            }
            if length < SLOTS {
                return Ok(None);
            }
            place = self.wrap(place + 1);
        }
    }

    #[inline]
    fn add(&mut self, tag: u32) -> u32 {
        let id = self.tags.len() as u32;
        self.tags.push(tag);
        self.place(tag, id);
        id
    }

    #[inline]
    fn place(&mut self, tag: u32, id: u32) {
        let mut place = self.wrap(tag as usize);
        while usize::from(self.lengths[place]) >= SLOTS {
            place = self.wrap(place + 1);
        }
        let (bucket, slot) = (&mut self.buckets[place], usize::from(self.lengths[place]));
        (bucket.tags[slot], bucket.ids[slot]) = (tag, id);
        self.lengths[place] += 1;
    }

    fn reserve(&mut self, more: usize) {
        let needed = (self.tags.len() + more).div_ceil(LOAD);
        if needed > self.buckets.len() {
            self.rebuild(needed.max(SMALL.min(4 * self.buckets.len())).next_power_of_two());
        }
    }

    fn rebuild(&mut self, buckets: usize) {
        self.buckets = Vec::new();
        (self.buckets, self.lengths) = (vec![Bucket::EMPTY; buckets], vec![0; buckets]);
        (0..self.tags.len()).for_each(|id| self.place(self.tags[id], id as u32));
    }
}

#[derive(Default)]
pub(super) struct KeyTable<K> {
    keys: K,
    index: Index,
    hashes: Vec<u64>,
    rows: Sieve,
}

impl<K: HashKeys> KeyTable<K> {
    /// The distinct keys, by number.
    pub(super) fn keys(&self) -> &K {
        &self.keys
    }

    pub(super) fn into_keys(self) -> K {
        self.keys
    }

    /// Appends the number of each key of `batch`, giving new keys the next numbers. `on_new`
    /// is told the row of each of those.
    pub(super) fn number(
        &mut self,
        mut batch: K,
        ids: &mut Vec<u32>,
        mut on_new: impl FnMut(usize),
    ) -> Result<()> {
        let Self { keys, index, hashes, rows } = self;
        hashes.clear();
        if batch.align(keys)? {
            keys.table_hashes(hashes)?;
            index.tags = hashes.drain(..).map(tag).collect();
            index.rebuild(index.buckets.len());
        }
        index.reserve(batch.len());
        batch.table_hashes(hashes)?;

        let start = ids.len();
        index.guess(hashes, ids);
        let ids = &mut ids[start..];
        rows.sift(ids);
        for &row in &rows.guessed {
            keys.prefetch(ahead(ids, row as usize) as usize);
            if !batch.equals(row as usize, keys, ids[row as usize] as usize)? {
                let place = rows.unseen.partition_point(|&other| other < row);
                rows.unseen.insert(place, row);
            }
        }
        for row in rows.unseen.iter().map(|&row| row as usize) {
            let tag = tag(hashes[row]);
            let known = index.find(tag, |id| batch.equals(row, keys, id as usize))?;
            ids[row] = known.unwrap_or_else(|| {
                keys.push_copy(&batch, row);
                on_new(row);
                index.add(tag)
            });
        }
        Ok(())
    }
}

/// The rows of a batch, parted by whether there is a guess at their key.
#[derive(Default)]
struct Sieve {
    guessed: Vec<u32>,
    unseen: Vec<u32>,
}

impl Sieve {
    fn sift(&mut self, ids: &[u32]) {
        self.guessed.resize(ids.len(), 0);
        self.unseen.resize(ids.len(), 0);
        let (guessed, unseen, mut count) = (&mut self.guessed[..], &mut self.unseen[..], 0);
        for (row, &id) in ids.iter().enumerate() {
            (guessed[row - count], unseen[count]) = (row as u32, row as u32);
            count += usize::from(id == UNSEEN);
        }
        self.guessed.truncate(ids.len() - count);
        self.unseen.truncate(count);
    }
}

#[inline]
fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32
}
