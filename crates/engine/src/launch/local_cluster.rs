//! The `local-cluster` master: processes on this machine, each treated as a host.

use std::net::Ipv4Addr;
use std::time::Duration;

use super::{Exit, LaunchPlan, Launcher, Processes, Ticket};
use crate::{CommandLine, ExecutorId, Result};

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
        let (slots, bind) = (Some(executors * self.slots), (host, 0).into());
        LaunchPlan { executors, is_by_hand: false, slots, bind, host: host.to_string() }
    }

    fn start(&mut self, executor: ExecutorId, ticket: Ticket) -> Result<()> {
        let (slots, memory) = (Some(self.slots), ticket.memory.or(Some(self.memory)));
        let ticket = Ticket { slots, memory, is_remote: false, ..ticket };
        self.processes.start(executor, self.command.command(), &ticket)
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        self.processes.ended().into_iter().map(|(id, status)| (id, status.into())).collect()
    }

    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit> {
        self.processes.end(executor, Duration::from_secs(is_ending.into())).map(Exit::from)
    }
}
