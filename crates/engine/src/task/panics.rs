//! Turns a panic in a task into an error that says where it happened.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::TaskEnv;
use crate::{Error, ErrorKind, Result};

thread_local! {
    /// The place of this thread's latest panic, and its stack if `RUST_BACKTRACE` asks for that.
    static LATEST: Cell<Option<(String, Backtrace)>> = const { Cell::new(None) };
}

/// From now on a task's panic is not printed, since its job reports it. Other threads' are.
pub(super) fn take_over_reports() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match (panic.location(), TaskEnv::current()) {
            (Some(place), Some(_)) if cfg!(panic = "unwind") => {
                LATEST.set(Some((format!(" at {place}"), Backtrace::capture())));
            }
            _ => earlier(panic),
        }));
    });
}

/// Runs some of a task's work. A panic ends that task alone: all it had touched is dropped with it.
///
/// ```
/// let error = firesteel_engine::catch_panic::<()>(|| panic!("no luck")).unwrap_err();
/// assert!(error.message().ends_with("no luck"));
/// ```
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(as_error(panic)))
}

#[cold]
fn as_error(panic: Box<dyn std::any::Any + Send>) -> Error {
    let panic = match panic.downcast::<Error>() {
        Ok(error) => return *error,
        Err(other) => other,
    };
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let (place, stack) = LATEST.take().unwrap_or((String::new(), Backtrace::disabled()));
    let error = Error::new(ErrorKind::Function, format!("a function panicked{place}: {text}"));
    match stack.status() {
        BacktraceStatus::Captured => error.with_trace(users_frames(&stack.to_string())),
        _ => error,
    }
}

/// A frame is a numbered line with a symbol, and perhaps one more with a file.
fn users_frames(stack: &str) -> String {
    const NOT_THE_USERS: [&str; 7] =
        ["firesteel", "firesteel_engine", "std", "core", "alloc", "stacker", "psm"];
    let mut is_users = false;
    let lines = stack.lines().filter(|line| {
        if let Some((_, symbol)) = line.split_once(": ") {
            let owner = symbol.trim_start_matches(['<', '&']).split_once("::");
            is_users = owner.is_some_and(|(name, _)| {
                !NOT_THE_USERS.contains(&name) && !name.starts_with("__") && !name.contains(' ')
            });
        }
        is_users
    });
    Vec::from_iter(lines).join("\n")
}
