//! How executor processes are started, wherever they run.

mod host_cache;
mod local_cluster;
mod portable;
mod processes;
mod ticket;

use std::net::SocketAddr;
use std::process::ExitStatus;

pub use self::host_cache::cached_on_host;
pub(crate) use self::local_cluster::LocalCluster;
pub use self::portable::become_executor;
pub(crate) use self::portable::send_program;
pub use self::processes::Processes;
pub use self::ticket::Ticket;
use crate::{ExecutorId, Result};

/// Starts, watches and stops executors. Dropping it ends those that are left.
///
/// The driver decides when an executor is lost, by its heartbeats, and asks for a new one.
pub trait Launcher: Send {
    /// What the driver should expect.
    fn plan(&self) -> LaunchPlan;

    /// Called once, when the driver is listening, with a ticket that any executor can use.
    fn open(&mut self, _ticket: &Ticket) -> Result<()> {
        Ok(())
    }

    /// Has an executor started with a ticket of its own.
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
    /// How many to wait for, and to keep running.
    pub executors: u32,
    /// Whether people start them. Then [`start`](Launcher::start) is never called.
    pub is_by_hand: bool,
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
    /// Who is to blame.
    pub cause: Cause,
}

/// What ended an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It or one of its tasks is at fault, so another may well end alike.
    Crash,
    /// `SIGKILL`, which may come from outside, or from the kernel for a task's use of memory.
    Kill,
    /// It was asked to end, or taken away.
    Outside,
}

impl Cause {
    /// By the exit code of a wrapper such as `srun`, which reports a signal as 128 plus its number.
    pub fn of_code(code: i32) -> Self {
        match code - 128 {
            libc::SIGKILL => Self::Kill,
            libc::SIGTERM => Self::Outside,
            _ => Self::Crash,
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        use std::os::unix::process::ExitStatusExt;
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        let cause = code.map_or(Cause::Crash, Cause::of_code);
        Self { reason: format!("its process ended ({status})"), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::{Cause, Exit};

    #[test]
    fn a_kill_is_told_from_a_crash_with_or_without_a_wrapper() {
        let cause = |script| {
            let status = std::process::Command::new("sh").args(["-c", script]).status();
            Exit::from(status.unwrap()).cause
        };
        assert_eq!(["kill -KILL $$", "exit 137"].map(cause), [Cause::Kill; 2]);
        assert_eq!(["kill -TERM $$", "exit 143"].map(cause), [Cause::Outside; 2]);
        assert_eq!(["kill -USR1 $$", "exit 1"].map(cause), [Cause::Crash; 2]);
    }
}
