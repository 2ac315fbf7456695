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
//! let mut scheduler = Scheduler::new(1);
//! scheduler.handle(Event::ExecutorJoined { executor: ExecutorId(0), slots: 2 });
//! let job = Event::JobSubmitted { job: JobId(0), root: Numbers, partitions: vec![0] };
//! assert!(matches!(scheduler.handle(job).last(), Some(Action::LaunchTask { .. })));
//! ```

mod cache_locations;
mod dag_scheduler;
mod ids;
mod lineage;
mod map_output_tracker;
mod outputs;
mod protocol;
mod scheduler;
mod survey;
mod task_scheduler;
mod task_set;

pub use ids::{ExecutorId, JobId, RddId, ShuffleId, StageId, TaskId};
pub use lineage::{Dependency, Lineage, Mapping};
pub use map_output_tracker::{MapStatus, MapStatuses};
pub use protocol::{Action, Event, JobFailure, RemotePartition, StageKind, Task, TaskOutcome};
pub use scheduler::Scheduler;
