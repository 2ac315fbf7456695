//! The settings that the scheduler obeys.

use std::time::Duration;

/// How patient the scheduler is, and whom it serves first.
///
/// ```
/// use firesteel_scheduler::Policy;
///
/// let policy = Policy { is_fair: true, ..Policy::default() };
/// assert_eq!(policy.max_failures, 4);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// A job fails when one of its tasks has ended in an error this often.
    pub max_failures: u32,
    /// A job fails when fetch failures end this many attempts of a stage with no progress between.
    pub max_stage_attempts: u32,
    /// How long tasks wait for the executor that has their cached input.
    pub locality_wait: Duration,
    /// How long a stage waits for enough executors to join.
    pub slot_timeout: Duration,
    /// There will never be more slots, so a barrier stage that needs more fails at once.
    pub max_slots: u32,
    /// For how long a failing executor gets no tasks, or none to use it regardless.
    pub exclusion: Option<Duration>,
    /// When a slow task gets a second copy, if ever.
    pub speculation: Option<Speculation>,
    /// Whether jobs share the slots evenly. Otherwise the oldest is served first.
    pub is_fair: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_failures: 4,
            max_stage_attempts: 4,
            locality_wait: Duration::from_secs(3),
            slot_timeout: Duration::from_secs(120),
            max_slots: u32::MAX,
            exclusion: Some(Duration::from_secs(600)),
            speculation: None,
            is_fair: false,
        }
    }
}

/// When a running task counts as slow.
#[derive(Clone, Copy, Debug)]
pub struct Speculation {
    /// This share of its stage's tasks must have finished.
    pub quantile: f64,
    /// It must have run this many times as long as their median.
    pub multiplier: f64,
    /// And at least this long.
    pub min_runtime: Duration,
}

impl Default for Speculation {
    fn default() -> Self {
        Self { quantile: 0.9, multiplier: 3.0, min_runtime: Duration::from_millis(100) }
    }
}
