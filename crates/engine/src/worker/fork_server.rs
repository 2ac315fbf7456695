//! The fork server's own process.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::protocol::Order;
use crate::{IoContext, Result};

/// A new worker's connection to its executor, for [`serve_tasks`](crate::serve_tasks).
#[derive(Debug)]
pub struct Forked(pub(super) UnixStream);

/// Makes this process the fork server of the executor that started it.
///
/// `fork` is the front's own way to fork, and returns what the system call does. This function
/// returns a [`Forked`] in each new worker. In the server it returns none, once the executor is
/// gone and every worker has been killed.
pub fn serve_forks(mut fork: impl FnMut() -> Option<i32>) -> Result<Option<Forked>> {
    let take_stdin = || -> io::Result<UnixStream> {
        let socket = io::stdin().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        Ok(socket.into())
    };
    let executor = take_stdin().cannot(|| "reach the executor")?;
    let mut workers = Vec::new();
    while let Some(order) = Order::receive(&executor) {
        let answer = match order {
            Order::Reap(worker) => {
                workers.retain(|other| *other != worker);
                reap(worker)
            }
            Order::Fork(socket) => match fork().map(Pid::from_raw) {
                Some(Some(worker)) => {
                    // With a group of its own, what a task starts is killed along with it.
                    let _ = process::setpgid(Some(worker), None);
                    workers.push(worker);
                    worker.as_raw_pid()
                }
                Some(None) => {
                    process::set_parent_process_death_signal(Some(Signal::KILL))
                        .cannot(|| "tie the worker's life to its fork server")?;
                    return Ok(Some(Forked(socket.into())));
                }
                None => 0,
            },
        };
        if Order::answer(&executor, answer).is_err() {
            break;
        }
    }
    workers.into_iter().for_each(|worker| _ = reap(worker));
    Ok(None)
}

fn reap(worker: Pid) -> i32 {
    let _ = process::kill_process_group(worker, Signal::KILL);
    let ended = rustix::io::retry_on_intr(|| process::waitpid(Some(worker), WaitOptions::empty()));
    ended.ok().flatten().map_or(0, |(_, status)| status.as_raw())
}
