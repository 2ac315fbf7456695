//! Processes of this machine that each stand for an executor.

use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::{ExecutorId, IoContext, Result, Ticket};

/// Executors, or commands such as `srun` that last as long as one does.
#[derive(Debug, Default)]
pub struct Processes(Vec<(ExecutorId, Child)>);

impl Processes {
    /// Starts a process with the ticket on its standard input.
    pub fn start(&mut self, id: ExecutorId, mut command: Command, ticket: &Ticket) -> Result<()> {
        let process = command.stdin(ticket.as_input()?).spawn();
        self.0.push((id, process.cannot(|| format!("start {}", command.get_program().display()))?));
        Ok(())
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
