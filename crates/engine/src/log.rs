//! Logging, through `tracing`. A program that has no subscriber of its own gets one on standard error.

use std::sync::{LazyLock, OnceLock};

use parking_lot::RwLock;
use tracing::Dispatch;
use tracing::level_filters::LevelFilter;

use crate::{Error, ErrorKind, Result};

static LEVEL: RwLock<LevelFilter> = RwLock::new(LevelFilter::WARN);

static CLEAR_TERMINAL: OnceLock<fn(&mut dyn FnMut())> = OnceLock::new();

/// Has `around` make room on the terminal for each line that is logged, which it is given to write.
#[doc(hidden)]
pub fn share_terminal(around: fn(&mut dyn FnMut())) {
    let _ = CLEAR_TERMINAL.set(around);
}

/// Sets how much firesteel logs in this process, by one of log4j's names. The default is `WARN`.
///
/// ```
/// firesteel_engine::set_log_level("error")?;
/// assert!(firesteel_engine::set_log_level("loud").is_err());
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
pub fn set_log_level(name: &str) -> Result<()> {
    *LEVEL.write() = match name.trim().to_ascii_uppercase().as_str() {
        "ALL" | "TRACE" => LevelFilter::TRACE,
        "DEBUG" => LevelFilter::DEBUG,
        "INFO" => LevelFilter::INFO,
        "WARN" => LevelFilter::WARN,
        "ERROR" | "FATAL" => LevelFilter::ERROR,
        "OFF" => LevelFilter::OFF,
        _ => {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("unknown log level `{name}`"),
            )
            .hint("use ALL, TRACE, DEBUG, INFO, WARN, ERROR, FATAL or OFF"));
        }
    };
    Ok(())
}

/// Runs `emit` under a subscriber, if the level is wanted. It is for [`log!`](crate::log).
#[doc(hidden)]
pub fn with_subscriber(level: tracing::Level, emit: impl Fn()) {
    // It is never made the global one, which a program may still want to set.
    static OWN: LazyLock<Dispatch> = LazyLock::new(|| {
        let format = tracing_subscriber::fmt().with_writer(std::io::stderr).without_time();
        format.with_max_level(LevelFilter::TRACE).into()
    });
    if level <= *LEVEL.read() {
        let is_heard =
            tracing::dispatcher::get_default(|now| !now.is::<tracing::subscriber::NoSubscriber>());
        let mut write =
            || if is_heard { emit() } else { tracing::dispatcher::with_default(&OWN, &emit) };
        CLEAR_TERMINAL.get().map(|around| around(&mut write)).unwrap_or_else(write);
    }
}

/// Logs a formatted message at a level such as `WARN`.
///
/// ```
/// firesteel_engine::log!(INFO, "executor {} has joined", 1);
/// ```
#[macro_export]
macro_rules! log {
    ($level:ident, $($message:tt)+) => {
        $crate::with_subscriber($crate::tracing::Level::$level, || {
            $crate::tracing::event!(target: "firesteel", $crate::tracing::Level::$level, $($message)+)
        })
    };
}
