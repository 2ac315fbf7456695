//! Ties the life of stored blocks to the life of a value in the driver.

use std::sync::atomic::{AtomicBool, Ordering};

use crossbeam_channel::Sender;

use crate::RddId;
use crate::blocks::Owner;

/// Keeps a group of blocks on every executor. Dropping the claim frees them.
///
/// The freeing is left to the driver's cleaner thread, so a claim may be dropped anywhere, even
/// while the scheduler is locked.
#[derive(Debug)]
pub struct Claim {
    owner: Owner,
    /// Most nodes never store a block, and should not wake the cleaner.
    has_blocks: AtomicBool,
    cleaner: Sender<Option<Owner>>,
}

impl Claim {
    pub(crate) fn new(owner: Owner, cleaner: Sender<Option<Owner>>) -> Self {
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
            // After `stop` there is no cleaner, and nothing left to clean.
            let _ = self.cleaner.send(Some(self.owner));
        }
    }
}
