//! The extension module under the `firesteel` Python package.
//!
//! Python owns the API and the plan of each job. This crate makes Python's objects a kind of batch,
//! so that the `firesteel` crate's operators can combine, join, sort and store them, and it calls
//! the user's functions. `python/firesteel/_native.pyi` describes what it exports.

mod application;
mod chain;
mod column;
mod errors;
mod fingerprint;
mod fold;
mod folders;
mod heap;
mod lines;
mod local_batches;
mod native;
mod pairs;
mod partitioner;
mod pickled;
mod processes;
mod raw;
mod ray;
mod rdd;
mod sampling;
mod shared;
mod site;
mod task;
mod unpickle;
mod waiting;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        application::{Application, set_log_level, submitted_conf},
        chain::Steps,
        column::portable_hash,
        fingerprint::fingerprint,
        folders::{Folder, cached_on_host},
        heap::call_without_gc,
        native::{Constant, Fold, Function, native_builtins},
        pairs::PairRdd,
        pickled::Pickled,
        processes::{run_command, run_executor, serve_workers},
        rdd::{Rdd, tree_levels},
        sampling::{random_seed, sampling, split_samplings, take_sample},
        shared::{Accumulator, Broadcast},
        task::Task,
        waiting::while_waiting,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
