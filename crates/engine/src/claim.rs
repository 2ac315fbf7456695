//! Ties the life of stored blocks to the life of values in the driver.
//!
//! The freeing is left to the driver's cleaner thread, so those values may be dropped anywhere, even
//! while the scheduler is locked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::Sender;
use foldhash::HashSet;
use parking_lot::Mutex;

use crate::RddId;
use crate::blocks::Owner;

/// Work for the cleaner thread. After `stop` there is no cleaner, and nothing left to clean.
pub(crate) enum Chore {
    Free(Owner),
    Unpin(RddId),
    /// Blocks that nobody can find any more, whose files are yet to be deleted.
    Discard(Box<dyn Send>),
    Stop,
}

/// An id under which blocks may be stored on every executor. Dropping the claim frees them.
#[derive(Debug)]
pub struct Claim {
    owner: Owner,
    /// Most nodes never store a block, and should not wake the cleaner.
    has_blocks: AtomicBool,
    cleaner: Sender<Chore>,
}

impl Claim {
    pub(crate) fn new(owner: Owner, cleaner: Sender<Chore>) -> Self {
        Self { owner, has_blocks: AtomicBool::new(false), cleaner }
    }

    pub(crate) fn expect_blocks(&self) {
        self.has_blocks.store(true, Ordering::Relaxed);
    }

    /// The id under which the blocks are stored.
    pub fn id(&self) -> RddId {
        match self.owner {
            Owner::Rdd(id) => id,
            Owner::Result(task) => RddId(task.0),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if *self.has_blocks.get_mut() {
            let _ = self.cleaner.send(Chore::Free(self.owner));
        }
    }
}

/// What a node stores.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Output {
    #[default]
    Nothing,
    Shuffle,
    Cache,
    /// A cache that could not be computed again, and so stays as long as its node does.
    OnlyCopy,
}

/// Keeps a node's output, and those that it would be computed from.
///
/// Users' handles hold pins. Lineage itself does not, so a long loop keeps its recipes but not its
/// old rounds' data.
pub(crate) struct Pin {
    id: RddId,
    cleaner: Sender<Chore>,
    state: Mutex<(Output, Vec<Arc<Pin>>)>,
}

impl Pin {
    pub(crate) fn new(claim: &Claim, parents: Vec<Arc<Self>>) -> Arc<Self> {
        let state = Mutex::new((Output::Nothing, parents));
        Arc::new(Self { id: claim.id(), cleaner: claim.cleaner.clone(), state })
    }

    pub(crate) fn set_output(&self, output: Output) {
        self.state.lock().0 = output;
    }

    pub(crate) fn release_all(&self) {
        self.state.lock().1.clear();
    }

    /// Lets go of the ancestors, now that the node's own output is complete. A cache may be evicted,
    /// so it keeps the shuffles that its own stage reads.
    pub(crate) fn release_ancestors(&self) {
        let (output, mut unvisited) = self.state.lock().clone();
        let (mut shuffles, mut seen) = (Vec::new(), HashSet::default());
        while let Some(pin) = unvisited.pop().filter(|_| output != Output::Shuffle) {
            let (output, parents) = pin.state.lock().clone();
            match output {
                _ if !seen.insert(pin.id) => {}
                Output::Nothing => unvisited.extend(parents),
                Output::Shuffle => shuffles.push(pin),
                Output::Cache | Output::OnlyCopy => {}
            }
        }
        self.state.lock().1 = shuffles;
    }
}

/// Takes ancestors apart in a loop; the derived drop would recurse once per node.
impl Drop for Pin {
    fn drop(&mut self) {
        let (output, mut parents) = std::mem::take(self.state.get_mut());
        if matches!(output, Output::Shuffle | Output::Cache) {
            let _ = self.cleaner.send(Chore::Unpin(self.id));
        }
        while let Some(parent) = parents.pop() {
            if let Some(mut parent) = Arc::into_inner(parent) {
                parents.append(&mut parent.state.get_mut().1);
            }
        }
    }
}
