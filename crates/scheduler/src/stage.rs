//! An unfinished stage.

use std::collections::{BTreeMap, BTreeSet};

use crate::task_scheduler::Priority;
use crate::{ExecutorId, JobId, Missing, RddId, StageId, StageKind, TaskId};

#[derive(Debug)]
pub(crate) struct Stage<L> {
    pub(crate) root: L,
    pub(crate) kind: StageKind,
    /// A job that needs it, or that did. A map stage lives for as long as it has children.
    pub(crate) job: JobId,
    pub(crate) children: BTreeSet<StageId>,
    /// The nodes whose outputs it reads or writes.
    pub(crate) uses: BTreeMap<RddId, L>,
    pub(crate) state: State<L>,
    pub(crate) is_barrier: bool,
    pub(crate) attempts: Attempts,
}

#[derive(Debug)]
pub(crate) enum State<L> {
    /// Tasks of an earlier attempt may still be running.
    Waiting { parents: BTreeSet<StageId> },
    Running {
        priority: Priority,
        /// The writers of the shuffles that its tasks have been told about.
        shuffles: Vec<L>,
        /// The cached nodes at which its task binary stops.
        whole: Vec<L>,
        may_read_cache: bool,
    },
}

/// What has become of a stage's attempts.
#[derive(Debug, Default)]
pub(crate) struct Attempts {
    pub(crate) started: u32,
    /// The latest attempt knows of no map output from this task on.
    pub(crate) first_task: TaskId,
    /// What the latest attempt's tasks have reported already.
    pub(crate) reported: Vec<Missing>,
    pub(crate) cache_misses: u32,
    /// The most partitions that have ever been finished at once. Only passing it is progress, so
    /// that a stage which loses what it gains cannot go on for ever.
    best: u32,
    /// Since the last progress: the attempts started, and whom each fetch failure blamed.
    pub(crate) fruitless: u32,
    pub(crate) strikes: Vec<Option<ExecutorId>>,
}

impl Attempts {
    /// Returns the new attempt's number.
    pub(crate) fn start(&mut self, first_task: TaskId) -> u32 {
        self.reported.clear();
        (self.first_task, self.fruitless) = (first_task, self.fruitless + 1);
        self.started += 1;
        self.started - 1
    }

    pub(crate) fn note_finished(&mut self, partitions: u32) {
        if partitions > self.best {
            (self.best, self.fruitless) = (partitions, 0);
            self.strikes.clear();
        }
    }

    /// After two misses it counts on no cache: making room for its own partitions may be what
    /// evicts its inputs.
    pub(crate) fn trusts_cache(&self) -> bool {
        self.cache_misses < 2
    }
}
