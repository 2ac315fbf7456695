//! An application as its event log tells it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_engine::{Error, ErrorKind, IoContext, Result};

use crate::feed::Feed;
use crate::{api, event_log, page};

/// A replayed event log.
///
/// ```
/// let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/events-v1.jsonl");
/// let history = firesteel_monitor::History::open(log.as_ref())?;
/// assert_eq!(history.get("jobs/0").unwrap()["state"], "succeeded");
/// assert!(history.report()?.starts_with("<!doctype html>"));
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
pub struct History {
    path: PathBuf,
    feed: Arc<Feed>,
}

impl History {
    /// Reads a log, or the newest of a folder, up to its last whole event.
    pub fn open(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { newest_log(path)? } else { path.to_owned() };
        Ok(Self { feed: Arc::new(Feed::replayed(event_log::read(&path)?)), path })
    }

    /// The file that was read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the JSON API answers for a path below `api/`.
    pub fn get(&self, path: &str) -> Option<serde_json::Value> {
        api::answer(&self.feed, path)
    }

    /// The UI with all its data, as one HTML document.
    pub fn report(&self) -> Result<String> {
        page::render(Some(&api::everything(&self.feed)))
    }

    /// Serves the UI on loopback, with the port and the token that `conf` names.
    #[cfg(feature = "server")]
    pub fn serve(&self, conf: &firesteel_engine::Conf) -> Result<crate::Server> {
        crate::Server::start(self.feed.clone(), conf)
    }
}

/// A log's name starts with the time at which its application started.
fn newest_log(folder: &Path) -> Result<PathBuf> {
    let entries = folder.read_dir().cannot(|| format!("list {}", folder.display()))?;
    let paths = entries.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "jsonl")).max().ok_or_else(
        || {
            Error::new(
                ErrorKind::NotFound,
                format!("there is no event log in {}", folder.display()),
            )
            .hint("run a program with spark.eventLog.enabled=true")
        },
    )
}
