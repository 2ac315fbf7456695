//! Feeds the scheduler with events and carries out its actions. Nothing here blocks.
//!
//! This file takes the driver's own requests. What executors report is taken in by `reports`.

mod actions;
mod reports;

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use crossbeam_channel::Sender;
use firesteel_scheduler::{self as scheduler, JobOptions, Loss, Policy, Scheduler};
use foldhash::HashMap;

use self::actions::Occasion;
use super::backend::Backend;
use super::failures::stopped;
use super::inbox::Inbox;
use super::ledger::Ledger;
use super::stages::ActiveStage;
use crate::blocks::{BlockService, Owner};
use crate::claim::Chore;
use crate::protocol::{Hello, JobProperties, ResultUse, ToExecutor};
use crate::settings::Settings;
use crate::{
    Cause, Error, ErrorKind, Event, ExecutorId, Exit, Generation, Graph, JobId, Lineage, Node,
    Observer, RddId, Recipe, Result, StageId, log,
};

struct ActiveJob {
    root: Node,
    inbox: Arc<Inbox>,
    properties: JobProperties,
    result_bytes: u64,
    /// Why it fails, even if all its tasks have succeeded.
    verdict: Option<Error>,
}

pub(super) struct Dispatcher {
    scheduler: Scheduler<Node>,
    started: Instant,
    settings: Settings,
    blocks: Arc<BlockService>,
    backends: BTreeMap<ExecutorId, Backend>,
    jobs: BTreeMap<JobId, ActiveJob>,
    stages: HashMap<StageId, ActiveStage>,
    ledger: Ledger,
    /// What each live executor has said of itself.
    hosts: HashMap<ExecutorId, Hello>,
    /// Those of the latest stages, for errors.
    stage_names: BTreeMap<StageId, String>,
    observer: Observer,
    subscribers: Vec<mpsc::Sender<Event>>,
    cleaner: Sender<Chore>,
    next_job: JobId,
    /// What keeps new executors from joining.
    obstacle: Option<String>,
    is_stopped: bool,
}

impl Dispatcher {
    pub(super) fn new(
        policy: Policy,
        settings: &Settings,
        blocks: Arc<BlockService>,
        observer: Observer,
        cleaner: Sender<Chore>,
    ) -> Self {
        Self {
            scheduler: Scheduler::new(policy),
            started: Instant::now(),
            settings: settings.clone(),
            blocks,
            backends: BTreeMap::new(),
            jobs: BTreeMap::new(),
            stages: HashMap::default(),
            ledger: Ledger::default(),
            hosts: HashMap::default(),
            stage_names: BTreeMap::new(),
            observer,
            subscribers: Vec::new(),
            cleaner,
            next_job: JobId::default(),
            obstacle: None,
            is_stopped: false,
        }
    }

    pub(super) fn add_executor(&mut self, executor: ExecutorId, hello: &Hello, backend: Backend) {
        if self.is_stopped {
            return backend.stop();
        }
        let Hello { slots, memory, block_server, .. } = *hello;
        self.blocks.add_peer(executor, block_server);
        self.tell_remote_executors(&ToExecutor::PeerJoined(executor, block_server));
        self.backends.insert(executor, backend);
        log!(INFO, "executor {executor} has joined from {} with {slots} slots", hello.host);
        self.hosts.insert(executor, hello.clone());
        self.emit(Event::ExecutorJoined { executor, host: hello.host.clone(), slots, memory });
        self.handle(scheduler::Event::ExecutorJoined { executor, slots });
    }

    pub(super) fn lose(&mut self, executor: ExecutorId, Exit { reason, cause }: &Exit) {
        let Some(backend) = self.backends.remove(&executor) else { return };
        backend.stop();
        self.blocks.remove_peer(executor);
        self.tell_remote_executors(&ToExecutor::PeerLost(executor));
        let place = self.whereabouts(executor);
        self.hosts.remove(&executor);
        log!(WARN, "executor {executor}{place} was lost: {reason}");
        self.emit(Event::ExecutorLost { executor, reason: reason.clone() });
        let error =
            Error::new(ErrorKind::ProcessLost, format!("executor {executor} was lost: {reason}"))
                .hint("look for a crash in native code, a call to exit, or the OOM killer");
        let loss = if *cause == Cause::Outside { Loss::External } else { Loss::Crashed };
        let occasion = Occasion { lost: Some((executor, (error, place))), ..Occasion::default() };
        self.handle_on(scheduler::Event::ExecutorLost(executor, loss), occasion);
    }

    pub(super) fn slots(&self) -> u32 {
        self.hosts.values().map(|hello| hello.slots).sum()
    }

    pub(super) fn note_obstacle(&mut self, obstacle: Option<String>) {
        self.obstacle = obstacle;
    }

    pub(super) fn tick(&mut self) {
        self.handle(scheduler::Event::Tick);
    }

    pub(super) fn check_running(&self) -> Result<()> {
        if self.is_stopped { Err(stopped()) } else { Ok(()) }
    }

