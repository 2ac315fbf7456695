//! Master URLs: where executors run.

use std::num::NonZero;
use std::str::FromStr;

use crate::{Error, ErrorKind, Result};

pub(crate) const MAX_SLOTS: u32 = 4096;

/// Where an application's executors run.
///
/// ```
/// use firesteel_engine::Master;
///
/// let master: Master = "local[4, 2]".parse()?;
/// assert_eq!(master, Master::Local { slots: 4, max_failures: 2 });
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Master {
    /// One executor, in the driver's process.
    Local {
        /// Tasks run at once.
        slots: u32,
        /// Attempts that a task gets.
        max_failures: u32,
    },
    /// Executor processes on this machine, which talk as if each were a host.
    LocalCluster {
        /// How many there are.
        executors: u32,
        /// Tasks that each runs at once.
        slots: u32,
        /// The memory budget of each.
        megabytes: u32,
    },
    /// Other hosts, through the [`Launcher`](crate::Launcher) that this URL names.
    Cluster(String),
}

impl Master {
    /// Tasks run at once by all executors together, if the URL says.
    pub(crate) fn total_slots(&self) -> Option<u32> {
        match *self {
            Self::Local { slots, .. } => Some(slots),
            Self::LocalCluster { executors, slots, .. } => Some(executors.saturating_mul(slots)),
            Self::Cluster(_) => None,
        }
    }

    fn parse(url: &str) -> Option<Self> {
        if url == "slurm"
            || ["k8s://", "ray://", "listen://"].iter().any(|start| url.starts_with(start))
        {
            return Some(Self::Cluster(url.to_owned()));
        }
        let (name, arguments) = match url.split_once('[') {
            Some((name, rest)) => {
                (name, rest.strip_suffix(']')?.split(',').map(str::trim).collect())
            }
            None => (url, Vec::new()),
        };
        let count = |text: &str| text.parse().ok().map(NonZero::<u32>::get);
        let cores = |text: &str| match text {
            "*" => Some(crate::host::cores()),
            _ => count(text),
        };
        Some(match (name, &arguments[..]) {
            ("local", []) => Self::Local { slots: 1, max_failures: 1 },
            ("local", [n]) => Self::Local { slots: cores(n)?, max_failures: 1 },
            ("local", [n, f]) => Self::Local { slots: cores(n)?, max_failures: count(f)? },
            ("local-cluster", [e, c, mb]) => {
                Self::LocalCluster { executors: count(e)?, slots: count(c)?, megabytes: count(mb)? }
            }
            _ => return None,
        })
    }
}

impl FromStr for Master {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        let invalid = |message| Error::new(ErrorKind::InvalidArgument, message);
        let master = Self::parse(url.trim()).ok_or_else(|| {
            invalid(format!("unknown master `{url}`")).hint(
                "use local, local[N], local[*], local[N,ATTEMPTS] or local-cluster[EXECUTORS,CORES,MB], \
                 with numbers of 1 or more; or slurm, k8s://URL, ray://ADDRESS or listen://HOST:PORT",
            )
        })?;
        if master.total_slots() > Some(MAX_SLOTS) {
            let message = format!("master `{url}` asks for over {MAX_SLOTS} slots on one machine");
            return Err(invalid(message).hint("use local[*] for one slot per core"));
        }
        Ok(master)
    }
}
