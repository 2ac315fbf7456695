//! Carries a job's results from the threads that receive them to the thread that waits.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};

use crate::protocol::Updates;
use crate::{BlockId, Claim, Result};

/// A smaller result does not wake the waiting thread, which would only take a core from a slot.
const WORTH_WAKING: u64 = 16 << 10;

pub(super) enum Payload {
    Direct(Vec<Bytes>),
    /// In the driver's block manager, for as long as the claim lives.
    Indirect(BlockId, Claim),
}

pub(super) enum Mail {
    Result { index: u32, payload: Payload, bytes: u64 },
    Updates(Updates),
    Restart,
    End(Result<()>),
}

#[derive(Default)]
pub(super) struct Inbox {
    mail: Mutex<VecDeque<Mail>>,
    arrived: Condvar,
}

impl Inbox {
    pub(super) fn post(&self, mail: Mail) {
        let is_urgent = match &mail {
            Mail::Updates(updates) if updates.is_empty() => return,
            Mail::Result { bytes, .. } => *bytes >= WORTH_WAKING,
            Mail::Updates(_) | Mail::Restart => false,
            Mail::End(_) => true,
        };
        self.mail.lock().push_back(mail);
        if is_urgent {
            self.arrived.notify_one();
        }
    }

    pub(super) fn try_take(&self) -> Option<Mail> {
        self.mail.lock().pop_front()
    }

    pub(super) fn take(&self, deadline: Instant) -> Option<Mail> {
        let mut mail = self.mail.lock();
        if mail.is_empty() {
            self.arrived.wait_until(&mut mail, deadline);
        }
        mail.pop_front()
    }
}
