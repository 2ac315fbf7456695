//! What an operator does when it may hold no more.
//!
//! Each gathers records while a [`Gauge`] watches its memory, and then moves them to [`Run`]s on
//! disk. No result depends on whether, or where, that happens: `docs/architecture.md` says how.

mod gauge;
mod run;

pub use gauge::count_foreign_heap;
pub(crate) use gauge::{Gauge, fill};
pub(crate) use run::{LazyFile, RunWriter};
pub use run::{Run, RunReader};
