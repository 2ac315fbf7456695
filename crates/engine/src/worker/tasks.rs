//! A worker's own process.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Forked;
use super::protocol::{FromWorker, ToWorker};
use crate::net::Channel;
use crate::task::{ExecutorLink, InProcess, LoadedStage, Reply, Request, run_task};
use crate::{IoContext, Loader, Result};

struct SocketLink(Mutex<Channel<UnixStream>>);

impl ExecutorLink for SocketLink {
    fn call(&self, request: Request) -> Result<Reply> {
        self.0.lock().call(&FromWorker::Request(request)).cannot(|| "reach the executor")?
    }

    fn is_killed(&self) -> bool {
        false
    }

    fn in_process(&self) -> Option<&dyn InProcess> {
        None
    }
}

/// Runs the tasks that the executor sends, one at a time, until it is gone.
pub fn serve_tasks(Forked(socket): Forked, load: Loader) {
    let link = Arc::new(SocketLink(Mutex::new(Channel::new(socket))));
    let mut loaded = None;
    let mut message = link.0.lock().receive();
    while let Ok(ToWorker { task, stage }) = message {
        loaded = stage.map(LoadedStage::new).or(loaded);
        let Some(stage) = &loaded else { return };
        let report = run_task(task, stage, load, link.clone());
        message = link.0.lock().call(&FromWorker::Ended(report));
    }
}
