//! The accumulator updates of a task, and which of them belong to a partition that it stores.

use firesteel_scheduler::CachedPartition;

use super::{Request, TaskEnv};
use crate::Result;
use crate::protocol::Updates;

type Collector = Box<dyn FnOnce() -> Result<Updates> + Send>;

#[derive(Default)]
pub(super) struct Collectors {
    all: Vec<Collector>,
    current_scope: u32,
    scopes: u32,
}

/// Spans the computing of a partition that may be stored.
///
/// A stored partition outlives a task that then fails, and may be lost while that task's output is
/// not. So its updates are counted with it, and not with the task.
pub struct UpdateScope {
    task: TaskEnv,
    first_collector: usize,
    outer: u32,
}

impl TaskEnv {
    /// Registers a source of accumulator updates, to be read once its scope has succeeded.
    pub fn collect_later(&self, collect: impl FnOnce() -> Result<Updates> + Send + 'static) {
        self.collectors().all.push(Box::new(collect));
    }

    /// Tells the present scope from the task's others.
    pub fn update_scope(&self) -> u32 {
        self.collectors().current_scope
    }

    /// Begins a scope within the present one. If it is just dropped, its updates stay the task's.
    pub fn begin_scope(&self) -> UpdateScope {
        let collectors = &mut *self.collectors();
        collectors.scopes += 1;
        let outer = std::mem::replace(&mut collectors.current_scope, collectors.scopes);
        UpdateScope { task: self.clone(), first_collector: collectors.all.len(), outer }
    }

    pub(super) fn collect_updates(&self, first_collector: usize) -> Result<Updates> {
        let collectors = self.collectors().all.split_off(first_collector);
        Ok(collectors.into_iter().map(|collect| collect()).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl UpdateScope {
    /// Counts the scope's updates as those of a partition. Call it just before storing that.
    pub fn credit(self, partition: CachedPartition) -> Result<()> {
        // A function may have swallowed the failure of its input, and yielded too little.
        self.task.check_failure()?;
        match self.task.collect_updates(self.first_collector)? {
            updates if updates.is_empty() => Ok(()),
            updates => self.task.call(Request::Credit(partition, updates)).map(drop),
        }
    }
}

impl Drop for UpdateScope {
    fn drop(&mut self) {
        self.task.collectors().current_scope = self.outer;
    }
}
