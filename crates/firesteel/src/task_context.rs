//! What a running task can find out about itself.

use firesteel_engine::{Result, StageId, TaskEnv, TaskId};

use crate::{Record, codec};

/// A running task.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// use firesteel::TaskContext;
///
/// let places = sc.range(0..2, 2).map(|_| TaskContext::current().map(|task| task.partition()));
/// assert_eq!(places.collect()?, [Some(0), Some(1)]);
/// assert!(TaskContext::current().is_none());
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone)]
pub struct TaskContext(pub(crate) TaskEnv);

impl TaskContext {
    /// The task that this thread is running. In the driver there is none.
    pub fn current() -> Option<Self> {
        TaskEnv::current().map(Self)
    }

    /// The partition that the task computes.
    pub fn partition(&self) -> usize {
        self.0.task().partition as usize
    }

    /// Its stage.
    pub fn stage(&self) -> StageId {
        self.0.task().stage
    }

    /// How many attempts at the partition came before this one.
    pub fn attempt(&self) -> u32 {
        self.0.task().attempt
    }

    /// An id that no other attempt at any task has.
    pub fn id(&self) -> TaskId {
        self.0.task().id
    }

    /// A [local property](crate::Context::set_local_property) of the thread that submitted the job.
    pub fn local_property(&self, name: &str) -> Option<String> {
        self.0.properties().get(name).cloned()
    }

    /// Whether the job has been cancelled. A long call of a function may check this and give up.
    pub fn is_cancelled(&self) -> bool {
        self.0.check_interrupt().is_err()
    }
}

/// A task of a [barrier stage](crate::Rdd::barrier_map_partitions), which can wait for its peers.
#[derive(Clone)]
pub struct BarrierContext(pub(crate) TaskContext);

impl BarrierContext {
    /// Waits until every task of the stage has called this.
    pub fn barrier(&self) -> Result<()> {
        self.all_gather(&()).map(drop)
    }

    /// Waits likewise, and returns the messages of all tasks in the order of their partitions.
    pub fn all_gather<T: Record>(&self, message: &T) -> Result<Vec<T>> {
        let messages = self.0.0.all_gather(codec::to_bytes(message)?.into())?;
        messages.iter().map(|message| codec::from_bytes(message)).collect()
    }

    /// The address or name of the host that each task runs on, in the order of their partitions.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let hosts = sc.range(0..2, 2).barrier_map_partitions(|task, _| Ok([task.hosts()?]));
    /// assert_eq!(hosts.collect()?, [["127.0.0.1"; 2]; 2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn hosts(&self) -> Result<Vec<String>> {
        self.0.0.peer_hosts()
    }
}

impl std::ops::Deref for BarrierContext {
    type Target = TaskContext;

    fn deref(&self) -> &TaskContext {
        &self.0
    }
}
