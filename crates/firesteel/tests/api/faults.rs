//! Real faults for the tests to cause, from the driver or from within a task.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::Receiver;

use firesteel::status::{Event, StageKind};
use firesteel::{Context, Rdd, Record, TaskContext, capture};
use serde::{Deserialize, Serialize};

pub(crate) fn signal(name: &str, process: u32) {
    let command = format!("kill -{name} {process}");
    assert!(
        Command::new("sh").args(["-c", &command]).status().is_ok_and(|status| status.success())
    );
}

pub(crate) fn kill_own_executor() {
    signal("KILL", std::process::id());
}

pub(crate) fn partition() -> usize {
    TaskContext::current().expect("this is a task").partition()
}

/// A folder through which tasks in any process can do a thing just once.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Once(PathBuf);

impl Once {
    pub(crate) fn new(folder: &tempfile::TempDir) -> Self {
        Self(folder.path().to_owned())
    }

    pub(crate) fn is_first(&self, what: &str) -> bool {
        fs::File::create_new(self.0.join(what)).is_ok()
    }

    pub(crate) fn has_happened(&self, what: &str) -> bool {
        self.0.join(what).exists()
    }

    /// The same records, but the first task to start on partition `at` kills its executor.
    pub(crate) fn killing<T: Record>(&self, rdd: &Rdd<T>, at: usize) -> Rdd<T> {
        let once = self.clone();
        rdd.map_partitions(capture!(
            [once, at] | items | {
                if partition() == at && once.is_first("kill") {
                    kill_own_executor();
                }
                items
            }
        ))
    }
}

pub(crate) fn context_with(master: &str, settings: &[(&str, &str)]) -> Context {
    let set = |builder: firesteel::ContextBuilder, &(name, value)| builder.set(name, value);
    settings.iter().fold(Context::builder().master(master), set).build().expect("valid settings")
}

/// What has happened since the last call.
#[derive(Debug, Default)]
pub(crate) struct Story {
    pub(crate) losses: Vec<String>,
    pub(crate) restarts: usize,
    /// The tasks that each start of a map stage had to run.
    pub(crate) maps: Vec<u32>,
    pub(crate) failures: Vec<String>,
}

impl Story {
    pub(crate) fn of(events: &Receiver<Event>) -> Self {
        let mut story = Self::default();
        for event in events.try_iter() {
            match event {
                Event::ExecutorLost { reason, .. } => story.losses.push(reason),
                Event::JobRestarted { .. } => story.restarts += 1,
                Event::StageStarted { kind: StageKind::ShuffleMap, tasks, .. } => {
                    story.maps.push(tasks)
                }
                Event::TaskEnded { outcome: Err(why), .. } => story.failures.push(why),
                _ => {}
            }
        }
        story
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Damage {
    Flip,
    Truncate,
    Empty,
    Delete,
    DeleteFolder,
}

impl Damage {
    pub(crate) const ALL: [Self; 5] =
        [Self::Flip, Self::Truncate, Self::Empty, Self::Delete, Self::DeleteFolder];

    /// Damages every file in the executors' scratch folders within `local_dir`.
    pub(crate) fn apply(self, local_dir: &Path) -> std::io::Result<()> {
        let mut files = 0;
        for folder in local_dir.read_dir()? {
            let folder = folder?.path();
            for file in folder.read_dir()? {
                let path = file?.path();
                let mut bytes = fs::read(&path)?;
                let middle = bytes.len() / 2;
                match self {
                    Self::Flip => bytes[middle] ^= 1,
                    Self::Truncate => bytes.truncate(middle),
                    _ => bytes.clear(),
                }
                fs::write(&path, bytes)?;
                matches!(self, Self::Delete).then(|| fs::remove_file(&path)).transpose()?;
                files += 1;
            }
            matches!(self, Self::DeleteFolder).then(|| fs::remove_dir_all(&folder)).transpose()?;
        }
        assert!(files > 0, "there was nothing to damage");
        Ok(())
    }
}
