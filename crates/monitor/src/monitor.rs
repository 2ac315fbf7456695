//! Watches a running application.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use firesteel_engine::{Conf, Driver, IoContext, Observer, Result, log};
use parking_lot::Mutex;

use crate::event_log::Writer;
use crate::feed::Feed;
use crate::header::Header;
use crate::model::Model;
use crate::progress::{Bar, Terminal, bars};
use crate::status::StatusTracker;

/// A driver that is killed loses at most so much of its event log.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

/// All that reads one application's events, as its settings ask.
///
/// ```
/// let monitor = firesteel_monitor::Monitor::start(&Default::default())?;
/// assert!(monitor.status().jobs().is_empty() && monitor.event_log().is_none());
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
pub struct Monitor {
    feed: Arc<Feed>,
    event_log: Option<PathBuf>,
    ui_url: Option<String>,
    shows_progress: bool,
    /// Each ends a thread when it is dropped.
    threads: Mutex<Vec<Box<dyn Send>>>,
    process: u32,
}

impl Monitor {
    /// Checks the settings, and opens the event log and the UI's port.
    pub fn start(conf: &Conf) -> Result<Self> {
        let (header, shows_progress) =
            (Header::new(conf)?, conf.flag("spark.ui.showConsoleProgress")? != Some(false));
        let (log, terminal) =
            (Writer::create(conf, &header)?, shows_progress.then(Terminal::open).flatten());
        let event_log = log.as_ref().map(|log| log.path.clone());
        event_log.iter().for_each(|path| log!(INFO, "events are logged to {}", path.display()));
        let needs_refreshing = log.is_some() || terminal.is_some();
        let feed = Arc::new(Feed::live(Model::new(header), log, terminal));
        let (threads, process) = (Mutex::default(), std::process::id());
        let mut monitor = Self { feed, event_log, ui_url: None, shows_progress, threads, process };
        monitor.start_ui(conf)?;
        if needs_refreshing {
            monitor.start_refreshing()?;
        }
        Ok(monitor)
    }

    #[cfg(feature = "server")]
    fn start_ui(&mut self, conf: &Conf) -> Result<()> {
        if conf.flag("spark.ui.enabled")? != Some(false) {
            let server = crate::Server::start(self.feed.clone(), conf)?;
            log!(INFO, "the UI is at {}", server.url());
            self.ui_url = Some(server.url().to_owned());
            self.threads.get_mut().push(Box::new(server));
        }
        Ok(())
    }

    #[cfg(not(feature = "server"))]
    fn start_ui(&mut self, conf: &Conf) -> Result<()> {
        if conf.flag("spark.ui.enabled")? == Some(true) {
            log!(
                WARN,
                "there is no UI, since this program was built without firesteel's feature `ui`"
            );
        }
        Ok(())
    }

    fn start_refreshing(&mut self) -> Result<()> {
        let (feed, ui_url, (alive, dropped)) =
            (self.feed.clone(), self.ui_url.clone(), mpsc::channel::<()>());
        let refresh = move || {
            while dropped.recv_timeout(REFRESH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                feed.refresh(ui_url.as_deref());
            }
        };
        let builder = thread::Builder::new().name("firesteel-monitor".into());
        builder.spawn(refresh).cannot(|| "start a thread")?;
        self.threads.get_mut().push(Box::new(alive));
        Ok(())
    }

    /// What the driver is to tell its events to.
    pub fn observer(&self) -> Observer {
        let feed = self.feed.clone();
        Box::new(move |event| feed.push(event))
    }

    /// Lets the UI cancel this driver's jobs.
    pub fn attach(&self, driver: &Arc<Driver>) {
        let _ = self.feed.driver.set(Arc::downgrade(driver));
    }

    /// The state of jobs, stages and executors.
    pub fn status(&self) -> StatusTracker {
        StatusTracker(self.feed.clone())
    }

    /// The progress bars that a front should show now, where there is no terminal to draw them on.
    pub fn progress(&self) -> Vec<Bar> {
        if self.shows_progress { bars(&self.feed.model()) } else { Vec::new() }
    }

    /// Where the UI is, with its token.
    pub fn ui_url(&self) -> Option<&str> {
        self.ui_url.as_deref()
    }

    /// The file that events are written to.
    pub fn event_log(&self) -> Option<&Path> {
        self.event_log.as_deref()
    }

    /// Completes the event log and closes the UI. It may be repeated.
    pub fn stop(&self) {
        // A forked child has none of the threads, and must not write its copy of the events.
        if self.process != std::process::id() {
            return std::mem::forget(
                self.threads.try_lock().map(|mut all| std::mem::take(&mut *all)),
            );
        }
        self.threads.lock().clear();
        self.feed.refresh(None);
    }
}
