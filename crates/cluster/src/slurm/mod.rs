//! `slurm`: one executor on each node of an allocation, each a job step of its own.
//!
//! With one `srun` for all, Slurm would end them all when a node is lost. And it reports success
//! for a step whose node has gone, so only the driver's heartbeats can tell.

mod allocation;
mod transcript;

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use firesteel_engine::{
    Cause, CommandLine, Conf, Error, ExecutorId, Exit, IoContext, LaunchPlan, Launcher, Processes,
    Program, Result, Ticket, host_name,
};

use self::allocation::{Allocation, Node};
use self::transcript::Transcript;

/// The rest of a node's memory is for what the budget does not count, and perhaps for the driver.
const MEMORY_SHARE: f64 = 0.7;

pub(crate) struct Slurm {
    plan: LaunchPlan,
    command: Vec<OsString>,
    /// Nodes without an executor. One that has just failed goes last.
    idle: VecDeque<Node>,
    busy: BTreeMap<ExecutorId, (Node, Transcript)>,
    // Steps end before the allocation is given back.
    steps: Processes,
    allocation: Allocation,
}

impl Slurm {
    pub(crate) fn new(conf: &Conf, program: &Program) -> Result<Self> {
        let command = executor_command(conf, program)?;
        let allocation = Allocation::find_or_request(conf, program.check_signals)?;
        let mut nodes = allocation.nodes()?;
        let most = conf.count("spark.executor.cores")?.unwrap_or(u32::MAX);
        nodes.iter_mut().for_each(|node| node.cpus = node.cpus.min(most));
        let slots = nodes.iter().map(|node| node.cpus).sum();
        let plan = crate::plan(conf, nodes.len() as u32, slots, &host_name())?;
        let (busy, steps) = Default::default();
        Ok(Self { plan, command, idle: nodes.into(), busy, steps, allocation })
    }

    fn vacate(&mut self, executor: ExecutorId, status: Option<ExitStatus>) -> Option<Exit> {
        let (node, transcript) = self.busy.remove(&executor)?;
        let exit = status.map(|status| {
            let Exit { reason, cause } = status.into();
            let said = Some(transcript.finish()).filter(|said| !said.is_empty());
            Exit {
                reason: format!("{} (Slurm node {})", said.unwrap_or(reason), node.name),
                cause: if status.success() { Cause::Outside } else { cause },
            }
        });
        self.idle.push_back(node);
        exit
    }
}

impl Launcher for Slurm {
    fn plan(&self) -> LaunchPlan {
        self.plan.clone()
    }

    fn start(&mut self, executor: ExecutorId, mut ticket: Ticket) -> Result<()> {
        let node = self.idle.front().cloned().ok_or_else(|| Error::internal("no node is idle"))?;
        ticket.slots = Some(node.cpus);
        ticket.memory =
            ticket.memory.or(node.bytes.map(|bytes| (bytes as f64 * MEMORY_SHARE) as u64));
        ticket.scratch = ticket.scratch.or_else(|| Some(self.allocation.scratch()));
        let mut srun = CommandLine { program: "srun".into(), ..CommandLine::default() }.command();
        // What the driver's own batch script or step was given must not shape this step.
        let inherited = std::env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| {
            name.as_encoded_bytes().starts_with(b"SLURM_")
                && !name.as_encoded_bytes().starts_with(b"SLURM_CONF")
        }) {
            srun.env_remove(name);
        }
        srun.arg(format!("--jobid={}", self.allocation.job()?))
            .arg(format!("--nodelist={}", node.name))
            .arg(format!("--cpus-per-task={}", node.cpus))
            .args([
                "--nodes=1",
                "--ntasks=1",
                "--overlap",
                "--mem=0",
                "--immediate=30",
                "--export=ALL",
                "--job-name=firesteel-executor",
            ])
            .args(&self.command);
        let transcript = Transcript::of(&mut srun)?;
        self.steps.start(executor, srun, &ticket)?;
        self.idle.pop_front();
        self.busy.insert(executor, (node, transcript));
        Ok(())
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        let ended = self.steps.ended().into_iter();
        ended.filter_map(|(id, status)| Some((id, self.vacate(id, Some(status))?))).collect()
    }

    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit> {
        let status = self.steps.end(executor, Duration::from_secs(if is_ending { 3 } else { 0 }));
        self.vacate(executor, status)
    }

    fn obstacle(&mut self) -> Option<String> {
        self.busy.values().map(|(_, transcript)| transcript.so_far()).rfind(|said| !said.is_empty())
    }
}

/// What to run on a node. Nodes are taken to have the driver's software at the same paths.
fn executor_command(conf: &Conf, program: &Program) -> Result<Vec<OsString>> {
    let CommandLine { program: binary, name, arguments, .. } = program.portable.clone();
    if let Some(command) = conf.get("firesteel.executor.command") {
        return Ok(vec![command.into(), "executor".into()]);
    }
    if binary.is_empty() {
        return Ok([program.executor.program.clone()].into_iter().chain(arguments).collect());
    }
    // With no `firesteel` command to fetch it, the binary must lie where the nodes can see it.
    let binary: PathBuf =
        Path::new(&binary).canonicalize().cannot(|| "find this program's file")?;
    let rename = ["bash", "-c", r#"exec -a "$0" "$@""#].map(OsString::from);
    Ok(rename.into_iter().chain(name).chain([binary.into()]).chain(arguments).collect())
}