    pub(super) fn submit(
        &mut self,
        root: Node,
        partitions: Vec<u32>,
        properties: JobProperties,
    ) -> Result<(JobId, Arc<Inbox>)> {
        self.check_running()?;
        let (job, inbox) = (self.next_job.advance(), Arc::new(Inbox::default()));
        let [group, description] = [JobProperties::GROUP, JobProperties::DESCRIPTION]
            .map(|name| properties.local.get(name).cloned());
        self.emit(Event::JobStarted { job, name: root.label().to_string(), group, description });
        let options = JobOptions {
            pool: properties.local.get(JobProperties::POOL).cloned(),
            has_effects: properties.results == ResultUse::Effects,
        };
        let (node, mailbox) = (root.clone(), inbox.clone());
        let active =
            ActiveJob { root: node, inbox: mailbox, properties, result_bytes: 0, verdict: None };
        self.jobs.insert(job, active);
        self.handle(scheduler::Event::JobSubmitted { job, root, partitions, options });
        for (stage, root, tasks) in self.scheduler.waiting_stages(job) {
            let (name, graph) = (root.label().to_string(), Graph::of(&root, &[]));
            self.emit(Event::StagePlanned { stage, job, name, tasks, graph });
        }
        Ok((job, inbox))
    }

    pub(super) fn cancel_where(&mut self, matches: impl Fn(JobId, &JobProperties) -> bool) {
        let chosen = self.jobs.iter().filter(|(id, job)| matches(**id, &job.properties));
        for job in chosen.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.handle(scheduler::Event::JobCancelled(job));
        }
    }

    pub(super) fn unpin(&mut self, rdd: RddId) {
        self.handle(scheduler::Event::Unpinned(rdd));
    }

    /// Frees a node's blocks everywhere, whether a stage needs them or not.
    pub(super) fn free(&mut self, rdd: RddId) {
        self.ledger.forget(rdd);
        self.handle(scheduler::Event::OutputDropped(rdd));
    }

    /// Frees the blocks of something that no longer exists.
    pub(super) fn forget(&mut self, owner: Owner) {
        match owner {
            Owner::Rdd(rdd) => {
                self.ledger.forget(rdd);
                self.handle(scheduler::Event::NodeDropped(rdd));
            }
            Owner::Result(_) => self.remove_own_blocks(owner),
        }
    }

    pub(super) fn scheduler(&self) -> &Scheduler<Node> {
        &self.scheduler
    }

    /// Cuts a node off from its ancestors, unless a rollback has voided what was saved of it.
    pub(super) fn cut(&mut self, node: &Node, saved: Generation, recipe: Recipe) -> bool {
        let is_current = self.scheduler.generation(node.id()) == saved;
        if is_current {
            node.cut(recipe);
            self.handle(scheduler::Event::Checkpointed(node.id()));
        }
        is_current
    }

    /// They are out of reach at once, so that a stage that writes them anew cannot lose its own.
    fn remove_own_blocks(&self, owner: Owner) {
        if let Some(blocks) = self.blocks.manager.remove(owner) {
            let _ = self.cleaner.send(Chore::Discard(Box::new(blocks)));
        }
    }

    pub(super) fn tell_remote_executors(&self, message: &ToExecutor) {
        let remote = self.backends.values().filter(|b| matches!(b, Backend::Remote { .. }));
        remote.for_each(|backend| backend.send(message.clone()));
    }

    pub(super) fn subscribe(&mut self) -> mpsc::Receiver<Event> {
        let (subscriber, events) = mpsc::channel();
        self.subscribers.push(subscriber);
        events
    }

    /// Fails all jobs, and returns the backends for the caller to stop without the lock.
    pub(super) fn stop(&mut self) -> Vec<Backend> {
        let was_running = !std::mem::replace(&mut self.is_stopped, true);
        while let Some((&id, job)) = self.jobs.iter_mut().next_back() {
            job.verdict = Some(stopped());
            self.handle(scheduler::Event::JobCancelled(id));
        }
        if was_running {
            self.emit(Event::ApplicationEnded);
        }
        self.subscribers.clear();
        std::mem::take(&mut self.backends).into_values().collect()
    }

    /// Words such as ` on node7`, if executors are on other hosts.
    fn whereabouts(&self, executor: ExecutorId) -> String {
        let host = self.hosts.get(&executor).filter(|_| self.settings.is_on_cluster);
        host.map_or(String::new(), |hello| format!(" on {}", hello.host))
    }

    fn emit(&mut self, event: Event) {
        self.subscribers.retain(|subscriber| subscriber.send(event.clone()).is_ok());
        (self.observer)(event);
    }

    fn send(&self, executor: ExecutorId, message: ToExecutor) {
        if let Some(backend) = self.backends.get(&executor) {
            backend.send(message);
        }
    }

    fn handle(&mut self, event: scheduler::Event<Node>) {
        self.handle_on(event, Occasion::default());
    }
}
