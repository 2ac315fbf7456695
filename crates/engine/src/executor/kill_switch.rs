//! Stops a task wherever it is: between batches, in a worker process, or waiting at a barrier.

use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};
use rustix::process::{Pid, Signal, kill_process_group};

#[derive(Default)]
pub(super) struct KillSwitch {
    is_killed: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    worker: Option<Pid>,
    gathered: Option<Vec<Bytes>>,
}

impl KillSwitch {
    pub(super) fn is_killed(&self) -> bool {
        self.is_killed.load(Ordering::Relaxed)
    }

    pub(super) fn kill(&self) {
        let state = self.state.lock();
        self.is_killed.store(true, Ordering::Relaxed);
        if let Some(worker) = state.worker {
            // A worker is not reaped while it is set here, so its id cannot have been reused.
            let _ = kill_process_group(worker, Signal::KILL);
        }
        self.changed.notify_all();
    }

    /// Names the process that runs the task now. Returns whether the task is still alive.
    pub(super) fn set_worker(&self, worker: Option<Pid>) -> bool {
        let mut state = self.state.lock();
        state.worker = worker;
        !self.is_killed()
    }

    pub(super) fn wake(&self, messages: Vec<Bytes>) {
        self.state.lock().gathered = Some(messages);
        self.changed.notify_all();
    }

    /// Waits for [`wake`](Self::wake), or returns none if the task is killed first.
    pub(super) fn wait(&self) -> Option<Vec<Bytes>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.gathered.is_none() && !self.is_killed());
        state.gathered.take()
    }
}
