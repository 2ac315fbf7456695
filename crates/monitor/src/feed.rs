//! Takes events from the scheduler, and folds them in only when somebody looks or many are waiting.

use std::sync::{OnceLock, Weak};
use std::time::Instant;

use firesteel_engine::{Driver, Event, log};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::event_log::{Entry, Writer};
use crate::model::{Micros, Model};
use crate::progress::Terminal;

/// At so many, the thread that brings an event does the work, so that the queue stays short.
const MAX_WAITING: usize = 2048;

pub(crate) struct Feed {
    /// None for a log that is replayed, where no time passes.
    started: Option<Instant>,
    waiting: Mutex<Vec<Entry>>,
    readers: Mutex<Readers>,
    has_terminal: bool,
    pub(crate) driver: OnceLock<Weak<Driver>>,
}

struct Readers {
    model: Model,
    log: Option<Writer>,
    terminal: Option<Terminal>,
}

impl Feed {
    pub(crate) fn live(model: Model, log: Option<Writer>, terminal: Option<Terminal>) -> Self {
        Self {
            started: Some(Instant::now()),
            waiting: Mutex::default(),
            has_terminal: terminal.is_some(),
            readers: Mutex::new(Readers { model, log, terminal }),
            driver: OnceLock::new(),
        }
    }

    pub(crate) fn replayed(model: Model) -> Self {
        Self { started: None, ..Self::live(model, None, None) }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.started.is_some()
    }

    fn now(&self) -> Micros {
        self.started.map_or(0, |started| started.elapsed().as_micros() as Micros)
    }

    pub(crate) fn push(&self, event: Event) {
        // Bars must be gone before the action returns and the program prints.
        let is_urgent = self.has_terminal && matches!(event, Event::JobEnded { .. });
        let mut waiting = self.waiting.lock();
        waiting.push(Entry { at: self.now(), event });
        if is_urgent || waiting.len() >= MAX_WAITING {
            drop(waiting);
            self.refresh(None);
        }
    }

    /// The model as of now.
    pub(crate) fn model(&self) -> MappedMutexGuard<'_, Model> {
        MutexGuard::map(self.catch_up(), |readers| &mut readers.model)
    }

    /// Brings the log and the terminal up to date. The bars point to the UI once they are told of it.
    pub(crate) fn refresh(&self, ui_url: Option<&str>) {
        let Readers { model, terminal, .. } = &mut *self.catch_up();
        terminal.iter_mut().for_each(|terminal| terminal.draw(model, ui_url));
    }

    fn catch_up(&self) -> MutexGuard<'_, Readers> {
        let mut readers = self.readers.lock();
        let entries = std::mem::take(&mut *self.waiting.lock());
        let lasting =
            entries.iter().filter(|entry| !matches!(entry.event, Event::TaskProgressed { .. }));
        if let Some(log) = readers.log.as_mut().filter(|_| !entries.is_empty())
            && let Err(error) = log.write(lasting)
        {
            log!(WARN, "the event log {} ends here: {error}", log.path.display());
            readers.log = None;
        }
        entries.into_iter().for_each(|Entry { at, event }| readers.model.apply(at, event));
        readers.model.pass_time(self.now());
        readers
    }
}
