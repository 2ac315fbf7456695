//! Sends each partition through an external command, a line for each record.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Select, Sender, bounded};
use firesteel_engine::{Error, ErrorKind, IoContext, Label, Result};
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::batch::{Batch, MAX_LINE_BYTES, MAX_ROWS};
use crate::plan::{Dataset, Operator, Source, Split, Stream, Traits};
use crate::ship::Closure;

/// How long a task waits for its command before it looks whether it has been killed.
const PATIENCE: Duration = Duration::from_millis(50);

/// So many batches may wait in each direction, so that the threads seldom have to wake each other.
const QUEUED: usize = 8;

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

        let ((feed, unfed), (collected, output)) = (bounded::<Vec<u8>>(QUEUED), bounded(QUEUED));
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
        // The first line is waited for. The others are those that have come whole with it.
        block.clear();
        let first =
            reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut block)?;
        let others = memchr::memrchr(b'\n', reader.buffer()).map_or(0, |last| last + 1);
        block.extend_from_slice(&reader.buffer()[..others]);
        reader.consume(others);
        let text = str::from_utf8(&block).map_err(std::io::Error::other)?;
        match first {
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
    /// Each row is some whole lines.
    input: Stream<Vec<Vec<u8>>>,
    feed: Option<Sender<Vec<u8>>>,
    output: Receiver<Result<Vec<Text>>>,
}

impl Pipe {
    /// Feeds one batch, which the caller knows there is room for.
    fn feed(&mut self) -> Result<()> {
        let lines = self.input.pull(1)?.and_then(|mut one| one.pop());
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

/// Ends the line that runs from `start` on with just one line feed, whatever it ends with.
pub fn end_line(lines: &mut Vec<u8>, start: usize) {
    while lines.len() > start && lines.pop_if(|last| *last == b'\n').is_some() {}
    lines.push(b'\n');
}

impl<B: Batch> Dataset<B> {
    /// The lines that `command` prints for each partition. `feed` makes the lines of a batch.
    pub fn pipe(
        &self,
        label: &Label,
        command: PipeCommand,
        feed: impl Fn(&B) -> Result<Vec<u8>> + Closure,
    ) -> Dataset<Vec<Text>> {
        let lines = self.map_streams(label, Traits::NEW_KEYS, move |mut input, split| {
            Ok(Stream::new(split.task(), move |_| {
                input.lend(MAX_ROWS)?.map(|rows| Ok(vec![feed(&rows)?])).transpose()
            }))
        });
        lines.apply(label, command, Traits::NEW_KEYS)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};

    /// Gives three bytes at a time, and is interrupted by a signal before each read.
    struct Interrupted(&'static [u8], bool);

    impl Read for Interrupted {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.1 = !self.1;
            if self.1 {
                Err(io::ErrorKind::Interrupted.into())
            } else {
                self.0.read(&mut buffer[..3])
            }
        }
    }

    #[test]
    fn signals_cost_a_command_none_of_its_lines() {
        let (sender, batches) = crossbeam_channel::unbounded();
        super::read_lines("cat", Interrupted("a\n\n\nbécane\nc\nd".as_bytes(), false), &sender);
        let lines = Vec::from_iter(batches.try_iter().flat_map(Result::unwrap));
        assert_eq!(lines, ["a", "", "", "bécane", "c", "d"]);
    }
}
