//! A task set: the tasks of one stage that still wait for a slot.

use std::collections::{BTreeMap, VecDeque};

use crate::{ExecutorId, RemotePartition};

/// A task between its stage's submission and its success.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    /// Its place in the list of partitions that the stage was submitted with.
    pub(crate) index: u32,
    pub(crate) partition: u32,
    pub(crate) attempt: u32,
    /// The cached partitions that it reads. It runs beside the first.
    pub(crate) cached: Vec<RemotePartition>,
}

#[derive(Debug)]
pub(crate) struct TaskSet {
    /// A barrier set is launched whole or not at all, and so cannot be choosy about places.
    pub(crate) is_barrier: bool,
    /// No more is launched: the stage is planned again once its running tasks have ended.
    pub(crate) is_draining: bool,
    pub(crate) anywhere: VecDeque<Assignment>,
    pub(crate) beside_cache: BTreeMap<ExecutorId, VecDeque<Assignment>>,
}

impl TaskSet {
    pub(crate) fn new(is_barrier: bool) -> Self {
        Self {
            is_barrier,
            is_draining: false,
            anywhere: VecDeque::new(),
            beside_cache: BTreeMap::new(),
        }
    }

    pub(crate) fn push(&mut self, assignment: Assignment) {
        let queue = match assignment.cached.first() {
            Some(first) if !self.is_barrier => self.beside_cache.entry(first.executor).or_default(),
            _ => &mut self.anywhere,
        };
        queue.push_back(assignment);
    }
}
