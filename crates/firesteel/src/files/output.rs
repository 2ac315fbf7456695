//! Output folders. Each attempt writes a draft, and the driver commits those that were accepted.

use std::io::Write;
use std::path::{Path, PathBuf};

use firesteel_engine::{IoContext, Label, Result, TaskEnv};
use serde::{Deserialize, Serialize};

use super::compression::{self, Compression};
use super::storage::{Storage, on_every_host, resolve};
use super::system::{Draft, Receipt, raw_path};
use crate::batch::Batch;
use crate::plan::{Dataset, Stream};
use crate::ship::{Captured, Closure};

const BUFFER_BYTES: usize = 128 << 10;

pub(crate) fn part_name(partition: u32, compression: Option<Compression>) -> String {
    let suffix = compression.map_or(String::new(), |codec| format!(".{}", codec.suffix()));
    format!("part-{partition:05}{suffix}")
}

/// One partition's file, buffered and perhaps compressed.
pub struct PartFile {
    path: PathBuf,
    writer: Box<dyn Draft>,
    bytes: Vec<u8>,
}

impl PartFile {
    /// Starts a task's draft of the file at `path`.
    pub(crate) fn create(
        task: &TaskEnv,
        path: PathBuf,
        staging: &Path,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let draft =
            Storage::Task(task.clone()).system(&path)?.draft(&path, staging, task.task().id);
        let writer = draft.and_then(|draft| compression::compress(draft, compression));
        let writer =
            writer.cannot(|| format!("create {}", path.display())).map_err(on_every_host)?;
        Ok(Self { path, writer, bytes: Vec::new() })
    }

    /// Appends bytes.
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Appends bytes and a line feed.
    #[inline]
    pub fn write_line(&mut self, line: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(line);
        self.write(b"\n")
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.write_all(&self.bytes).cannot(|| format!("write {}", self.path.display()))?;
        self.bytes.clear();
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Receipt> {
        self.flush()?;
        self.writer.finish().cannot(|| format!("write {}", self.path.display()))
    }
}

#[derive(Serialize, Deserialize)]
struct Destination {
    #[serde(with = "raw_path")]
    target: PathBuf,
    #[serde(with = "raw_path")]
    staging: PathBuf,
    compression: Option<Compression>,
}

impl<B: Batch> Dataset<B> {
    /// Makes the folder `path`, with a file that `write` fills for each partition, and `_SUCCESS`.
    pub fn save<F>(
        &self,
        label: &Label,
        path: &Path,
        compression: Option<Compression>,
        write: F,
    ) -> Result<()>
    where
        F: FnOnce(Stream<B>, &mut PartFile) -> Result<()> + Closure,
    {
        let target = resolve(path)?;
        self.planned()?;
        self.application().driver().check_running()?;
        let output =
            Storage::Driver(self.application().clone()).system(&target)?.begin_output(&target)?;
        let place = Captured::new(Destination {
            target,
            staging: output.staging().to_owned(),
            compression,
        });
        let drafts = self.summarize(label, None, move |input, split| {
            let name = part_name(split.partition(), place.compression);
            let mut file = PartFile::create(
                split.task(),
                place.target.join(&name),
                &place.staging,
                place.compression,
            )?;
            write(input, &mut file)?;
            file.finish().map(|receipt| (name, receipt))
        })?;
        output.commit(drafts)
    }
}
