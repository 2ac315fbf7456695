//! Sorts row numbers into buckets, keeping their order within each.

/// The rows of each bucket, one bucket after another.
pub(super) struct Buckets {
    pub(super) rows: Vec<u32>,
    /// The size of each bucket.
    pub(super) lengths: Vec<usize>,
}

impl Buckets {
    /// `ids` has the bucket of each row, all below `count`.
    pub(super) fn of(ids: &[u32], count: usize) -> Self {
        let mut next = vec![0u32; count];
        for &id in ids {
            next[id as usize] += 1;
        }
        let lengths = next.iter().map(|&length| length as usize).collect();
        let mut start = 0;
        for place in &mut next {
            start += std::mem::replace(place, start);
        }
        let mut rows = vec![0; ids.len()];
        for (row, &id) in (0..).zip(ids) {
            let place = &mut next[id as usize];
            rows[*place as usize] = row;
            *place += 1;
        }
        Self { rows, lengths }
    }
}

/// Calls `visit` with the rows of each bucket that has any. Empty buckets cost nothing.
pub(super) fn for_each_bucket<E>(
    ids: &[u32],
    count: usize,
    mut visit: impl FnMut(u32, &[u32]) -> Result<(), E>,
) -> Result<(), E> {
    let id_of = |row: &u32| ids[*row as usize];
    if count > 8 * ids.len() {
        let mut rows: Vec<u32> = (0..ids.len() as u32).collect();
        rows.sort_by_key(id_of);
        let mut buckets = rows.chunk_by(|a, b| id_of(a) == id_of(b));
        return buckets.try_for_each(|rows| visit(id_of(&rows[0]), rows));
    }
    let Buckets { rows, lengths } = Buckets::of(ids, count);
    let mut start = 0;
    (0..).zip(lengths).filter(|&(_, length)| length > 0).try_for_each(|(id, length)| {
        start += length;
        visit(id, &rows[start - length..start])
    })
}
