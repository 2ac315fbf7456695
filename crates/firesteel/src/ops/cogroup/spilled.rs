//! Grouping of more than fits in memory.
//!
//! A large group never passes through the final merge. Its values go to runs of their own, an empty
//! group stands in for it, and the runs are put back in at the end.

use firesteel_engine::{Result, TaskEnv};
use foldhash::HashMap;

use super::held::Held;
use super::{CoGrouped, Groups};
use crate::batch::{Batch, HashKeys, Pairs, Records, all_rows};
use crate::ops::scatter::{MAX_DEPTH, Placed, PlacedPairs, Router, in_order, replay};
use crate::plan::{Split, Stream};
use crate::spill::{LazyFile, Run};

/// A key with this share of the rows in memory is kept out of the buckets. It would fill one alone,
/// and be written again at every depth.
const HOT_SHARE: f64 = 0.2;

struct Bucket<K, L, R> {
    left: Run<PlacedPairs<K, L>>,
    right: Run<PlacedPairs<K, R>>,
    depth: u32,
}

struct Spilling<K, L, R> {
    task: TaskEnv,
    buckets: Vec<Bucket<K, L, R>>,
    file: LazyFile,
    results: Vec<Run<Placed<CoGrouped<K, L, R>>>>,
    /// By the place of their key.
    large_groups: HashMap<u64, (Run<L>, Run<R>)>,
    /// The key of the largest of those, and its number of records.
    largest: (K, usize),
}

pub(super) fn cogroup<K: HashKeys, L: Records, R: Records>(
    split: &Split,
    held: Held<K, L, R>,
    left: Stream<PlacedPairs<K, L>>,
    right: Stream<PlacedPairs<K, R>>,
) -> Result<Stream<CoGrouped<K, L, R>>> {
    let task = split.task();
    let (buckets, results, large_groups, largest) = Default::default();
    let mut spilling = Spilling {
        task: task.clone(),
        buckets,
        file: LazyFile::new(task),
        results,
        large_groups,
        largest,
    };
    spilling.scatter(held, left, right, (0, None))?;
    while let Some(bucket) = spilling.buckets.pop() {
        let (mut left, mut right) = (bucket.left.stream(task), bucket.right.stream(task));
        match Held::read(&mut left, &mut right, bucket.depth < MAX_DEPTH)? {
            held if held.is_full => {
                spilling.scatter(
                    held,
                    left,
                    right,
                    (bucket.depth, Some(bucket.left.rows() + bucket.right.rows())),
                )?;
            }
            held => spilling.write_result(held)?,
        }
    }

    let Spilling { results, mut large_groups, largest, .. } = spilling;
    super::note_key(split, &largest.0, largest.1);
    Ok(in_order(task, results)?.map_batches(move |Pairs { keys: places, values: mut groups }| {
        for (row, place) in places.iter().enumerate() {
            if let Some((left, right)) = large_groups.remove(place) {
                groups.values.keys.on_disk.push((row, left));
                groups.values.values.on_disk.push((row, right));
            }
        }
        Ok(groups)
    }))
}

impl<K: HashKeys, L: Records, R: Records> Spilling<K, L, R> {
    /// Deals out what is held and the rest of the inputs, which have `rows` in all if that is known.
    fn scatter(
        &mut self,
        held: Held<K, L, R>,
        lefts: Stream<PlacedPairs<K, L>>,
        rights: Stream<PlacedPairs<K, R>>,
        (depth, rows): (u32, Option<usize>),
    ) -> Result<()> {
        let Held { keys, left, right, rows_per_batch, .. } = held;
        let held_rows = (left.ids.len() + right.ids.len()) as f64;
        let mut router = Router::new(depth, rows.map(|rows| held_rows / rows as f64));
        let mut counts = vec![0u32; keys.len()];
        left.ids.iter().chain(&right.ids).for_each(|&id| counts[id as usize] += 1);
        let hot = (0..).zip(counts).max_by_key(|&(_, count)| count);
        let hot = hot
            .filter(|&(_, count)| f64::from(count) >= HOT_SHARE * held_rows)
            .map(|(id, _)| keys.gather(&[id]));
        if let Some(hot) = &hot {
            router.set_apart(hot.values.duplicate())?;
        }

        let (mut hot_left, mut hot_right) = (self.file.writer(), self.file.writer());
        let lefts = replay(&keys, left.ids, left.values, rows_per_batch).chain(lefts);
        let lefts = router.scatter(&self.task, lefts, &mut hot_left)?;
        let rights = replay(&keys, right.ids, right.values, rows_per_batch).chain(rights);
        let rights = router.scatter(&self.task, rights, &mut hot_right)?;
        let buckets =
            lefts.into_iter().zip(rights).filter(|(left, right)| left.rows() + right.rows() > 0);
        self.buckets.extend(buckets.map(|(left, right)| Bucket { left, right, depth: depth + 1 }));

        if let Some(key) = hot {
            let stand_in = self.set_aside(key, hot_left.finish()?, hot_right.finish()?);
            self.results.push(self.file.write([Ok(stand_in)])?);
        }
        Ok(())
    }

    fn write_result(&mut self, held: Held<K, L, R>) -> Result<()> {
        let (most_rows, mut result) = (held.rows_per_batch, self.file.writer());
        for mut batch in held.into_batches() {
            let Pairs { keys: left, values: right } = &mut batch.values.values;
            if left.values.len() + right.values.len() > most_rows {
                let left = self.file.write([Ok(std::mem::take(&mut left.values))])?;
                let right = self.file.write([Ok(std::mem::take(&mut right.values))])?;
                batch = self.set_aside(
                    Pairs { keys: batch.keys, values: batch.values.keys },
                    left,
                    right,
                );
            }
            result.write(&batch, &all_rows(&batch))?;
        }
        self.results.push(result.finish()?);
        Ok(())
    }

    /// Remembers one key's values, and returns the row that stands in for them.
    fn set_aside(
        &mut self,
        key: Placed<K>,
        left: Run<L>,
        right: Run<R>,
    ) -> Placed<CoGrouped<K, L, R>> {
        if left.rows() + right.rows() > self.largest.1 {
            self.largest = (key.values.duplicate(), left.rows() + right.rows());
        }
        self.large_groups.insert(key.keys[0], (left, right));
        let nothing = Pairs { keys: Groups::of(L::default()), values: Groups::of(R::default()) };
        Pairs { keys: key.keys, values: Pairs { keys: key.values, values: nothing } }
    }
}
