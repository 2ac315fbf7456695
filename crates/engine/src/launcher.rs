//! How executor processes are started, wherever they run.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::net::Secret;
use crate::{CommandLine, ExecutorId, IoContext, Result};

/// Starts, watches and stops executors. Dropping it ends those that are left.
///
/// The driver decides when an executor is lost, by its heartbeats, and asks for a new one.
pub trait Launcher: Send {
    /// What the driver should expect.
    fn plan(&self) -> LaunchPlan;

    /// Has an executor started, which must read `ticket` from its standard input.
    fn start(&mut self, executor: ExecutorId, ticket: Ticket) -> Result<()>;

    /// The executors that have ended since the last call, or that will never start.
    fn watch(&mut self) -> Vec<(ExecutorId, Exit)>;

    /// Ends an executor. If it `is_ending` by itself, this waits a moment to learn why.
    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit>;

    /// What keeps executors from starting, if that is known.
    fn obstacle(&mut self) -> Option<String> {
        None
    }
}

/// The executors that a [`Launcher`] provides, and how they reach the driver.
#[derive(Clone, Debug)]
pub struct LaunchPlan {
    /// How many to keep running.
    pub executors: u32,
    /// The slots of all of them together, if that is known.
    pub slots: Option<u32>,
    /// Where the driver listens.
    pub bind: SocketAddr,
    /// The driver's name or address, as executors know it.
    pub host: String,
}

/// Why an executor ended.
#[derive(Clone, Debug)]
pub struct Exit {
    /// In plain words.
    pub reason: String,
    /// Whether one of its tasks may have caused it.
    pub is_crash: bool,
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        use std::os::unix::process::ExitStatusExt;
        let is_crash = status.signal() != Some(libc::SIGTERM);
        Self { reason: format!("its process ended ({status})"), is_crash }
    }
}

/// All that an executor needs to join its driver. It holds the application's secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) driver: String,
    pub(crate) secret: Secret,
    pub(crate) timeout: Duration,
    pub(crate) executor: Option<ExecutorId>,
    /// How many tasks it runs at once. The default is one for each core that it finds.
    pub slots: Option<u32>,
    /// Its memory budget in bytes, unless `spark.executor.memory` is set.
    pub memory: Option<u64>,
    /// Its scratch folder, unless `spark.local.dir` is set.
    pub scratch: Option<PathBuf>,
}

impl Ticket {
    /// One line of text, which must be kept from other users.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// Starts a process with this ticket on its standard input, which is left open.
    pub fn hand_to(&self, command: &mut Command) -> Result<Child> {
        let mut start = || {
            let mut process = command.stdin(Stdio::piped()).spawn()?;
            // A process that has ended already is reported by its exit status.
            let send = |input: &mut ChildStdin| _ = input.write_all(self.to_line().as_bytes());
            process.stdin.iter_mut().for_each(send);
            std::io::Result::Ok(process)
        };
        start().cannot(|| format!("start {}", command.get_program().display()))
    }
}

/// Processes of this machine that each stand for an executor.
#[derive(Debug, Default)]
pub struct Processes(Vec<(ExecutorId, Child)>);

impl Processes {
    /// Takes charge of a process.
    pub fn add(&mut self, executor: ExecutorId, process: Child) {
        self.0.push((executor, process));
    }

    /// Removes those that have ended.
    pub fn ended(&mut self) -> Vec<(ExecutorId, ExitStatus)> {
        let mut ended = Vec::new();
        self.0.retain_mut(|(executor, process)| {
            let status = process.try_wait().ok().flatten();
            status.map(|status| ended.push((*executor, status))).is_none()
        });
        ended
    }

    /// Gives a process some time to end, and then kills it. Returns its status if it ended by itself.
    pub fn end(&mut self, executor: ExecutorId, patience: Duration) -> Option<ExitStatus> {
        let (_, process) = self.0.extract_if(.., |(other, _)| *other == executor).next()?;
        end_by(process, Instant::now() + patience)
    }
}

/// Executors exit when their connection closes, and this waits for it.
impl Drop for Processes {
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(5);
        self.0.drain(..).for_each(|(_, process)| _ = end_by(process, deadline));
    }
}

fn end_by(mut process: Child, deadline: Instant) -> Option<ExitStatus> {
    while Instant::now() < deadline {
        match process.try_wait() {
            Ok(None) => std::thread::sleep(Duration::from_micros(200)),
            ended => return ended.ok().flatten(),
        }
    }
    let _ = process.kill().and_then(|()| process.wait());
    None
}

/// The `local-cluster` master: processes on this machine, each treated as a host.
pub(crate) struct LocalCluster {
    pub(crate) command: CommandLine,
    pub(crate) executors: u32,
    pub(crate) slots: u32,
    pub(crate) memory: u64,
    pub(crate) processes: Processes,
}

impl Launcher for LocalCluster {
    fn plan(&self) -> LaunchPlan {
        let (executors, host) = (self.executors, Ipv4Addr::LOCALHOST);
        let slots = Some(executors * self.slots);
        LaunchPlan { executors, slots, bind: (host, 0).into(), host: host.to_string() }
    }

    fn start(&mut self, executor: ExecutorId, ticket: Ticket) -> Result<()> {
        let ticket = Ticket { slots: Some(self.slots), memory: Some(self.memory), ..ticket };
        self.processes.add(executor, ticket.hand_to(&mut self.command.command())?);
        Ok(())
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        self.processes.ended().into_iter().map(|(id, status)| (id, status.into())).collect()
    }

    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit> {
        self.processes.end(executor, Duration::from_secs(is_ending.into())).map(Exit::from)
    }
}
