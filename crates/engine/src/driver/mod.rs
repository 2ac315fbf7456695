//! The driver: the shell around the pure scheduler, which turns its actions into messages.

mod accumulators;
mod backend;
mod barrier;
mod ctrl_c;
mod dispatcher;
mod door;
mod failures;
mod inbox;
mod job;
mod ledger;
mod stages;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::thread;

use bytes::Bytes;
use crossbeam_channel::Sender;
use parking_lot::Mutex;

pub use self::accumulators::Accumulate;
use self::accumulators::Accumulators;
use self::backend::Backend;
use self::dispatcher::Dispatcher;
pub use self::job::{Job, JobResult, Progress, ResultPieces};
use self::supervisor::Cluster;
use crate::blocks::{BlockService, Owner, Query};
use crate::claim::Chore;
use crate::launch::LocalCluster;
use crate::protocol::{DRIVER, Hello, JobProperties, ToExecutor};
use crate::settings::{Settings, policy};
use crate::{
    BlockId, Claim, Conf, Event, Generation, IoContext, JobId, Launcher, Lineage, Master, Node,
    Observer, Program, RddId, Recipe, Result,
};

/// One application: its scheduler and its executors. Dropping it stops them.
pub struct Driver {
    master: Master,
    settings: Settings,
    check_signals: fn() -> Result<()>,
    /// Whichever thread has an event locks this and acts on it. No thread is the scheduler's own,
    /// so a slot that finishes a task has its next one without a context switch.
    dispatcher: Arc<Mutex<Dispatcher>>,
    blocks: Arc<BlockService>,
    accumulators: Accumulators,
    cleaner: Sender<Chore>,
    next_id: AtomicU64,
    slots: AtomicU32,
    cluster: Mutex<Option<Cluster>>,
    process: u32,
}

impl Driver {
    /// Checks the settings and starts the executors of `spark.master`. For a cluster, `connect`
    /// is given its URL.
    pub fn start(
        conf: &Conf,
        program: &Program,
        observer: Observer,
        connect: impl FnOnce(&str) -> Result<Box<dyn Launcher>>,
    ) -> Result<Arc<Self>> {
        let master: Master = conf.get("spark.master").unwrap_or("local[*]").parse()?;
        let settings = Settings::new(conf, &master)?;
        conf.get("spark.log.level").map_or(Ok(()), crate::set_log_level)?;
        let policy = policy(conf, &master)?;
        let (cleaner, chores) = crossbeam_channel::unbounded();
        let blocks = BlockService::new(DRIVER, &settings);
        let dispatcher =
            Dispatcher::new(policy, &settings, blocks.clone(), observer, cleaner.clone());
        let driver = Arc::new(Self {
            master,
            check_signals: program.check_signals,
            dispatcher: Arc::new(Mutex::new(dispatcher)),
            blocks,
            settings,
            accumulators: Accumulators::default(),
            cleaner,
            next_id: AtomicU64::new(0),
            slots: AtomicU32::new(0),
            cluster: Mutex::new(None),
            process: std::process::id(),
        });

        let dispatcher = driver.dispatcher.clone();
        let clean = move || {
            for chore in chores {
                match chore {
                    Chore::Free(owner) => dispatcher.lock().forget(owner),
                    Chore::Unpin(rdd) => dispatcher.lock().unpin(rdd),
                    Chore::Discard(blocks) => drop(blocks),
                    Chore::Stop => return,
                }
            }
        };
        let builder = thread::Builder::new().name("firesteel-cleaner".into());
        builder.spawn(clean).cannot(|| "start a thread")?;

        driver.start_executors(program, connect)?;
        Ok(driver)
    }

    fn start_executors(
        &self,
        program: &Program,
        connect: impl FnOnce(&str) -> Result<Box<dyn Launcher>>,
    ) -> Result<()> {
        let Self { dispatcher, blocks, settings, .. } = self;
        let launcher = match self.master {
            Master::Local { slots, .. } => {
                let backend = Backend::local(blocks, slots, program, Arc::downgrade(dispatcher))?;
                let (host, block_server) = ("localhost".to_owned(), ([127, 0, 0, 1], 0).into());
                let memory = blocks.manager.budget.total();
                let hello = Hello { executor: None, host, slots, memory, block_server };
                dispatcher.lock().add_executor(DRIVER, &hello, backend);
                self.slots.store(slots, Ordering::Relaxed);
                return Ok(());
            }
            Master::LocalCluster { executors, slots, megabytes } => {
                let (command, memory) = (program.executor.clone(), u64::from(megabytes) << 20);
                Box::new(LocalCluster {
                    command,
                    executors,
                    slots,
                    memory,
                    processes: Default::default(),
                })
            }
            Master::Cluster(ref url) => connect(url)?,
        };
        let planned = launcher.plan().slots;
        *self.cluster.lock() =
            Some(Cluster::start(launcher, settings, program, dispatcher, blocks)?);
        let joined = || dispatcher.lock().slots();
        self.slots.store(planned.unwrap_or_else(joined).max(1), Ordering::Relaxed);
        Ok(())
    }

