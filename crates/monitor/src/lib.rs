//! Shows what an application is doing: progress bars, the status tracker, event logs and the web UI.
//!
//! All of them read one model, which is the engine's event stream folded into jobs, stages and
//! executors. A [`Monitor`] keeps it up to date as events happen, and a [`History`] builds it from
//! an event log.

mod api;
mod event_log;
mod feed;
mod header;
mod history;
mod model;
mod monitor;
mod page;
mod progress;
#[cfg(feature = "server")]
mod prometheus;
#[cfg(feature = "server")]
mod server;
mod status;
mod words;

pub use history::History;
pub use monitor::Monitor;
pub use progress::Bar;
#[cfg(feature = "server")]
pub use server::Server;
pub use status::{ExecutorInfo, JobInfo, StageInfo, StatusTracker};
