//! The executor's handles to its fork server and its workers.

use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::process::Pid;

use super::protocol::{FromWorker, Order, ToWorker};
use crate::memory::Budget;
use crate::net::Channel;
use crate::protocol::{StageDescription, TaskReport};
use crate::task::ExecutorLink;
use crate::{CommandLine, Error, ErrorKind, IoContext, Result, Task};

pub(crate) struct ForkServer {
    socket: UnixStream,
    /// Locked for the length of an order, so that answers cannot cross.
    process: Mutex<Child>,
    budget: Arc<Budget>,
}

impl ForkServer {
    pub(crate) fn start(command: &CommandLine, budget: &Arc<Budget>) -> Result<Arc<Self>> {
        let start = || -> io::Result<_> {
            let (socket, theirs) = UnixStream::pair()?;
            let process = command.command().stdin(OwnedFd::from(theirs)).spawn()?;
            Ok(Arc::new(Self { socket, process: Mutex::new(process), budget: budget.clone() }))
        };
        start().cannot(|| format!("start {}", command.program.display()))
    }

    fn order(&self, order: Order) -> io::Result<i32> {
        let _turn = self.process.lock();
        order.send(&self.socket)
    }

    pub(crate) fn fork(&self) -> Result<Worker> {
        let (socket, theirs) = UnixStream::pair().cannot(|| "open a socket for a worker")?;
        let pid = self.order(Order::Fork(theirs.into())).ok().and_then(Pid::from_raw);
        let pid = pid.ok_or_else(|| {
            Error::new(ErrorKind::Io, "cannot start a worker: its fork server has failed")
                .hint("look for the cause on standard error")
        })?;
        self.budget.watch_process(pid.as_raw_pid() as u32);
        Ok(Worker { pid, channel: Channel::new(socket), stage: Weak::new() })
    }

    /// Ends a worker if it lives, and says how it ended.
    pub(crate) fn reap(&self, worker: Worker) -> String {
        match self.order(Order::Reap(worker.pid)) {
            Ok(status) => ExitStatus::from_raw(status).to_string(),
            Err(_) => "with its fork server".to_owned(),
        }
    }

    /// Returns when the server and all its workers are gone.
    pub(crate) fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.process.lock().wait();
    }
}

pub(crate) struct Worker {
    pid: Pid,
    channel: Channel<UnixStream>,
    stage: Weak<StageDescription>,
}

impl Worker {
    pub(crate) fn pid(&self) -> Pid {
        self.pid
    }

    /// Has the worker run a task, and answers its requests meanwhile. An error means that it died.
    pub(crate) fn run(
        &mut self,
        task: Task,
        stage: &Arc<StageDescription>,
        executor: &dyn ExecutorLink,
    ) -> io::Result<TaskReport> {
        let is_new = std::mem::replace(&mut self.stage, Arc::downgrade(stage)).as_ptr()
            != Arc::as_ptr(stage);
        let mut message =
            self.channel.call(&ToWorker { task, stage: is_new.then(|| stage.clone()) });
        loop {
            match message? {
                FromWorker::Request(request) => {
                    message = self.channel.call(&executor.call(request))
                }
                FromWorker::Ended(report) => return Ok(report),
            }
        }
    }
}
