//! Folders and files that do not outlive their process, even if it is killed.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Error, ErrorKind, IoContext, Result};

/// Waits for its standard input to close, which it does however we die. The second try is for a
/// file that a dying worker made during the first.
const SWEEP: &str =
    r#"trap '' HUP INT TERM; read _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

/// A new folder that is removed when this is dropped, or by a small watching process if we are
/// killed first.
///
/// ```
/// let folder = firesteel_engine::SweptDir::create(&std::env::temp_dir(), "example-", 0o700)?;
/// let path = folder.path().to_owned();
/// assert!(path.is_dir());
/// drop(folder);
/// assert!(!path.exists());
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct SweptDir {
    path: PathBuf,
    sweeper: Child,
    process: u32,
}

impl SweptDir {
    /// Makes a folder in `parent`, named `prefix` and a random suffix, with the permissions `mode`.
    pub fn create(parent: &Path, prefix: &str, mode: u32) -> Result<Self> {
        let suffix = getrandom::u64().cannot(|| "draw a random name")?;
        let path = parent.join(format!("{prefix}{suffix:016x}"));
        // The sweeper comes first, so that the folder is never there without one.
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEP, "firesteel-sweeper"])
            .arg(&path)
            .env("PATH", "/usr/bin:/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .cannot(|| "start /bin/sh, which removes temporary folders after a crash")?;
        let folder = Self { path, sweeper, process: std::process::id() };
        fs::create_dir_all(parent)
            .and_then(|()| fs::DirBuilder::new().mode(mode).create(&folder.path))
            .cannot(|| format!("create a folder in {}", parent.display()))?;
        Ok(folder)
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for SweptDir {
    fn drop(&mut self) {
        // A child that the user's program forked holds a copy of this value, but not the folder.
        if self.process != std::process::id() {
            return;
        }
        // A killed task may still add a file or two while the folder is being emptied.
        for _ in 0..100 {
            match fs::remove_dir_all(&self.path) {
                Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => continue,
                _ => break,
            }
        }
        let _ = self.sweeper.kill().and_then(|()| self.sweeper.wait());
    }
}

/// An executor's private folder, made when the first file is needed.
#[derive(Debug)]
pub(crate) struct Scratch {
    parent: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    Unused,
    Open { folder: SweptDir, held: fs::File, files: u64 },
    Closed,
}

impl Scratch {
    pub(crate) fn new(parent: PathBuf) -> Self {
        Self { parent, state: Mutex::new(State::Unused) }
    }

    /// Picks a name for a new file.
    pub(crate) fn file(&self) -> Result<ScratchFile> {
        let mut state = self.state.lock();
        // A cleaner of temporary folders may have removed it. Its name is known to all by now.
        let is_gone = |held: &fs::File| held.metadata().is_ok_and(|folder| folder.nlink() == 0);
        if matches!(&*state, State::Unused)
            || matches!(&*state, State::Open { held, .. } if is_gone(held))
        {
            let folder = SweptDir::create(&self.parent, "firesteel-", 0o700)
                .map_err(|error| error.hint("point spark.local.dir at a folder you can write"))?;
            let held = in_scratch(folder.path(), fs::File::open(folder.path()))?;
            *state = State::Open { folder, held, files: 0 };
        }
        let State::Open { folder, files, .. } = &mut *state else {
            return Err(Error::new(ErrorKind::Stopped, "the executor has been stopped"));
        };
        *files += 1;
        Ok(ScratchFile(folder.path().join(files.to_string()).into()))
    }

    pub(crate) fn close(&self) {
        *self.state.lock() = State::Closed;
    }
}

/// A file in the scratch folder, removed when this is dropped.
#[derive(Debug)]
pub(crate) struct ScratchFile(Arc<Path>);

impl ScratchFile {
    pub(crate) fn path(&self) -> &Arc<Path> {
        &self.0
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        // It may never have been written, or have gone with its folder.
        let _ = fs::remove_file(&self.0);
    }
}

/// Explains a failure to write the scratch file at `path`.
pub(crate) fn in_scratch<T>(path: &Path, result: std::io::Result<T>) -> Result<T> {
    let folder = path.parent().unwrap_or(path);
    let result = result.cannot(|| format!("write in the scratch folder {}", folder.display()));
    result.map_err(|error| match error.kind() {
        // It has been removed under the task, whose next attempt gets a new one.
        ErrorKind::NotFound => Error::fetch_failed(error.message(), None),
        _ => error.hint("free some space there, or point spark.local.dir at a larger disk"),
    })
}
