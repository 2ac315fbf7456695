//! Where the driver's own binary, started again, becomes an executor.
//!
//! By default that is before `main`, so no line of the program runs twice and test binaries work.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

use firesteel_engine::{CommandLine, Ticket, run_executor};

use super::build;
use crate::plan::load;

/// An executor is told that this and its entry point are its name. Unlike a variable, that is not
/// inherited by a program that a task starts.
const NAME: &str = "firesteel-executor-at-";

static HAS_INIT: AtomicBool = AtomicBool::new(false);

// SAFETY: the loader calls each entry of this section with the C ABI, and this one ignores its
// arguments. It needs nothing that Rust's own start-up provides but the `SIGPIPE` setting: under
// glibc the standard library has taken the command line by now.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        serve_if_asked("start");
    }
    before_main
};

/// Makes executors run `main` up to this call, instead of none of it.
///
/// Call it after whatever every process needs, such as a logger or a C++ library's set-up, and
/// before the first [`Context`](crate::Context). In the driver it returns at once; in an executor,
/// never.
///
/// ```
/// // Set up logging here.
/// firesteel::init();
/// let sc = firesteel::Context::new("local[2]")?;
/// # Ok::<(), firesteel::Error>(())
/// ```
pub fn init() {
    serve_if_asked("init");
    HAS_INIT.store(true, Ordering::Relaxed);
}

fn serve_if_asked(entry: &str) {
    if std::env::args_os().next().is_none_or(|name| name != *format!("{NAME}{entry}")) {
        return;
    }
    // SAFETY: ignoring a signal installs no code. Rust does the same before an ordinary `main`.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    if let Err(error) = Ticket::read(std::io::stdin().lock())
        .and_then(|ticket| run_executor(&ticket, &build()?, load, None))
    {
        eprintln!("firesteel executor: {error}");
        std::process::exit(1);
    }
    std::process::exit(0);
}

/// Starts this binary again as an executor.
pub(crate) fn executor_command() -> CommandLine {
    let entry = if HAS_INIT.load(Ordering::Relaxed) { "init" } else { "start" };
    CommandLine {
        // This names the running file, even if a new build has replaced it on disk.
        program: "/proc/self/exe".into(),
        arguments: std::env::args_os().skip(1).collect(),
        name: Some(format!("{NAME}{entry}").into()),
        environment: Vec::new(),
    }
}
