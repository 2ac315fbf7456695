//! The last things that one of Slurm's commands has said, which is where it gives its reasons.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use firesteel_engine::{IoContext, Result, log};
use parking_lot::Mutex;

const KEPT_LINES: usize = 5;

pub(super) struct Transcript {
    lines: Arc<Mutex<VecDeque<String>>>,
    reader: JoinHandle<()>,
}

impl Transcript {
    /// Takes the command's standard error.
    pub(super) fn of(command: &mut Command) -> Result<Self> {
        let (pipe, writer) = std::io::pipe().cannot(|| "open a pipe")?;
        command.stderr(writer);
        let lines = Arc::new(Mutex::new(VecDeque::new()));
        let kept = lines.clone();
        let read = move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
                log!(INFO, "{line}");
                let mut kept = kept.lock();
                kept.push_back(line);
                if kept.len() > KEPT_LINES {
                    kept.pop_front();
                }
            }
        };
        let reader = thread::Builder::new().name("firesteel-slurm".into()).spawn(read);
        Ok(Self { lines, reader: reader.cannot(|| "start a thread")? })
    }

    pub(super) fn so_far(&self) -> String {
        self.lines.lock().make_contiguous().join("; ")
    }

    /// For a command that has ended. A child of it may still hold the pipe, so the wait is short.
    pub(super) fn finish(&self) -> String {
        let deadline = Instant::now() + Duration::from_millis(200);
        while !self.reader.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        self.so_far()
    }
}