    /// Where the executors run.
    pub fn master(&self) -> &Master {
        &self.master
    }

    /// The slots that it started with. Executors come and go, but partitions must not.
    pub fn slots(&self) -> u32 {
        self.slots.load(Ordering::Relaxed)
    }

    /// The value of `spark.default.parallelism`, if it was set.
    pub fn configured_parallelism(&self) -> Option<u32> {
        self.settings.default_parallelism
    }

    /// A fresh id for a node, a broadcast or an accumulator.
    pub fn claim(&self) -> Claim {
        let id = RddId(self.next_id.fetch_add(1, Ordering::Relaxed));
        Claim::new(Owner::Rdd(id), self.cleaner.clone())
    }

    /// Submits a job that computes these partitions of `root`.
    pub fn submit(
        self: &Arc<Self>,
        root: Node,
        partitions: Vec<u32>,
        properties: JobProperties,
    ) -> Result<Job> {
        if self.process != std::process::id() {
            let message = "a context cannot be used in a process forked from the one that made it";
            return Err(crate::Error::new(crate::ErrorKind::Stopped, message).hint("use threads"));
        }
        let ctrl_c = ctrl_c::Watch::new();
        let (id, inbox) = self.dispatcher.lock().submit(root, partitions, properties)?;
        Ok(Job::new(self.clone(), id, inbox, ctrl_c))
    }

    /// Cancels the running jobs that match.
    pub fn cancel(&self, matches: impl Fn(JobId, &JobProperties) -> bool) {
        self.dispatcher.lock().cancel_where(matches);
    }

    /// Stores a block that tasks can read for as long as `claim` lives.
    pub fn put_block(&self, claim: &Claim, block: BlockId, pieces: Vec<Bytes>) -> Result<()> {
        claim.expect_blocks();
        self.blocks.manager.put_bytes(block, pieces.into_iter().map(Ok))
    }

    /// The pieces of a block that [`put_block`](Self::put_block) stored, unless it has been freed.
    pub fn block(&self, block: BlockId) -> Option<impl Iterator<Item = Result<Bytes>> + use<>> {
        let found = self.blocks.manager.find(&Query::whole(block))?;
        Some(found.into_iter().map(|found| found.piece.read()))
    }

    /// Frees the blocks stored under an id, everywhere.
    pub fn free(&self, id: RddId) {
        self.dispatcher.lock().free(id);
    }

    /// Frees the executors' copies of the driver's blocks. They are fetched again if needed.
    pub fn free_copies(&self, id: RddId) {
        self.dispatcher.lock().tell_remote_executors(&ToExecutor::Free(Owner::Rdd(id)));
    }

    /// The latest rollback of all.
    pub fn latest_generation(&self) -> Generation {
        self.dispatcher.lock().scheduler().latest_generation()
    }

    /// The generation under which a node's partitions are stored now.
    pub fn generation(&self, node: &Node) -> Generation {
        self.dispatcher.lock().scheduler().generation(node.id())
    }

    /// Whether a rollback after `since` has reached anything that a node is computed from.
    pub fn has_changed(&self, node: &Node, since: Generation) -> bool {
        self.latest_generation() > since
            && node.ancestry().any(|node| self.generation(&node) > since)
    }

    /// Replaces a node's operator and ancestors with a recipe that reads what was saved of it.
    /// Returns false, and does nothing, if that is of an old generation.
    pub fn cut(&self, node: &Node, saved: Generation, recipe: Recipe) -> bool {
        self.dispatcher.lock().cut(node, saved, recipe)
    }

    /// Has tasks' updates for `id` merged into `accumulator`, for as long as that lives.
    pub fn register_accumulator(&self, id: u64, accumulator: Weak<dyn Accumulate>) {
        self.accumulators.register(id, accumulator);
    }

    /// Every event from now on. They pile up until they are received or the receiver is dropped.
    pub fn subscribe(&self) -> mpsc::Receiver<Event> {
        self.dispatcher.lock().subscribe()
    }

    /// Fails if [`stop`](Self::stop) has been called.
    pub fn check_running(&self) -> Result<()> {
        self.dispatcher.lock().check_running()
    }

    /// Cancels all jobs, ends all processes and removes all scratch files. It may be repeated.
    pub fn stop(&self) {
        // A forked child shares our sockets, and must not shut them down as it exits.
        if self.process != std::process::id() {
            return std::mem::forget(self.cluster.try_lock().map(|mut cluster| cluster.take()));
        }
        let mut cluster = self.cluster.lock();
        let backends = self.dispatcher.lock().stop();
        cluster.iter().for_each(Cluster::retire);
        backends.into_iter().for_each(Backend::stop);
        *cluster = None;
        let _ = self.cleaner.send(Chore::Stop);
        self.blocks.close();
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.stop();
    }
}
