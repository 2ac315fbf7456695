//! A running task, as its code sees it. It is the same on a thread and in a worker process.

mod env;
mod link;
mod panics;
mod pieces;
mod runner;
mod spill;
mod updates;
mod writer;

pub use env::TaskEnv;
pub(crate) use link::{ExecutorLink, InProcess, Reply, Request};
pub use panics::catch_panic;
pub use pieces::Pieces;
pub(crate) use runner::{LoadedStage, run_task};
pub use spill::{Extent, SpillFile};
pub use updates::UpdateScope;
pub use writer::BlockWriter;
pub(crate) use writer::result_too_large;
