//! Tells an operator how much it holds, and when that is too much.

use std::sync::OnceLock;

use firesteel_engine::{Result, TaskEnv};

use crate::allocator::thread_net_bytes;
use crate::batch::{Batch, Pace};
use crate::plan::Stream;

/// The executor is not asked about less than this, so small tasks never ask.
const FIRST_CHECK: i64 = 32 << 10;
/// Rows are numbered in 32 bits. Any row takes a few bytes, so this keeps them far from that limit.
const MOST_BYTES: u64 = 4 << 30;

static FOREIGN_HEAP: OnceLock<fn() -> i64> = OnceLock::new();

/// Adds memory that our allocator does not see, such as an interpreter's, to what tasks of this
/// process are taken to hold. Only changes in what `bytes` returns matter.
pub fn count_foreign_heap(bytes: fn() -> i64) {
    FOREIGN_HEAP.get_or_init(|| bytes);
}

fn heap_bytes() -> i64 {
    thread_net_bytes() + FOREIGN_HEAP.get().map_or(0, |bytes| bytes())
}

/// Takes whatever the thread has allocated since its start, and not freed, to be the operator's.
pub(crate) struct Gauge {
    task: TaskEnv,
    start: i64,
    next_check: i64,
}

impl Gauge {
    pub(crate) fn new(task: &TaskEnv) -> Self {
        Self { task: task.clone(), start: heap_bytes(), next_check: FIRST_CHECK }
    }

    pub(crate) fn bytes(&self) -> usize {
        (heap_bytes() - self.start).max(0) as usize
    }

    /// How many of the `rows` that are held make a batch of a fair size.
    pub(crate) fn rows_per_batch(&self, rows: usize) -> usize {
        Pace::fitting(rows, self.bytes())
    }

    pub(crate) fn is_full(&mut self) -> Result<bool> {
        let held = self.bytes() as i64;
        if held < self.next_check {
            return Ok(false);
        }
        let allowance = self.task.allowance()?;
        let [limit, least] = [allowance.bytes, allowance.least].map(|n| n.min(MOST_BYTES) as i64);
        self.next_check = (held + least / 2).clamp(least, limit);
        Ok(held >= limit)
    }
}

/// As many rows as may be held, and whether there may be more.
pub(crate) fn fill<B: Batch>(
    input: &mut Stream<B>,
    mut inspect: impl FnMut(&B) -> Result<()>,
) -> Result<(B, bool)> {
    let (mut rows, mut gauge) = (B::default(), Gauge::new(input.task()));
    for batch in input {
        let batch = batch?;
        inspect(&batch)?;
        rows.append(batch)?;
        if gauge.is_full()? {
            return Ok((rows, true));
        }
    }
    Ok((rows, false))
}
