//! Mounted file systems.
//!
//! Tasks write into a hidden folder beside the target, each attempt under a name of its own. The
//! driver moves in the attempts that the scheduler accepted, and renames the folder last of all.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use firesteel_engine::{IoContext, Result, SweptDir, TaskId};

use super::system::{Draft, Entry, FileSystem, InputFile, Output, Receipt, already_exists};

pub(super) struct Local;

fn entry(path: PathBuf) -> io::Result<Entry> {
    let found = fs::metadata(&path)?;
    Ok(match found.is_file() {
        true => Entry::File(InputFile { path, size: found.len(), version: None }),
        false if found.is_dir() => Entry::Folder(path),
        false => Entry::Other(path),
    })
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl FileSystem for Local {
    fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        unless_absent(entry(path.to_owned()))
    }

    fn entries(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Entry)>> {
        let mut found = Vec::new();
        for item in unless_absent(fs::read_dir(folder))?.into_iter().flatten() {
            let name = item?.file_name();
            if wanted(&name) {
                let named = |error: io::Error| {
                    io::Error::new(error.kind(), format!("{}: {error}", name.display()))
                };
                found.push((name.clone(), entry(folder.join(&name)).map_err(named)?));
            }
        }
        Ok(found)
    }

    fn read(&self, listed: &InputFile, range: Range<u64>) -> io::Result<Box<dyn Read>> {
        let mut file = File::open(&listed.path)?;
        // A file may grow. One that has shrunk is another file, or another host's copy.
        if let size = file.metadata()?.len()
            && size < listed.size
        {
            let message =
                format!("it has {size} bytes, and had {} when the driver listed it", listed.size);
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        file.seek(io::SeekFrom::Start(range.start))?;
        Ok(Box::new(file.take(range.end.saturating_sub(range.start))))
    }

    fn draft(&self, _: &Path, staging: &Path, task: TaskId) -> io::Result<Box<dyn Draft>> {
        let id = format!(".attempt-{task}");
        let path = staging.join(&id);
        Ok(Box::new(Temporary { file: File::create(&path)?, id, path: Some(path) }))
    }

    fn publish_once(&self, path: &Path, staging: &Path, draft: Receipt) -> io::Result<()> {
        let draft = staging.join(draft.id);
        // Some file systems have no links. There the last of two that finish together wins.
        let published = match fs::hard_link(&draft, path) {
            Err(_) if !path.exists() => fs::rename(&draft, path),
            _ => Ok(()),
        };
        let _ = fs::remove_file(draft);
        published
    }

    fn begin_output(&self, target: &Path) -> Result<Box<dyn Output>> {
        refuse_existing(target)?;
        let staging = SweptDir::create(target.parent().unwrap_or(target), ".firesteel-", 0o777)?;
        Ok(Box::new(Folder { staging, target: target.to_owned() }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir_all(path)
    }
}

struct Temporary {
    file: File,
    id: String,
    /// None once it is finished.
    path: Option<PathBuf>,
}

impl Write for Temporary {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for Temporary {
    fn finish(mut self: Box<Self>) -> io::Result<Receipt> {
        let size = self.file.stream_position()?;
        self.path = None;
        Ok(Receipt { id: self.id.clone(), size, parts: Vec::new() })
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = self.path.as_ref().map(fs::remove_file);
    }
}

struct Folder {
    staging: SweptDir,
    target: PathBuf,
}

impl Output for Folder {
    fn staging(&self) -> &Path {
        self.staging.path()
    }

    fn commit(self: Box<Self>, files: Vec<(String, Receipt)>) -> Result<()> {
        let (staging, target) = (self.staging(), &self.target);
        let whole = staging.join("whole");
        let assemble = || {
            fs::create_dir(&whole)?;
            for (name, Receipt { id, size, .. }) in files {
                fs::rename(staging.join(id), whole.join(&name))?;
                // A network file system may fail a write only when the file is closed.
                if File::open(whole.join(&name))?.metadata()?.len() != size {
                    return Err(io::Error::other(format!(
                        "not all of {name} has reached the disk"
                    )));
                }
            }
            fs::write(whole.join("_SUCCESS"), "")
        };
        assemble().cannot(|| format!("finish {}", target.display()))?;
        refuse_existing(target)?;
        fs::rename(&whole, target).cannot(|| format!("create {}", target.display()))
    }
}

fn refuse_existing(target: &Path) -> Result<()> {
    fs::symlink_metadata(target).map_or(Ok(()), |_| Err(already_exists(target)))
}
