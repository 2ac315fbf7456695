//! What has gone wrong with one partition of a stage, and whether it may be tried again.

use crate::executors::Executors;
use crate::{ExecutorId, Policy, TaskId};

/// A crash may come from outside, such as the OOM killer, so it is retried even where errors are not.
const MIN_CRASHES: u32 = 4;
/// Executors are not taken away this often by chance. The task must be freezing them.
const MAX_LOSSES: u32 = 16;

/// Why an attempt gave no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    Error,
    Crash,
    Loss,
}

#[derive(Debug, Default)]
pub(crate) struct Retries {
    errors: u32,
    crashes: u32,
    losses: u32,
    pub(crate) failed_on: Vec<(ExecutorId, TaskId)>,
}

impl Retries {
    /// Counts a mishap, and returns whether the partition may be tried again.
    pub(crate) fn allow(&mut self, mishap: Mishap, policy: &Policy) -> bool {
        let (count, limit) = match mishap {
            Mishap::Error => (&mut self.errors, policy.max_failures),
            Mishap::Crash => (&mut self.crashes, policy.max_failures.max(MIN_CRASHES)),
            Mishap::Loss => (&mut self.losses, policy.max_failures.max(MAX_LOSSES)),
        };
        *count += 1;
        *count < limit
    }

    /// A free executor on which it has not failed, or any once it has failed on all.
    pub(crate) fn place(&self, executors: &Executors) -> Option<ExecutorId> {
        let tried = || self.failed_on.iter().map(|&(executor, _)| executor);
        let mut usable: Vec<_> = tried().filter(|&id| executors.is_usable(id)).collect();
        usable.sort();
        usable.dedup();
        let has_tried_all = usable.len() == executors.usable();
        executors.free().find(|id| has_tried_all || !usable.contains(id))
    }
}
