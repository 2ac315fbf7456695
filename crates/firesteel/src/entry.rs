//! Where the driver's own binary, started again, becomes an executor.
//!
//! By default that is before `main`, so no line of the program runs twice and test binaries work.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

use firesteel_engine::{CommandLine, Ticket, run_executor};

use crate::plan::load;
use crate::ship::build;

/// An executor is told that this and its entry point are its name. Unlike a variable, that is not
/// inherited by a program that a task starts.
const NAME: &str = "firesteel-executor-at-";

static HAS_INIT: AtomicBool = AtomicBool::new(false);

/// The loader gives it the number of arguments, the arguments and the environment.
type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

unsafe extern "C" {
    // The linker puts these around the section.
    static __init_array_start: [Constructor; 0];
    static __init_array_end: [Constructor; 0];
}

// SAFETY: the loader calls each entry of this section as a `Constructor`. This one needs nothing
// that Rust's own start-up provides but the `SIGPIPE` setting: under glibc the standard library has
// taken the command line by now.
// Miri would call it with no arguments.
#[cfg_attr(not(miri), unsafe(link_section = ".init_array"))]
#[used]
static BEFORE_MAIN: Constructor = before_main;

extern "C" fn before_main(
    count: c_int,
    words: *const *const c_char,
    variables: *const *const c_char,
) {
    if !is_asked("start") {
        return;
    }
    // This never returns to the loader, so the constructors after it are ours to run. C libraries
    // need theirs: without its own, the TLS library does not find the processor's AES instructions.
    let (start, end) = (&raw const __init_array_start, &raw const __init_array_end);
    let length = (end.addr() - start.addr()) / size_of::<Constructor>();
    // SAFETY: the section is an array of constructors, which does not change.
    let all = unsafe { std::slice::from_raw_parts(start.cast::<Constructor>(), length) };
    for later in
        all.iter().skip_while(|entry| !std::ptr::eq(*entry, &raw const BEFORE_MAIN)).skip(1)
    {
        // SAFETY: each is called once, in the loader's order and with its arguments.
        unsafe { later(count, words, variables) };
    }
    serve();
}

/// Makes executors run `main` up to this call, instead of none of it.
///
/// Call it after whatever every process needs, such as a logger or a library's set-up, and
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
    if is_asked("init") {
        serve();
    }
    HAS_INIT.store(true, Ordering::Relaxed);
}

fn is_asked(entry: &str) -> bool {
    std::env::args_os().next().is_some_and(|name| name == *format!("{NAME}{entry}"))
}

fn serve() -> ! {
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
