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
    command: CommandLine,
    /// Locked for the length of an order, so that answers cannot cross.
    process: Mutex<Child>,
    /// None once it has been stopped.
    socket: Mutex<Option<Arc<UnixStream>>>,
    budget: Arc<Budget>,
}

fn spawn(command: &CommandLine) -> Result<(Child, Arc<UnixStream>)> {
    let start = || -> io::Result<_> {
        let (socket, theirs) = UnixStream::pair()?;
        Ok((command.command().stdin(OwnedFd::from(theirs)).spawn()?, Arc::new(socket)))
    };
    start().cannot(|| format!("start {}", command.program.display()))
}

impl ForkServer {
    pub(crate) fn start(command: &CommandLine, budget: &Arc<Budget>) -> Result<Arc<Self>> {
        let (process, socket) = spawn(command)?;
        let (process, socket) = (Mutex::new(process), Mutex::new(Some(socket)));
        Ok(Arc::new(Self { command: command.clone(), process, socket, budget: budget.clone() }))
    }

    pub(crate) fn fork(&self) -> Result<Worker> {
        let mut process = self.process.lock();
        let worker = self.try_fork().or_else(|| {
            self.restart(&mut process)?;
            self.try_fork()
        });
        worker.ok_or_else(|| {
            Error::new(ErrorKind::Io, "cannot start a worker: its fork server has failed")
                .hint("look for the cause on standard error")
        })
    }

    /// Replaces a server that has died, as the OOM killer may have it do.
    fn restart(&self, process: &mut Child) -> Option<()> {
        let mut socket = self.socket.lock();
        let socket = socket.as_mut()?;
        let _ = process.kill().and_then(|()| process.wait());
        (*process, *socket) = spawn(&self.command).ok()?;
        Some(())
    }

    fn try_fork(&self) -> Option<Worker> {
        let (server, (socket, theirs)) = (self.socket.lock().clone()?, UnixStream::pair().ok()?);
        let pid = Pid::from_raw(Order::Fork(theirs.into()).send(&server).ok()?)?;
        self.budget.watch_process(pid.as_raw_pid() as u32);
        Some(Worker { pid, server, channel: Channel::new(socket), stage: Weak::new() })
    }

    /// Ends a worker if it lives, and says how it ended.
    pub(crate) fn reap(&self, worker: Worker) -> String {
        let _turn = self.process.lock();
        match Order::Reap(worker.pid).send(&worker.server) {
            Ok(status) => ExitStatus::from_raw(status).to_string(),
            Err(_) => "with its fork server".to_owned(),
        }
    }

    /// Returns when the server and all its workers are gone.
    pub(crate) fn stop(&self) {
        let _ = self.socket.lock().take().map(|socket| socket.shutdown(Shutdown::Both));
        let _ = self.process.lock().wait();
    }
}

pub(crate) struct Worker {
    pid: Pid,
    /// The fork server whose child it is.
    server: Arc<UnixStream>,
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
