//! A slot runs one task at a time: on its own thread, or in a worker process that it minds.

use std::sync::Arc;

use super::session::Session;
use crate::protocol::TaskReport;
use crate::task::run_task;
use crate::worker::{ForkServer, Worker};
use crate::{Error, ErrorKind, Loader, Result};

pub(super) enum Slot {
    Thread(Loader),
    Process { server: Arc<ForkServer>, idle: Option<Worker> },
}

impl Slot {
    pub(super) fn new(load: Loader, fork_server: Option<Arc<ForkServer>>) -> Self {
        match fork_server {
            // If this fork fails, the first task tries again and reports why.
            Some(server) => Self::Process { idle: server.fork().ok(), server },
            None => Self::Thread(load),
        }
    }

    pub(super) fn run(&mut self, session: &Arc<Session>) -> TaskReport {
        match self {
            Self::Thread(load) => {
                run_task(session.task, &session.stage.loaded, *load, session.clone())
            }
            Self::Process { server, idle } => {
                run_in_worker(server, idle, session).unwrap_or_else(TaskReport::failed)
            }
        }
    }
}

fn run_in_worker(
    server: &ForkServer,
    idle: &mut Option<Worker>,
    session: &Session,
) -> Result<TaskReport> {
    let killed = || Error::new(ErrorKind::Cancelled, "the task was killed");
    let mut worker = idle.take().map_or_else(|| server.fork(), Ok)?;
    if !session.switch.set_worker(Some(worker.pid())) {
        session.switch.set_worker(None);
        *idle = Some(worker);
        return Err(killed());
    }
    let report = worker.run(session.task, &session.stage.loaded.description, session);
    match (report, session.switch.set_worker(None)) {
        (Ok(report), true) => {
            *idle = Some(worker);
            Ok(report)
        }
        (Err(_), true) => {
            let message = format!("the worker process died ({})", server.reap(worker));
            Err(Error::new(ErrorKind::ProcessLost, message)
                .hint("look for a crash in native code, a call to exit, or the OOM killer"))
        }
        (_, false) => {
            server.reap(worker);
            Err(killed())
        }
    }
}
