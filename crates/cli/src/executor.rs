//! `firesteel executor`.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, stdin};
use std::num::NonZero;
use std::path::PathBuf;

use firesteel_engine::{Conf, ExecutorId, IoContext, Result, Ticket, become_executor};

#[derive(clap::Args)]
pub(crate) struct Executor {
    /// The file with the driver's ticket [default: standard input]
    #[arg(long, value_name = "FILE")]
    ticket: Option<PathBuf>,
    /// Tasks to run at once [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    cores: Option<NonZero<u32>>,
    /// The memory budget, such as 16g [default: spark.executor.memory, or 60% of this host's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// A folder on a local disk [default: spark.local.dir, or the temporary folder]
    #[arg(long, value_name = "FOLDER")]
    scratch: Option<PathBuf>,
    /// The id under which the driver has asked a cluster manager for this executor
    #[arg(long, hide = true)]
    id: Option<u32>,
}

impl Executor {
    pub(crate) fn run(self, python: &OsStr) -> Result<Infallible> {
        let mut ticket = match &self.ticket {
            None => Ticket::read(stdin().lock()),
            Some(path) => Ticket::read(BufReader::new(
                File::open(path).cannot(|| format!("read {}", path.display()))?,
            )),
        }?;
        let mut flags = Conf::default();
        self.memory.into_iter().for_each(|size| flags.set("--memory", size));
        ticket.memory = flags.size("--memory", 1 << 20)?.or(ticket.memory);
        ticket.slots = self.cores.map(NonZero::get).or(ticket.slots);
        let scratch =
            self.scratch.map(std::path::absolute).transpose().cannot(|| "use --scratch")?;
        ticket.scratch = scratch.or(ticket.scratch);
        ticket.executor = self.id.map(ExecutorId).or(ticket.executor);
        become_executor(&ticket, python)
    }
}
