//! What a front hands the engine: how to run its tasks and how to start its processes.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{BlockWriter, Result, TaskBinary, TaskEnv};

/// A deserialized task binary, which serves every task of its stage in one process.
pub trait TaskCode: Send + Sync {
    /// Computes the task's partition and writes its map output or its result.
    fn run(self: Arc<Self>, task: &TaskEnv, output: &mut BlockWriter) -> Result<()>;
}

/// Deserializes a task binary. The engine passes only binaries made by the same build.
pub type Loader = fn(TaskBinary) -> Result<Arc<dyn TaskCode>>;

/// The code that an application's tasks are made of.
#[derive(Clone, Debug)]
pub struct Program {
    /// Names this build in words. Processes whose names differ refuse each other, and say both.
    pub build: fn() -> Result<String>,
    /// Runs in each executor, or in each worker if there are workers.
    pub load: Loader,
    /// Starts a process that calls [`run_executor`](crate::run_executor).
    pub executor: CommandLine,
    /// The same on another host. Its program is a file that is sent there, or is empty for that
    /// host's own Python.
    pub portable: CommandLine,
    /// Starts a process that calls [`serve_forks`](crate::serve_forks). With it each slot is a
    /// worker process; without it, a thread.
    pub fork_server: Option<CommandLine>,
    /// Called now and then while a thread waits for a job. An error cancels the job.
    pub check_signals: fn() -> Result<()>,
}

/// A process to start. No shell reads any part of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandLine {
    /// The executable.
    pub program: OsString,
    /// What it is told that its name is, if not that.
    pub name: Option<OsString>,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// Variables set on top of the inherited ones.
    pub environment: Vec<(OsString, OsString)>,
}

impl CommandLine {
    /// A command in a process group of its own. Ctrl-C at a terminal is for the driver alone, which
    /// cancels the job and lives on.
    pub fn command(&self) -> Command {
        let mut command = self.in_this_group();
        command.process_group(0);
        command
    }

    pub(crate) fn in_this_group(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg0(self.name.as_ref().unwrap_or(&self.program));
        command.args(&self.arguments).envs(self.environment.iter().cloned());
        command
    }
}
