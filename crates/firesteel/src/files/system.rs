//! What readers and writers need of a place that holds files, be it a disk or a bucket.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use firesteel_engine::{Result, TaskId};
use serde::{Deserialize, Serialize};

/// A file as it was when it was listed. Its path is absolute, or a URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InputFile {
    #[serde(with = "raw_path")]
    pub(crate) path: PathBuf,
    pub(crate) size: u64,
    /// If the store names versions, a read of any other fails.
    pub(crate) version: Option<String>,
}

pub(crate) enum Entry {
    File(InputFile),
    Folder(PathBuf),
    /// A pipe or a device.
    Other(PathBuf),
}

impl Entry {
    pub(crate) fn path(&self) -> &Path {
        let (Self::File(InputFile { path, .. }) | Self::Folder(path) | Self::Other(path)) = self;
        path
    }
}

/// Stands for a finished file that nobody can see yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// The temporary file's name, or the upload's id.
    pub(crate) id: String,
    pub(crate) size: u64,
    pub(crate) parts: Vec<String>,
}

/// A file being written. If it is dropped unfinished, nothing is left of it.
pub(crate) trait Draft: Write {
    fn finish(self: Box<Self>) -> io::Result<Receipt>;
}

/// An output folder being made. If it is dropped uncommitted, nothing is left of it.
pub(crate) trait Output {
    /// Where tasks' drafts go.
    fn staging(&self) -> &Path;

    /// Makes the drafts the folder's files, under these names, and adds `_SUCCESS`.
    fn commit(self: Box<Self>, files: Vec<(String, Receipt)>) -> Result<()>;
}

pub(crate) trait FileSystem {
    fn entry(&self, path: &Path) -> io::Result<Option<Entry>>;

    /// The entries of a folder whose names are `wanted`, in any order. None, if it is no folder.
    fn entries(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Entry)>>;

    /// The bytes in a range, which may reach past the end.
    fn read(&self, file: &InputFile, range: Range<u64>) -> io::Result<Box<dyn Read>>;

    /// Starts a task's draft of the file that is to have this path.
    fn draft(&self, path: &Path, staging: &Path, task: TaskId) -> io::Result<Box<dyn Draft>>;

    /// Makes a draft the file at `path`, unless another has been made that. The first one wins,
    /// since its rows may have been read already.
    fn publish_once(&self, path: &Path, staging: &Path, draft: Receipt) -> io::Result<()>;

    /// Fails if `target` exists.
    fn begin_output(&self, target: &Path) -> Result<Box<dyn Output>>;

    fn create_folder(&self, path: &Path) -> io::Result<()>;

    fn remove_folder(&self, path: &Path) -> io::Result<()>;
}

pub(super) fn already_exists(target: &Path) -> firesteel_engine::Error {
    let message = format!("the output folder {} already exists", target.display());
    firesteel_engine::Error::new(firesteel_engine::ErrorKind::AlreadyExists, message)
        .hint("remove it, or save to another path")
}

/// Paths as their bytes, since a file's name need not be UTF-8.
pub(crate) mod raw_path {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    pub(crate) fn serialize<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(path.as_os_str().as_bytes())
    }

    pub(crate) fn deserialize<'de, D: serde::Deserializer<'de>>(
        input: D,
    ) -> Result<PathBuf, D::Error> {
        bytes::Bytes::deserialize(input).map(|bytes| OsStr::from_bytes(&bytes).into())
    }
}
