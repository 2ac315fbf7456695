//! Output folders, which appear whole or not at all.
//!
//! Tasks write into a hidden folder beside the target, each attempt under a name of its own. The
//! driver moves in the attempt that the scheduler accepted, and renames the folder last of all.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use firesteel_engine::{Error, ErrorKind, IoContext, Label, Result, SweptDir};
use serde::{Deserialize, Serialize};

use super::compression::{self, Compression, Finish};
use super::listing::{local_path, raw_path};
use crate::batch::Batch;
use crate::plan::{Dataset, Stream};
use crate::ship::{Captured, Closure};

const BUFFER_BYTES: usize = 128 << 10;

pub(crate) fn part_name(partition: u32) -> String {
    format!("part-{partition:05}")
}

/// One partition's file, buffered and perhaps compressed.
pub struct PartFile {
    path: PathBuf,
    writer: Box<dyn Finish>,
    bytes: Vec<u8>,
}

impl PartFile {
    pub(crate) fn create(path: PathBuf, compression: Option<Compression>) -> Result<Self> {
        let writer = compression::create(&path, compression)
            .cannot(|| format!("create {}", path.display()))?;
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

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.writer.finish().cannot(|| format!("write {}", self.path.display()))
    }
}

#[derive(Serialize, Deserialize)]
struct Staging(#[serde(with = "raw_path")] PathBuf, Option<Compression>);

fn refuse_existing(target: &Path) -> Result<()> {
    if fs::symlink_metadata(target).is_err() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::AlreadyExists,
        format!("the output folder {} already exists", target.display()),
    )
    .hint("remove it, or save to another path"))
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
        let target = local_path(path)?;
        self.planned()?;
        self.application().driver().check_running()?;
        refuse_existing(&target)?;
        let staging = SweptDir::create(target.parent().unwrap_or(&target), ".firesteel-", 0o777)?;

        let place = Captured::new(Staging(staging.path().to_owned(), compression));
        let attempts = self.summarize(label, None, move |input, split| {
            let attempt = split.task().task().id.to_string();
            let mut file = PartFile::create(place.0.join(&attempt), place.1)?;
            write(input, &mut file)?;
            file.finish().map(|()| attempt)
        })?;

        let whole = staging.path().join("whole");
        let assemble = || {
            fs::create_dir(&whole)?;
            for (partition, attempt) in (0..).zip(attempts) {
                let suffix = compression.map_or("", Compression::suffix);
                fs::rename(
                    staging.path().join(attempt),
                    whole.join(part_name(partition)).with_extension(suffix),
                )?;
            }
            fs::write(whole.join("_SUCCESS"), "")
        };
        assemble().cannot(|| format!("finish {}", target.display()))?;
        refuse_existing(&target)?;
        fs::rename(&whole, &target).cannot(|| format!("create {}", target.display()))
    }
}
