//! An executor's one memory budget, for the engine, the cache and the workers together.
//!
//! Stored blocks and running tasks each have a share, which they keep to by their own counts. What
//! those counts miss, such as a user's own objects, shows in the resident size of the processes.
//! When that passes the budget, both shares shrink.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Without a setting, an executor takes this share of what the machine or container has.
const DEFAULT_SHARE: f64 = 0.6;
/// The share of the budget for stored blocks.
const STORAGE_SHARE: f64 = 0.4;
/// The share for one operator in each slot, all slots together. A task may run two such operators,
/// and sorting takes room of its own.
const OPERATOR_SHARE: f64 = 0.22;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(10);

/// How much an operator that gathers records may hold before it spills.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allowance {
    /// The limit now.
    pub bytes: u64,
    /// The limit when the executor is over its budget. It is never lower.
    pub least: u64,
}

#[derive(Debug)]
pub(crate) struct Budget {
    total: f64,
    stored: AtomicU64,
    watch: Mutex<Watch>,
}

#[derive(Debug)]
struct Watch {
    /// The executor's own process and its workers, each with its resident size when it was idle.
    processes: Vec<(u32, u64)>,
    sampled: Instant,
    in_use: u64,
}

impl Budget {
    pub(crate) fn size(setting: Option<u64>) -> u64 {
        setting.unwrap_or_else(|| (available() as f64 * DEFAULT_SHARE) as u64)
    }

    pub(crate) fn total(&self) -> u64 {
        self.total as u64
    }

    pub(crate) fn new(setting: Option<u64>) -> Arc<Self> {
        let total = Self::size(setting) as f64;
        let watch = Mutex::new(Watch { processes: Vec::new(), sampled: Instant::now(), in_use: 0 });
        let budget = Arc::new(Self { total, stored: AtomicU64::new(0), watch });
        budget.watch_process(std::process::id());
        budget
    }

    /// Counts whatever a process grows by from now on, until it ends.
    pub(crate) fn watch_process(&self, process: u32) {
        self.watch.lock().processes.extend(private_bytes(process).map(|idle| (process, idle)));
    }

    /// The memory in use, as a fraction of the budget.
    fn load(&self) -> f64 {
        self.in_use() as f64 / self.total
    }

    pub(crate) fn in_use(&self) -> u64 {
        let watch = &mut *self.watch.lock();
        if watch.sampled.elapsed() > SAMPLE_INTERVAL {
            (watch.sampled, watch.in_use) = (Instant::now(), 0);
            watch.processes.retain(|&(process, idle)| {
                private_bytes(process)
                    .map(|bytes| watch.in_use += bytes.saturating_sub(idle))
                    .is_some()
            });
        }
        watch.in_use
    }

    pub(crate) fn allowance(&self, slots: u32) -> Allowance {
        let full = (self.total * OPERATOR_SHARE) as u64 / u64::from(slots);
        Allowance { bytes: if self.load() > 1.0 { full / 4 } else { full }, least: full / 4 }
    }

    /// Whether stored blocks may take `more` bytes than they do.
    pub(crate) fn has_room(&self, more: u64) -> bool {
        // The share shrinks from all of it at the budget to nothing at a fifth over.
        let share = STORAGE_SHARE * ((1.2 - self.load()) / 0.2).clamp(0.0, 1.0);
        (self.stored.load(Ordering::Relaxed) + more) as f64 <= self.total * share
    }

    /// Counts memory as stored, whether there is room or not.
    pub(crate) fn lease(self: &Arc<Self>, bytes: u64) -> Lease {
        self.stored.fetch_add(bytes, Ordering::Relaxed);
        Lease { budget: self.clone(), bytes }
    }
}

/// Memory that counts as stored until this is dropped.
#[derive(Debug)]
pub(crate) struct Lease {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.budget.stored.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A process's resident memory, less the pages that files back. None once it has ended.
fn private_bytes(process: u32) -> Option<u64> {
    let pages = std::fs::read_to_string(format!("/proc/{process}/statm")).ok()?;
    let mut pages = pages.split(' ').skip(1).map(|count| count.parse::<u64>().ok());
    let (resident, from_files) = (pages.next()??, pages.next()??);
    Some(resident.saturating_sub(from_files) * rustix::param::page_size() as u64)
}

/// The machine's memory, or the container's limit if that is lower.
fn available() -> u64 {
    let info = rustix::system::sysinfo();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let unified = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let unified = std::path::Path::new("/sys/fs/cgroup").join(unified);
    (unified.ancestors().map(|group| group.join("memory.max")))
        .chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()])
        .filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok())
        .fold(info.totalram * u64::from(info.mem_unit), u64::min)
}
