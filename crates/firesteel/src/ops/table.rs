//! The one hash table: it numbers keys in the order in which they are first seen.
//!
//! It takes a batch at a time, in passes. The loads within a pass do not depend on each other, so
//! their cache misses overlap.

use firesteel_engine::Result;

use crate::batch::HashKeys;

const UNSEEN: u32 = u32::MAX;

/// The top half of a key's hash, and its number. The hash saves most comparisons, and lets the
/// table grow without calling a user's hash function again.
#[derive(Clone, Copy)]
struct Slot {
    tag: u32,
    id: u32,
}

const VACANT: Slot = Slot { tag: 0, id: UNSEEN };

pub(super) struct KeyTable<K> {
    keys: K,
    /// A power of two of them, at most half in use.
    slots: Vec<Slot>,
    hashes: Vec<u64>,
}

impl<K: HashKeys> KeyTable<K> {
    pub(super) fn new() -> Self {
        Self { keys: K::default(), slots: vec![VACANT; 16], hashes: Vec::new() }
    }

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
        if batch.align(&mut self.keys)? {
            self.rehash()?;
        }
        self.reserve(batch.len());
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.clear();
        batch.table_hashes(&mut hashes)?;

        let start = ids.len();
        ids.extend(hashes.iter().map(|&hash| self.slots[self.probe(tag(hash), None)].id));
        for (row, id) in ids[start..].iter_mut().enumerate() {
            if *id == UNSEEN || !batch.equals(row, &self.keys, *id as usize)? {
                *id = self.find_or_add(&batch, row, tag(hashes[row]), &mut on_new)?;
            }
        }
        self.hashes = hashes;
        Ok(())
    }

    /// The first slot that is vacant or has this tag, from its home or from beyond `after`.
    #[inline]
    fn probe(&self, tag: u32, after: Option<usize>) -> usize {
        let mask = self.slots.len() - 1;
        let mut place = after.map_or(tag as usize, |place| place + 1) & mask;
        while self.slots[place].tag != tag && self.slots[place].id != UNSEEN {
            place = (place + 1) & mask;
        }
        place
    }

    #[inline(never)]
    fn find_or_add(
        &mut self,
        batch: &K,
        row: usize,
        tag: u32,
        on_new: &mut impl FnMut(usize),
    ) -> Result<u32> {
        let mut place = self.probe(tag, None);
        while self.slots[place].id != UNSEEN {
            let id = self.slots[place].id;
            if batch.equals(row, &self.keys, id as usize)? {
                return Ok(id);
            }
            place = self.probe(tag, Some(place));
        }
        let id = self.keys.len() as u32;
        self.keys.push_copy(batch, row);
        on_new(row);
        self.slots[place] = Slot { tag, id };
        Ok(id)
    }

    fn reserve(&mut self, more: usize) {
        let needed = 2 * (self.keys.len() + more);
        if needed > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![VACANT; needed.next_power_of_two()]);
            old.into_iter().filter(|slot| slot.id != UNSEEN).for_each(|slot| self.place(slot));
        }
    }

    fn rehash(&mut self) -> Result<()> {
        let mut hashes = Vec::new();
        self.keys.table_hashes(&mut hashes)?;
        self.slots.fill(VACANT);
        (0..).zip(hashes).for_each(|(id, hash)| self.place(Slot { tag: tag(hash), id }));
        Ok(())
    }

    fn place(&mut self, slot: Slot) {
        let mask = self.slots.len() - 1;
        let mut place = slot.tag as usize & mask;
        while self.slots[place].id != UNSEEN {
            place = (place + 1) & mask;
        }
        self.slots[place] = slot;
    }
}

#[inline]
fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32
}
