//! What a task's code knows about itself and can reach.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};

use super::updates::Collectors;
use super::{ExecutorLink, Pieces, Reply, Request};
use crate::protocol::StageDescription;
use crate::{
    Allowance, BlockId, CachedObject, Error, ErrorKind, Eviction, Note, Result, Selection,
    ShuffleId, Task, TaskMetrics,
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

thread_local! {
    static CURRENT: RefCell<Option<TaskEnv>> = const { RefCell::new(None) };
}

/// A handle to a running task.
#[derive(Clone)]
pub struct TaskEnv(Arc<Shared>);

struct Shared {
    task: Task,
    stage: Arc<StageDescription>,
    link: Arc<dyn ExecutorLink>,
    has_ended: AtomicBool,
    failure: Mutex<Option<Error>>,
    metrics: Mutex<TaskMetrics>,
    notes: Mutex<Vec<Note>>,
    progress_told: Mutex<Instant>,
    collectors: Mutex<Collectors>,
}

impl TaskEnv {
    /// Makes the task this thread's current one, until [`end`](Self::end).
    pub(crate) fn begin(
        task: Task,
        stage: Arc<StageDescription>,
        link: Arc<dyn ExecutorLink>,
    ) -> Self {
        let env = Self(Arc::new(Shared {
            task,
            stage,
            link,
            has_ended: AtomicBool::new(false),
            failure: Mutex::default(),
            metrics: Mutex::default(),
            notes: Mutex::default(),
            progress_told: Mutex::new(Instant::now()),
            collectors: Mutex::default(),
        }));
        CURRENT.set(Some(env.clone()));
        env
    }

    pub(crate) fn end(&self) {
        self.0.has_ended.store(true, Ordering::Relaxed);
        *self.collectors() = Collectors::default();
        CURRENT.set(None);
    }

    /// The task that this thread is running, if any.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Which attempt at which partition of which stage this is.
    pub fn task(&self) -> Task {
        self.0.task
    }

    /// The local properties of the thread that submitted the job.
    pub fn properties(&self) -> &std::collections::BTreeMap<String, String> {
        &self.0.stage.properties.local
    }

    /// The job's [`environment`](crate::JobProperties::environment).
    pub fn environment(&self) -> &[u8] {
        &self.0.stage.properties.environment
    }

    /// The job's [`storage`](crate::JobProperties::storage).
    pub fn storage(&self) -> &std::collections::BTreeMap<String, String> {
        &self.0.stage.properties.storage
    }

    /// The job's [`application`](crate::JobProperties::application).
    pub fn application(&self) -> u64 {
        self.0.stage.properties.application
    }

    /// Fails once the task should stop. Every batch passes through here.
    pub fn check_interrupt(&self) -> Result<()> {
        if self.0.link.is_killed() || self.0.has_ended.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the task was killed"));
        }
        Ok(())
    }

    /// Makes the task fail with `error`, whatever a user's code does with it on the way out.
    pub fn fail(&self, error: Error) {
        self.0.failure.lock().get_or_insert(error);
    }

    /// The error that [`fail`](Self::fail) was first given, if any.
    pub fn check_failure(&self) -> Result<()> {
        self.0.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Counts records that the task has read from a source, a shuffle or the cache.
    pub fn count_records(&self, count: usize) -> Result<()> {
        self.metrics().records += count as u64;
        let mut told = self.0.progress_told.lock();
        if told.elapsed() >= PROGRESS_INTERVAL {
            *told = Instant::now();
            let records = self.metrics().records;
            self.call(Request::Progress(records))?;
        }
        Ok(())
    }

    /// Adds a note to the task's report.
    pub fn remark(&self, note: Note) {
        self.0.notes.lock().push(note);
    }

    pub(super) fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.0.notes.lock())
    }

    pub(super) fn collectors(&self) -> MutexGuard<'_, Collectors> {
        self.0.collectors.lock()
    }

    /// The pieces of a block, from this executor or from whoever holds it.
    pub fn block(&self, id: BlockId) -> Result<Option<Pieces>> {
        match self.call(Request::Block(id))? {
            Reply::Pieces(found) => Ok(Some(Pieces::new(self, found))),
            Reply::Nothing => Ok(None),
            other => Err(other.unexpected()),
        }
    }

    /// The selected pieces of a shuffle, in map order and then in the order of writing.
    pub fn shuffle(&self, shuffle: ShuffleId, selection: Selection) -> Result<Pieces> {
        let found = match self.call(Request::Shuffle(shuffle, selection))? {
            Reply::Pieces(found) => found,
            other => return Err(other.unexpected()),
        };
        let mut metrics = self.metrics();
        for found in &found {
            let length = found.piece.location.length();
            metrics.shuffle_read_bytes += length;
            metrics.remote_read_bytes += if found.is_remote { length } else { 0 };
        }
        Ok(Pieces::new(self, found))
    }

    /// Waits until every task of this barrier stage has called, and returns all their messages.
    pub fn all_gather(&self, message: Bytes) -> Result<Vec<Bytes>> {
        self.gather(Request::AllGather(message))
    }

    /// The address or name of the host of each task of this barrier stage, by partition.
    pub fn peer_hosts(&self) -> Result<Vec<String>> {
        let hosts = self.gather(Request::Locate)?;
        Ok(hosts.iter().map(|host| String::from_utf8_lossy(host).into_owned()).collect())
    }

    fn gather(&self, request: Request) -> Result<Vec<Bytes>> {
        match self.call(request)? {
            Reply::Gathered(messages) => Ok(messages),
            other => Err(other.unexpected()),
        }
    }

    /// Asks for memory for a block that the task is building, at the cost of other RDDs' blocks. It is
    /// held until the block is stored or the task ends.
    pub fn reserve(&self, block: BlockId, bytes: u64) -> Result<bool> {
        match self.call(Request::Reserve(block, bytes))? {
            Reply::Granted(is_granted) => Ok(is_granted),
            other => Err(other.unexpected()),
        }
    }

    pub(super) fn reserve_if_free(&self, bytes: u64) -> bool {
        self.0.link.in_process().is_some_and(|executor| executor.reserve(bytes))
    }

    /// How much an operator of this task may hold.
    pub fn allowance(&self) -> Result<Allowance> {
        match self.call(Request::Allowance)? {
            Reply::Allowance(allowance) => Ok(allowance),
            other => Err(other.unexpected()),
        }
    }

    /// A file with the bytes of a broadcast, which all workers of the executor can map.
    pub fn block_as_file(&self, id: BlockId) -> Result<Arc<Path>> {
        self.path(Request::AsFile(id))
    }

    pub(super) fn path(&self, request: Request) -> Result<Arc<Path>> {
        match self.call(request)? {
            Reply::File(path) => Ok(path),
            other => Err(other.unexpected()),
        }
    }

    /// Whether blocks can be kept as live values, which needs the executor's own process.
    pub fn can_hold_objects(&self) -> bool {
        self.0.link.in_process().is_some()
    }

    /// A block that this executor keeps as live values.
    pub fn object(&self, id: BlockId) -> Option<Arc<dyn CachedObject>> {
        self.0.link.in_process()?.object(id)
    }

    /// Stores live values that take `bytes` of memory, if this task [can](Self::can_hold_objects).
    pub fn put_object(
        &self,
        id: BlockId,
        object: Arc<dyn CachedObject>,
        bytes: u64,
        eviction: Eviction,
    ) {
        if let Some(executor) = self.0.link.in_process() {
            executor.put_object(id, object, bytes, eviction);
        }
    }

    pub(crate) fn call(&self, request: Request) -> Result<Reply> {
        self.check_interrupt()?;
        self.0.link.call(request).map_err(|error| self.note(error))
    }

    /// Records a fetch failure, so that it is reported as one whatever a user's code makes of it.
    pub fn note(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::FetchFailed {
            self.fail(error.clone());
        }
        error
    }

    pub(crate) fn stage(&self) -> &StageDescription {
        &self.0.stage
    }

    pub(crate) fn metrics(&self) -> MutexGuard<'_, TaskMetrics> {
        self.0.metrics.lock()
    }
}
