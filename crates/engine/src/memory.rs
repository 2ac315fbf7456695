//! An executor's memory budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Without a setting, an executor takes this share of what the machine or container has.
const DEFAULT_SHARE: f64 = 0.6;
/// Stored blocks may fill this share of the budget. The rest is for running tasks.
const STORAGE_SHARE: f64 = 0.5;

/// The memory that stored blocks may take.
#[derive(Debug)]
pub(crate) struct MemoryPool {
    capacity: u64,
    used: AtomicU64,
}

impl MemoryPool {
    pub(crate) fn new(budget: Option<u64>) -> Arc<Self> {
        let budget = budget.map_or_else(|| available() as f64 * DEFAULT_SHARE, |set| set as f64);
        Arc::new(Self { capacity: (budget * STORAGE_SHARE) as u64, used: AtomicU64::new(0) })
    }

    /// A lease of `bytes`, if the pool has them.
    pub(crate) fn try_lease(self: &Arc<Self>, bytes: u64) -> Option<Lease> {
        let lease = self.lease(bytes);
        (self.used.load(Ordering::Relaxed) <= self.capacity).then_some(lease)
    }

    /// A lease for memory that is in use already, whether the pool has it or not.
    pub(crate) fn lease(self: &Arc<Self>, bytes: u64) -> Lease {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Lease { pool: self.clone(), bytes }
    }
}

/// Memory counted against a pool until this is dropped.
#[derive(Debug)]
pub(crate) struct Lease {
    pool: Arc<MemoryPool>,
    bytes: u64,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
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
