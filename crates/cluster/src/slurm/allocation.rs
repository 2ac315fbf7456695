//! The nodes that Slurm has granted: to the job that the driver runs in, or to a new one.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use firesteel_engine::{
    CommandLine, Conf, Error, ErrorKind, IoContext, Result, log, text_variables,
};

use super::transcript::Transcript;

/// Runs `salloc` until its standard input closes, which it does however the driver dies. One that
/// holds nodes then ends by itself, and would hang if it were signalled meanwhile. One that is still
/// in the queue must be told to withdraw.
const GUARD: &str = r#"exec 3<&0; "$@" <&3 & salloc=$!; exec >&- 2>&-; read _
(sleep 2; kill $salloc; sleep 10; kill -9 $salloc) & wait $salloc; kill 0"#;
/// Runs within the allocation, tells what that is, and holds it.
const HOLDER: &str = "env | grep '^SLURM_'; echo; read _";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    pub(super) name: String,
    pub(super) cpus: u32,
    pub(super) bytes: Option<u64>,
}

pub(super) struct Allocation {
    variables: BTreeMap<String, String>,
    /// The process that holds it, if it is ours to give back.
    holder: Option<Child>,
}

impl Allocation {
    pub(super) fn find_or_request(conf: &Conf, check_signals: fn() -> Result<()>) -> Result<Self> {
        let mut allocation = Self { variables: text_variables().collect(), holder: None };
        if allocation.job().is_err() {
            allocation.request(conf, check_signals)?;
        }
        Ok(allocation)
    }

    fn request(&mut self, conf: &Conf, check_signals: fn() -> Result<()>) -> Result<()> {
        let mut command =
            CommandLine { program: "/bin/sh".into(), ..CommandLine::default() }.command();
        command
            .args(["-c", GUARD, "firesteel", "salloc"])
            .args(options(conf)?)
            .args(["/bin/sh", "-c", HOLDER]);
        let transcript = Transcript::of(&mut command)?;
        let holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        drop(command);
        let output = self.holder.insert(holder.cannot(|| "start /bin/sh")?).stdout.take();
        let (sender, granted) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = output.into_iter().flat_map(|output| BufReader::new(output).lines());
            let pairs = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
            let split =
                |line: String| line.split_once('=').map(|(a, b)| (a.to_owned(), b.to_owned()));
            sender.send(Vec::from_iter(pairs.filter_map(split)))
        });

        let (start, timeout) = (Instant::now(), conf.start_timeout()?);
        let mut notice = Some(Duration::from_secs(5));
        loop {
            check_signals()?;
            match granted.recv_timeout(Duration::from_millis(50)) {
                Ok(variables) if !variables.is_empty() => {
                    self.variables.extend(variables);
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) if start.elapsed() < timeout => {
                    if notice.take_if(|after| start.elapsed() > *after).is_some() {
                        log!(WARN, "waiting up to {timeout:?} for Slurm: {}", transcript.so_far());
                    }
                }
                Err(RecvTimeoutError::Timeout) => {
                    let message = format!(
                        "Slurm granted no nodes within {timeout:?}: {}",
                        transcript.so_far()
                    );
                    return Err(Error::new(ErrorKind::ProcessLost, message).hint(
                        "ask for less, raise firesteel.executor.startTimeout, or submit with sbatch",
                    ));
                }
                _ => {
                    let message = format!("Slurm granted no nodes: {}", transcript.finish());
                    return Err(Error::new(ErrorKind::InvalidArgument, message)
                        .hint("check the firesteel.slurm settings against what `sinfo` lists"));
                }
            }
        }
    }

    fn variable(&self, name: &str) -> Result<&str> {
        let unset = || Error::new(ErrorKind::InvalidArgument, format!("Slurm has not set {name}"));
        self.variables.get(name).map(String::as_str).ok_or_else(unset)
    }

    pub(super) fn job(&self) -> Result<&str> {
        self.variable("SLURM_JOB_ID")
    }

    /// Sites name their node-local disks in one of these. `/tmp` is often small, or in memory.
    pub(super) fn scratch(&self) -> PathBuf {
        let named = self.variable("SLURM_TMPDIR").or(self.variable("TMPDIR"));
        named.ok().filter(|&folder| folder != "/tmp").unwrap_or("/var/tmp").into()
    }

    pub(super) fn nodes(&self) -> Result<Vec<Node>> {
        let list = self.variable("SLURM_JOB_NODELIST")?;
        let names = Command::new("scontrol").args(["show", "hostnames", list]).output();
        let names = names.cannot(|| "start scontrol")?.stdout;
        let names = Vec::from_iter(String::from_utf8_lossy(&names).lines().map(str::to_owned));
        let counts = self.variable("SLURM_JOB_CPUS_PER_NODE")?;
        let cpus =
            expand_counts(counts).filter(|cpus| cpus.len() == names.len()).ok_or_else(|| {
                let message =
                    format!("cannot match Slurm's nodes `{list}` with their CPUs `{counts}`");
                Error::new(ErrorKind::InvalidArgument, message)
            })?;
        let megabytes =
            |name| self.variable(name).ok()?.parse::<u64>().ok().filter(|&count| count > 0);
        let node = |(name, cpus)| {
            let by_cpu = megabytes("SLURM_MEM_PER_CPU").map(|each| each * u64::from(cpus));
            Node {
                name,
                cpus,
                bytes: megabytes("SLURM_MEM_PER_NODE").or(by_cpu).map(|count| count << 20),
            }
        };
        Ok(names.into_iter().zip(cpus).map(node).collect())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        let _ = self.holder.as_mut().map(Child::wait);
    }
}

/// Each is one word, and no shell reads it.
fn options(conf: &Conf) -> Result<Vec<String>> {
    let mut options = vec![
        "--no-kill".to_owned(),
        format!("--job-name={}", conf.app_name()),
        format!("--nodes={}", conf.count("spark.executor.instances")?.unwrap_or(1)),
        "--ntasks-per-node=1".to_owned(),
        conf.count("spark.executor.cores")?
            .map_or("--exclusive".into(), |cores| format!("--cpus-per-task={cores}")),
    ];
    if let Some(budget) = conf.size("spark.executor.memory", 1 << 20)? {
        options.push(format!(
            "--mem={}M",
            budget.saturating_add(crate::overhead(conf, budget)?) >> 20
        ));
    }
    for name in ["partition", "account", "time"] {
        options.extend(
            conf.get(&format!("firesteel.slurm.{name}")).map(|value| format!("--{name}={value}")),
        );
    }
    let more = conf.parsed(
        "firesteel.slurm.options",
        "options of salloc, quoted as in a shell",
        shlex::split,
    )?;
    options.extend(more.into_iter().flatten());
    Ok(options)
}

/// Reads a list such as `4(x2),8`.
fn expand_counts(text: &str) -> Option<Vec<u32>> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (count, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(
            count.parse::<u32>().ok()?,
            times.parse::<u16>().ok()?.into(),
        ));
    }
    Some(counts)
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_of_cpus_are_expanded() {
        assert_eq!(super::expand_counts("72(x2),36,4(x1)"), Some(vec![72, 72, 36, 4]));
        assert_eq!(super::expand_counts("4(x"), None);
    }
}
