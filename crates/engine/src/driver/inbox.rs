//! Carries a job's results from the threads that receive them to the thread that waits.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};

use crate::{BlockId, Claim, ExecutorId, Result};

/// A smaller result does not wake the waiting thread, which would only take a core from a slot.
const WORTH_WAKING: u64 = 16 << 10;

pub(super) enum Payload {
    Direct(Vec<Bytes>),
    Indirect { holder: ExecutorId, block: BlockId, claim: Claim },
}

/// What one accepted task brings.
pub(super) struct Delivery {
    pub(super) result: Option<(u32, Payload)>,
    pub(super) bytes: u64,
    pub(super) accumulated: Vec<(u64, Bytes)>,
}

pub(super) enum Mail {
    Delivery(Delivery),
    End(Result<()>),
}

#[derive(Default)]
pub(super) struct Inbox {
    mail: Mutex<VecDeque<Mail>>,
    arrived: Condvar,
}

impl Inbox {
    pub(super) fn post(&self, mail: Mail) {
        let is_urgent = !matches!(&mail, Mail::Delivery(small) if small.bytes < WORTH_WAKING);
        self.mail.lock().push_back(mail);
        if is_urgent {
            self.arrived.notify_one();
        }
    }

    pub(super) fn take(&self, deadline: Instant) -> Option<Mail> {
        let mut mail = self.mail.lock();
        if mail.is_empty() {
            self.arrived.wait_until(&mut mail, deadline);
        }
        mail.pop_front()
    }
}
