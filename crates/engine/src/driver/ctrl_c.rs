//! Turns Ctrl-C into a cancelled job, in programs that have no handler of their own.
//!
//! Our handler is installed only while a job runs. At all other times Ctrl-C ends the process.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering};

use libc::{SIG_DFL, SIGINT, c_int, sighandler_t};
use parking_lot::Mutex;

static PRESSES: AtomicU64 = AtomicU64::new(0);
static WATCHES: Mutex<usize> = Mutex::new(0);

extern "C" fn count_press(_: c_int) {
    PRESSES.fetch_add(1, Ordering::Relaxed);
}

pub(super) struct Watch {
    presses_before: u64,
}

impl Watch {
    pub(super) fn new() -> Self {
        let presses_before = PRESSES.load(Ordering::Relaxed);
        let mut watches = WATCHES.lock();
        *watches += 1;
        replace_handler(SIG_DFL, count_press as *const () as sighandler_t);
        Self { presses_before }
    }

    pub(super) fn was_pressed(&self) -> bool {
        PRESSES.load(Ordering::Relaxed) != self.presses_before
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watches = WATCHES.lock();
        *watches -= 1;
        if *watches == 0 {
            replace_handler(count_press as *const () as sighandler_t, SIG_DFL);
        }
    }
}

fn replace_handler(expected: sighandler_t, new: sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction`, and both pointers are valid or null. `new` is the
    // default or `count_press`, which does one atomic addition and so may run in any thread's midst.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGINT, std::ptr::null(), &mut action);
        if action.sa_sigaction == expected {
            action.sa_sigaction = new;
            // A second press ends the process, should the first not be enough.
            action.sa_flags = libc::SA_RESTART | libc::SA_RESETHAND;
            libc::sigaction(SIGINT, &action, std::ptr::null_mut());
        }
    }
}
