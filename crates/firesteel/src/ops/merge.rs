//! Merges sorted runs, holding about one batch of each.
//!
//! Each round takes from every run the rows that nothing unread can come before, and sorts them
//! together. A stable sort finds the runs in its input, so that costs what a heap would, without a
//! call for each row.

use firesteel_engine::{Result, TaskEnv};

use crate::batch::{Batch, Pairs, Records, SortKeys};
use crate::plan::Stream;
use crate::spill::LazyFile;

/// About what one run holds while it is being merged.
const BYTES_PER_RUN: u64 = 192 << 10;
const LEAST_FAN_IN: usize = 16;

/// The direction of a sort.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Order {
    pub(super) descending: bool,
}

impl Order {
    /// Whether the first row comes strictly before the second.
    pub(super) fn precedes<K: SortKeys>(self, a: (&K, usize), b: (&K, usize)) -> Result<bool> {
        let (first, second) = if self.descending { (b, a) } else { (a, b) };
        first.0.is_less(first.1, second.0, second.1)
    }

    pub(super) fn sort<K: SortKeys, V: Records>(self, pairs: Pairs<K, V>) -> Result<Pairs<K, V>> {
        let (keys, order) = pairs.keys.sort(self.descending)?;
        Ok(Pairs { keys, values: pairs.values.reorder(&order) })
    }
}

/// How many of the rows `0..length` pass a test that the first ones pass and the last ones fail.
pub(super) fn count_leading(
    length: usize,
    passes: impl Fn(usize) -> Result<bool>,
) -> Result<usize> {
    let (mut low, mut high) = (0, length);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if passes(middle)? { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low)
}

struct Cursor<B> {
    rows: B,
    /// More is read when no more rows than this are left.
    low_water: usize,
    unread: Option<Stream<B>>,
}

impl<B: Batch> Cursor<B> {
    fn refill(&mut self) -> Result<()> {
        if let Some(unread) = self.unread.as_mut().filter(|_| self.rows.len() <= self.low_water) {
            match unread.next().transpose()? {
                Some(batch) => {
                    self.low_water = batch.len() / 2;
                    self.rows.append(batch)?;
                }
                None => self.unread = None,
            }
        }
        Ok(())
    }
}

/// Rows with equal keys keep the order of their runs. If the memory cannot hold a batch of each
/// run, neighbours are first merged into longer runs on disk.
pub(super) fn merge<K: SortKeys, V: Records>(
    task: &TaskEnv,
    mut runs: Vec<Stream<Pairs<K, V>>>,
    order: Order,
) -> Result<Stream<Pairs<K, V>>> {
    while runs.len() > LEAST_FAN_IN {
        let fan_in = (task.allowance()?.bytes / BYTES_PER_RUN).max(LEAST_FAN_IN as u64) as usize;
        if runs.len() <= fan_in {
            break;
        }
        let (file, mut shorter) = (LazyFile::new(task), std::mem::take(&mut runs).into_iter());
        while shorter.len() > 0 {
            let merged = merge_at_once(task, shorter.by_ref().take(fan_in).collect(), order);
            runs.push(file.write(merged)?.stream(task));
        }
    }
    Ok(merge_at_once(task, runs, order))
}

fn merge_at_once<K: SortKeys, V: Records>(
    task: &TaskEnv,
    runs: Vec<Stream<Pairs<K, V>>>,
    order: Order,
) -> Stream<Pairs<K, V>> {
    let start = |unread| Cursor { rows: Pairs::default(), low_water: 0, unread: Some(unread) };
    let mut runs: Vec<_> = runs.into_iter().map(start).collect();
    Stream::new(task, move |_| {
        runs.iter_mut().try_for_each(Cursor::refill)?;
        runs.retain(|run| !run.rows.is_empty());
        let counts = ready_rows(&runs, order)?;
        let mut ready = Pairs::default();
        for (run, &count) in runs.iter_mut().zip(&counts).filter(|(_, count)| **count > 0) {
            ready.append(run.rows.split_to(count))?;
        }
        match counts.iter().filter(|&&count| count > 0).count() {
            0 => Ok(None),
            1 => Ok(Some(ready)),
            _ => order.sort(ready).map(Some),
        }
    })
}

/// For each run, how many of its rows come before all unread rows.
fn ready_rows<K: SortKeys, V: Records>(
    runs: &[Cursor<Pairs<K, V>>],
    order: Order,
) -> Result<Vec<usize>> {
    let last_row = |run: usize| (&runs[run].rows.keys, runs[run].rows.len() - 1);
    let mut limit = None;
    for run in (0..runs.len()).filter(|&run| runs[run].unread.is_some()) {
        if limit.map_or(Ok(true), |limit| order.precedes(last_row(run), last_row(limit)))? {
            limit = Some(run);
        }
    }
    let count = |(index, Cursor { rows, .. }): (usize, &Cursor<Pairs<K, V>>)| match limit {
        Some(limit) if index != limit => count_leading(rows.len(), |row| match index < limit {
            true => order.precedes(last_row(limit), (&rows.keys, row)).map(|after| !after),
            false => order.precedes((&rows.keys, row), last_row(limit)),
        }),
        _ => Ok(rows.len()),
    };
    runs.iter().enumerate().map(count).collect()
}
