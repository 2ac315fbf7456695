//! Launchers for the cluster managers that people already have. Firesteel has no daemons of its own.
//!
//! Each one starts, watches and stops executors for the engine, which decides when one is lost.

#[cfg(feature = "kubernetes")]
mod kubernetes;
mod listen;
mod network;
mod slurm;

use firesteel_engine::{Conf, Error, ErrorKind, Launcher, Program, Result};

pub use crate::network::plan;

/// The launcher for a master URL. Under `slurm` this waits for an allocation, if it needs one.
///
/// ```
/// # use firesteel_engine::*;
/// # fn example(conf: &Conf, program: &Program) -> Result<()> {
/// let connect = |url: &str| firesteel_cluster::launcher(url, conf, program);
/// let driver = Driver::start(conf, program, Box::new(drop), connect)?;
/// # Ok(()) }
/// ```
pub fn launcher(url: &str, conf: &Conf, program: &Program) -> Result<Box<dyn Launcher>> {
    let lacking = |what, hint| Error::new(ErrorKind::InvalidArgument, what).hint(hint);
    match url.split_once("://").unwrap_or((url, "")) {
        ("slurm", _) => Ok(Box::new(slurm::Slurm::new(conf, program)?)),
        ("listen", address) => Ok(Box::new(listen::Listen::new(address, conf)?)),
        #[cfg(feature = "kubernetes")]
        ("k8s", server) => Ok(Box::new(kubernetes::Kubernetes::new(server, conf)?)),
        ("ray", _) => {
            Err(lacking("only Python programs run on Ray", "use slurm, k8s:// or listen://"))
        }
        _ => Err(lacking(
            "this program was built without support for Kubernetes",
            "turn on the feature `kubernetes` of the firesteel crate",
        )),
    }
}

/// What a manager that enforces memory must grant beyond an executor's budget: idle workers and
/// what users' code holds.
fn overhead(conf: &Conf, budget: u64) -> Result<u64> {
    Ok(conf.size("spark.executor.memoryOverhead", 1 << 20)?.unwrap_or((budget / 4).max(384 << 20)))
}
