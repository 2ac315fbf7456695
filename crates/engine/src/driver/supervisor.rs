//! Keeps a cluster's executors running: admits those that arrive, and replaces those that are lost.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::backend::Backend;
use super::dispatcher::Dispatcher;
use super::door::{Door, News};
use crate::blocks::BlockService;
use crate::net::{Channel, Credentials, Secret, Server, TlsStream};
use crate::protocol::{Hello, Welcome};
use crate::settings::Settings;
use crate::{
    Cause, Error, ErrorKind, ExecutorId, Exit, IoContext, LaunchPlan, Launcher, Program, Result,
    Ticket, log,
};

const TICK: Duration = Duration::from_millis(50);
/// After a failed start the next waits this long, and twice as long after each further one.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A running supervisor. Dropping it ends all executors.
pub(super) struct Cluster {
    news: Sender<News>,
    thread: Option<JoinHandle<()>>,
}

struct Supervisor {
    launcher: Box<dyn Launcher>,
    plan: LaunchPlan,
    settings: Settings,
    welcome: Welcome,
    ticket: Ticket,
    dispatcher: Arc<Mutex<Dispatcher>>,
    blocks: Arc<BlockService>,
    news: (Sender<News>, Receiver<News>),
    /// The executors that have been asked for and have not arrived, each with its deadline.
    awaited: BTreeMap<ExecutorId, Instant>,
    joined: BTreeMap<ExecutorId, SocketAddr>,
    next_executor: ExecutorId,
    next_tick: Instant,
    /// Why the last start failed, how long the pause after it is, and when that ends.
    setback: Option<(String, Duration, Instant)>,
    /// Until then a failed start is the context's error, and need not be logged too.
    has_started: bool,
    /// How many executors have been stopped on their way, and replaced at once.
    stopped_early: u32,
    _server: Server,
}

impl Cluster {
    /// Returns once the executors have arrived.
    pub(super) fn start(
        launcher: Box<dyn Launcher>,
        settings: &Settings,
        program: &Program,
        dispatcher: &Arc<Mutex<Dispatcher>>,
        blocks: &Arc<BlockService>,
    ) -> Result<Self> {
        let (plan, timeout) = (launcher.plan(), settings.network_timeout);
        let secret = Secret::random().cannot(|| "draw the application's secret")?;
        let build = (program.build)()?;
        let credentials = Credentials::new(&secret, Some(&build), timeout)
            .cannot(|| "make the application's certificate")?;
        blocks.use_credentials(credentials.clone());
        let news = crossbeam_channel::unbounded();
        let door = Door {
            news: news.0.clone(),
            blocks: blocks.clone(),
            portable: program.portable.clone(),
            build,
        };
        let server = Server::start(plan.bind, credentials, move |peer| door.greet(peer))
            .cannot(|| format!("listen on {}", plan.bind))?;
        let ticket = Ticket {
            driver: format!("{}:{}", plan.host, server.address().port()),
            secret,
            timeout,
            is_loopback: plan.bind.ip().is_loopback(),
            is_remote: true,
            executor: None,
            slots: None,
            memory: settings.memory,
            scratch: settings.local_dir.clone(),
        };
        let mut supervisor = Supervisor {
            ticket,
            welcome: Welcome {
                id: ExecutorId::default(),
                settings: settings.clone(),
                environment: program.executor.environment.clone(),
                peers: Vec::new(),
            },
            launcher,
            plan,
            settings: settings.clone(),
            dispatcher: dispatcher.clone(),
            blocks: blocks.clone(),
            news: news.clone(),
            awaited: BTreeMap::new(),
            joined: BTreeMap::new(),
            next_executor: ExecutorId(1),
            next_tick: Instant::now() + TICK,
            setback: None,
            has_started: false,
            stopped_early: 0,
            _server: server,
        };
        if let Err(error) = supervisor.await_executors(program.check_signals) {
            // Those that did arrive must be sent away before the launcher waits for them to go.
            let backends = dispatcher.lock().stop();
            backends.into_iter().for_each(Backend::stop);
            let _ = news.0.send(News::Stop);
            while supervisor.step() {}
            return Err(error);
        }
        supervisor.has_started = true;
        let builder = thread::Builder::new().name("firesteel-supervisor".into());
        let thread =
            builder.spawn(move || while supervisor.step() {}).cannot(|| "start a thread")?;
        Ok(Self { news: news.0, thread: Some(thread) })
    }

