//! Worker processes, for fronts whose tasks cannot share a process, as Python's cannot.
//!
//! An executor starts one fork server: a single-threaded process that has loaded the front and
//! does nothing but fork. Each slot asks it for a worker and talks to that over a socket pair, so
//! there is no address that anyone else could connect to.

mod fork_server;
mod handles;
mod protocol;
mod tasks;

pub use fork_server::{Forked, serve_forks};
pub(crate) use handles::{ForkServer, Worker};
pub use tasks::serve_tasks;
