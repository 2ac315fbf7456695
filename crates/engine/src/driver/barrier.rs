//! Where the tasks of one barrier stage wait for each other.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{Error, ErrorKind, ExecutorId, Result, Task, TaskId};

#[derive(Default)]
pub(super) struct Barrier {
    waiting: BTreeMap<u32, (TaskId, ExecutorId, Bytes)>,
    finished: Option<u32>,
}

/// The tasks to wake, and their messages by partition.
pub(super) type Release = (Vec<(TaskId, ExecutorId)>, Vec<Bytes>);

impl Barrier {
    pub(super) fn arrive(&mut self, task: Task, executor: ExecutorId, message: Bytes) {
        self.waiting.insert(task.partition, (task.id, executor, message));
    }

    pub(super) fn finish(&mut self, task: Task) {
        self.finished = Some(task.partition);
    }

    /// Releases the tasks if all are there, and fails if one of them never will be.
    pub(super) fn poll(&mut self, tasks: u32) -> Result<Option<Release>> {
        if let (Some(gone), Some(waiting)) = (self.finished, self.waiting.keys().next()) {
            let message = format!(
                "partition {waiting} waits at a barrier that partition {gone} never reached"
            );
            return Err(Error::new(ErrorKind::Function, message)
                .hint("make every task of the stage pass the same number of barriers"));
        }
        if self.waiting.len() < tasks as usize {
            return Ok(None);
        }
        let all = std::mem::take(&mut self.waiting).into_values();
        Ok(Some(all.map(|(task, executor, message)| ((task, executor), message)).unzip()))
    }
}