    /// Says that the executors are about to be sent away, and are not to be replaced.
    pub(super) fn retire(&self) {
        let _ = self.news.send(News::Stop);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.retire();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Supervisor {
    /// Waits for all executors, or for the first and then a while for the others.
    fn await_executors(&mut self, check_signals: fn() -> Result<()>) -> Result<()> {
        let failed = |why: String| Error::new(ErrorKind::ProcessLost, why);
        let (start, timeout) = (Instant::now(), self.settings.start_timeout);
        self.launcher.open(&self.ticket)?;
        self.start_missing()?;
        loop {
            self.step();
            check_signals()?;
            let is_patient = start.elapsed() < self.settings.wait_for_all;
            match (self.joined.len() as u32, &self.setback) {
                (0, Some((why, ..))) if self.awaited.is_empty() && !self.plan.is_by_hand => {
                    return Err(failed(why.clone()));
                }
                (0, _) if start.elapsed() > timeout => return Err(failed(self.overdue())),
                (0, _) => {}
                (joined, setback)
                    if joined < self.plan.executors
                        && is_patient
                        && (setback.is_none() || self.plan.is_by_hand) => {}
                _ => return Ok(()),
            }
        }
    }

    fn overdue(&mut self) -> String {
        let why = self.launcher.obstacle().or(self
            .setback
            .as_ref()
            .map(|(why, ..)| why.clone())
            .filter(|_| self.plan.is_by_hand));
        let why = why.map_or(String::new(), |why| format!(": {why}"));
        let (driver, timeout) = (&self.ticket.driver, self.settings.start_timeout);
        format!(
            "an executor did not reach the driver at {driver} within firesteel.executor.startTimeout ({timeout:?}){why}"
        )
    }

    /// Handles one piece of news, or one tick. Returns whether to go on.
    fn step(&mut self) -> bool {
        match self.news.1.recv_deadline(self.next_tick) {
            Ok(News::Arrived(hello, channel)) => self.admit(hello, *channel),
            Ok(News::Refused(error)) => {
                self.fail_start(format!("an executor was refused: {error}"))
            }
            Ok(News::Disconnected(id, error)) => self.disconnected(id, &error),
            Ok(News::Stop) => {
                // Those that are still on their way would find nobody, and need not be waited for.
                self.awaited.keys().for_each(|&id| _ = self.launcher.stop(id, false));
                return false;
            }
            Err(_) => self.tick(),
        }
        true
    }

    fn tick(&mut self) {
        let now = Instant::now();
        self.next_tick = now + TICK;
        self.dispatcher.lock().tick();
        for (id, exit) in self.launcher.watch() {
            if self.awaited.remove(&id).is_some() {
                // One that was stopped from outside says nothing about whether others can start.
                if exit.cause == Cause::Crash || self.stopped_early == self.plan.executors {
                    self.fail_start(format!("executor {id} could not start: {}", exit.reason));
                } else {
                    self.stopped_early += 1;
                }
            } else if self.joined.remove(&id).is_some() {
                self.dispatcher.lock().lose(id, &exit);
            }
        }
        for (id, _) in Vec::from_iter(self.awaited.extract_if(.., |_, deadline| *deadline < now)) {
            let why = self.overdue();
            self.launcher.stop(id, false);
            self.fail_start(why);
        }
        if self.setback.as_ref().is_none_or(|&(.., until)| until <= now)
            && let Err(error) = self.start_missing()
        {
            self.fail_start(error.message().to_owned());
        }
    }

    fn start_missing(&mut self) -> Result<()> {
        let wanted = if self.plan.is_by_hand { 0 } else { self.plan.executors as usize };
        while self.awaited.len() + self.joined.len() < wanted {
            let id = self.next_executor.advance();
            self.launcher.start(id, Ticket { executor: Some(id), ..self.ticket.clone() })?;
            self.awaited.insert(id, Instant::now() + self.settings.start_timeout);
        }
        Ok(())
    }

    fn fail_start(&mut self, why: String) {
        if self.has_started || self.plan.is_by_hand {
            log!(WARN, "{why}");
        }
        let pause = self.setback.as_ref().map_or(FIRST_PAUSE, |(_, last, _)| 2 * *last);
        let pause = pause.min(LONGEST_PAUSE);
        self.dispatcher.lock().note_obstacle(Some(why.clone()));
        self.setback = Some((why, pause, Instant::now() + pause));
    }

    fn admit(&mut self, hello: Hello, mut channel: Channel<TlsStream>) {
        let id = match hello.executor {
            None => self.next_executor.advance(),
            Some(id) if self.awaited.remove(&id).is_some() => id,
            // It has been given up and replaced.
            Some(_) => return,
        };
        let peers = self.joined.iter().map(|(&id, &address)| (id, address)).collect();
        let news = self.news.0.clone();
        let disconnected = move |error| _ = news.send(News::Disconnected(id, error));
        let welcomed = channel.send(&Welcome { id, peers, ..self.welcome.clone() });
        // It stays locked until the executor is known, so that nothing it says can come before.
        let mut dispatcher = self.dispatcher.lock();
        let backend = welcomed.and_then(|()| {
            Backend::remote(id, channel, &self.blocks, self.dispatcher.clone(), disconnected)
        });
        match backend {
            Ok(backend) => {
                self.joined.insert(id, hello.block_server);
                self.setback = None;
                dispatcher.note_obstacle(None);
                dispatcher.add_executor(id, &hello, backend);
            }
            Err(_) => _ = self.launcher.stop(id, false),
        }
    }

    fn disconnected(&mut self, id: ExecutorId, error: &io::Error) {
        if self.joined.remove(&id).is_none() {
            return;
        }
        if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
            let reason = format!("it sent no heartbeat for {:?}", self.settings.network_timeout);
            self.dispatcher.lock().lose(id, &Exit { reason, cause: Cause::Outside });
            self.launcher.stop(id, false);
        } else {
            let broken =
                || Exit { reason: format!("its connection broke ({error})"), cause: Cause::Crash };
            let exit = self.launcher.stop(id, true).unwrap_or_else(broken);
            self.dispatcher.lock().lose(id, &exit);
        }
    }
}
