//! The scheduling decisions of firesteel, as a pure state machine.
//!
//! [`Scheduler::handle`] takes an [`Event`] and returns the [`Action`]s that follow from it. There
//! are no sockets, threads, clocks or user types here, so the same events always give the same
//! actions. The DAG scheduler cuts jobs into stages; the task scheduler places their tasks.
//!
//! ```
//! use firesteel_scheduler::*;
//!
//! #[derive(Clone, Debug)]
//! struct Numbers;
//!
//! impl Lineage for Numbers {
//!     fn id(&self) -> RddId { RddId(0) }
//!     fn partitions(&self) -> u32 { 1 }
//!     fn dependencies(&self) -> Vec<Dependency<Self>> { Vec::new() }
//! }
//!
//! let (mut scheduler, now) = (Scheduler::new(Policy::default()), std::time::Duration::ZERO);
//! scheduler.handle(now, Event::ExecutorJoined { executor: ExecutorId(0), slots: 2 });
//! let (job, options) = (JobId(0), JobOptions::default());
//! let job = Event::JobSubmitted { job, root: Numbers, partitions: vec![0], options };
//! assert!(matches!(scheduler.handle(now, job).last(), Some(Action::LaunchTask { .. })));
//! ```

mod action;
mod cache_locations;
mod dag_scheduler;
mod event;
mod executors;
mod ids;
mod lineage;
mod map_output_tracker;
mod outputs;
mod policy;
mod provenance;
mod retries;
mod scheduler;
mod stage;
mod survey;
mod task_scheduler;
mod task_set;

pub use action::{Action, JobFailure, Kept, StageKind, StageStart, Task};
pub use cache_locations::CachedPartition;
pub use event::{Event, JobOptions, Loss, Missing, TaskOutcome};
pub use ids::{ExecutorId, Generation, JobId, RddId, ShuffleId, StageId, TaskId};
pub use lineage::{Dependency, Lineage, Mapping};
pub use map_output_tracker::{MapStatus, MapStatuses};
pub use policy::{Policy, Speculation};
pub use scheduler::Scheduler;
