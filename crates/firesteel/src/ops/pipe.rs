//! Sends each partition through an external command, a line for each record.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Select, Sender, bounded};
use firesteel_engine::{Error, ErrorKind, IoContext, Label, Result};
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::batch::MAX_LINE_BYTES;
use crate::plan::{Dataset, Operator, Source, Split, Stream, Traits};

/// How long a task waits for its command before it looks whether it has been killed.
const PATIENCE: Duration = Duration::from_millis(50);

/// A command to pipe partitions through. No shell reads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PipeCommand {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// Its whole environment, or none to inherit the executor's.
    pub environment: Option<Vec<(String, String)>>,
    /// Whether an exit status other than 0 fails the task.
    pub check_status: bool,
}

impl Operator for PipeCommand {
    type Output = Vec<Text>;

    fn compute(&self, split: &Split) -> Result<Stream<Vec<Text>>> {
        let Some((program, arguments)) = self.words.split_first() else {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "the command to pipe through is empty",
            ));
        };
        let input = split.input()?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        if let Some(environment) = &self.environment {
            command.env_clear().envs(environment.iter().cloned());
        }
        let child = command.spawn().cannot(|| format!("start `{program}`"))?;

        let ((feed, unfed), (collected, output)) = (bounded::<Vec<u8>>(1), bounded(1));
        let mut pipe = Pipe { command: self.clone(), child, input, feed: Some(feed), output };
        if let (Some(mut stdin), Some(stdout)) = (pipe.child.stdin.take(), pipe.child.stdout.take())
        {
            let name = program.clone();
            thread::Builder::new()
                .spawn(move || unfed.iter().try_for_each(|lines| stdin.write_all(&lines)))
                .and_then(|_| {
                    thread::Builder::new().spawn(move || read_lines(&name, stdout, &collected))
                })
                .cannot(|| "start the threads for a piped command")?;
        }
        Ok(Stream::new(split.task(), pipe))
    }
}

/// Sends on the lines of `stdout`, in a batch whenever no more have arrived.
fn read_lines(program: &str, stdout: impl Read, batches: &Sender<Result<Vec<Text>>>) {
    let (mut reader, mut block) = (BufReader::with_capacity(64 << 10, stdout), Vec::new());
    let mut read_batch = || {
        // All that has come, up to the end of a line.
        let ready = memchr::memrchr(b'\n', reader.fill_buf()?).unwrap_or(0);
        block.clear();
        block.extend_from_slice(&reader.buffer()[..ready]);
        reader.consume(ready);
        let rest = reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut block)?;
        let text = str::from_utf8(&block).map_err(std::io::Error::other)?;
        match rest {
            0 => Ok(Vec::new()),
            1..=MAX_LINE_BYTES => {
                Ok(Text::from(text.strip_suffix('\n').unwrap_or(text)).split('\n').collect())
            }
            _ => Err(std::io::Error::other("a line is longer than 1 GiB")),
        }
    };
    loop {
        let batch = read_batch().cannot(|| format!("read the output of `{program}`"));
        if batch.as_ref().is_ok_and(Vec::is_empty) || batches.send(batch).is_err() {
            return;
        }
    }
}

/// The input is pulled on the task's own thread, so an error in it ends the task and the command.
struct Pipe {
    command: PipeCommand,
    child: Child,
    input: Stream<Vec<Text>>,
    feed: Option<Sender<Vec<u8>>>,
    output: Receiver<Result<Vec<Text>>>,
}

impl Pipe {
    /// Feeds one batch, which the caller knows there is room for.
    fn feed(&mut self) -> Result<()> {
        let lines = self.input.next().transpose()?.map(|lines| {
            let ended = lines.iter().flat_map(|line| [line.trim_end_matches('\n'), "\n"]);
            ended.collect::<String>().into_bytes()
        });
        // A command such as `head` may stop reading early. That ends the input too.
        let feed = self.feed.take().zip(lines);
        self.feed = feed.and_then(|(feed, lines)| feed.send(lines).is_ok().then_some(feed));
        Ok(())
    }

    fn finish(&mut self) -> Result<Option<Vec<Text>>> {
        if self.feed.as_ref().is_some_and(|feed| !feed.is_full()) {
            return self.feed().map(|()| Some(Vec::new()));
        }
        let program = &self.command.words[0];
        match self.child.try_wait().cannot(|| format!("wait for `{program}`"))? {
            Some(status) if status.success() || !self.command.check_status => Ok(None),
            Some(status) => {
                Err(Error::new(ErrorKind::Function, format!("`{program}` failed ({status})")))
            }
            None => {
                thread::sleep(Duration::from_micros(200));
                Ok(Some(Vec::new()))
            }
        }
    }
}

impl Source<Vec<Text>> for Pipe {
    fn pull(&mut self, _: usize) -> Result<Option<Vec<Text>>> {
        let mut select = Select::new();
        select.recv(&self.output);
        let feeding = self.feed.as_ref().map(|feed| select.send(feed));
        if feeding.is_some() & (select.ready_timeout(PATIENCE).ok() == feeding) {
            self.feed()?;
        }
        match self.output.try_recv() {
            Ok(lines) => lines.map(Some),
            Err(error) if error.is_empty() => Ok(Some(Vec::new())),
            Err(_) => self.finish(),
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Dataset<Vec<Text>> {
    /// The lines that `command` prints for each partition's lines.
    pub fn pipe(&self, label: &Label, command: PipeCommand) -> Self {
        self.apply(label, command, Traits::NEW_KEYS)
    }
}
