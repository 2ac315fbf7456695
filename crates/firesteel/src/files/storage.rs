//! Finds the file system that a path is on, in the driver or in a task.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_engine::{Error, ErrorKind, IoContext, Result, TaskEnv};

use super::local::Local;
use super::system::{Entry, FileSystem, InputFile};
use crate::plan::Application;

pub(super) type Options = BTreeMap<String, String>;

/// The way to files.
#[derive(Clone)]
pub(crate) enum Storage {
    Driver(Application),
    Task(TaskEnv),
}

/// A path's scheme and what follows it, if it is a URL.
pub(super) fn split_url(path: &Path) -> Option<(&str, &str)> {
    path.to_str()?
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains('/') && *scheme != "file")
}

/// A path as tasks are given it: a URL as it is, and anything else as an absolute path.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    if split_url(path).is_some() {
        return Ok(path.to_owned());
    }
    let bytes = path.as_os_str().as_bytes();
    let local = bytes.strip_prefix(b"file://").or(bytes.strip_prefix(b"file:")).unwrap_or(bytes);
    std::path::absolute(OsStr::from_bytes(local))
        .cannot(|| format!("use the path `{}`", path.display()))
}

/// A resolved path as a URL.
pub fn url_of(path: &Path) -> String {
    format!("{}{}", if split_url(path).is_some() { "" } else { "file:" }, path.display())
}

impl Storage {
    pub(crate) fn system(&self, path: &Path) -> Result<Arc<dyn FileSystem>> {
        let Some((scheme, rest)) = split_url(path) else { return Ok(Arc::new(Local)) };
        if !["s3", "s3a", "s3n", "gs", "abfs", "abfss"].contains(&scheme) {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("{scheme}:// is not supported"),
            )
            .hint("use s3://, gs://, abfs:// or a path on a mounted file system"));
        }
        let options = match self {
            Self::Driver(application) => application.refresh_storage_options(),
            Self::Task(task) => task.storage().clone(),
        };
        open_bucket(scheme, rest.split('/').next().unwrap_or(rest), options)
    }

    pub(crate) fn entry(&self, path: &Path) -> Result<Option<Entry>> {
        self.system(path)?.entry(path).cannot(|| format!("read {}", path.display()))
    }

    pub(super) fn read(&self, file: &InputFile, range: Range<u64>) -> Result<Box<dyn Read>> {
        let opened = self.system(&file.path)?.read(file, range);
        opened.cannot(|| format!("read {}", file.path.display())).map_err(on_every_host)
    }
}

/// Adds the likely cause of a path that the driver saw and a task does not.
pub(crate) fn on_every_host(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => error.hint(
            "the path must stay in place while jobs run, and on a cluster be the same on every \
             host: use a shared file system or an object store",
        ),
        _ => error,
    }
}

#[cfg(feature = "object-stores")]
use super::bucket::open as open_bucket;

#[cfg(not(feature = "object-stores"))]
fn open_bucket(scheme: &str, _: &str, _: Options) -> Result<Arc<dyn FileSystem>> {
    Err(Error::new(
        ErrorKind::InvalidArgument,
        format!("this program was built without support for {scheme}://"),
    )
    .hint("turn on the feature `object-stores` of the firesteel crate"))
}
