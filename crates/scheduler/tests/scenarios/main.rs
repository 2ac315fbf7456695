//! Stories of events and the exact actions that follow. `launch 1.0 on 2` is the task for
//! partition 0 of stage 1, on executor 2.

mod barriers;
mod harness;
mod lost_output;
mod overlapping_attempts;
mod placement;
mod planning;
mod retries;
mod rollback;
