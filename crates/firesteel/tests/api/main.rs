//! The Rust front, tested as a user would use it. One binary, so that it is linked once.

mod accumulators;
mod bad_input;
mod blame;
mod closures;
mod damage;
mod faults;
mod files;
mod life_of_a_job;
mod memory;
mod pipelines;
mod processes;
mod records;
mod recovery;
mod rollback;
mod shapes;
mod shared_state;
mod storage;
mod text;

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use firesteel::Context;
use firesteel::status::{Event, StageKind};

const CLUSTER: &str = "local-cluster[2,1,1024]";

fn context(master: &str) -> Context {
    Context::new(master).expect("the master is valid")
}

fn on_both_masters(test: impl Fn(&Context)) {
    for master in ["local[3]", CLUSTER] {
        println!("on {master}");
        test(&context(master));
    }
}

/// The stages since the last call: each one's kind and tasks, or none if it was skipped.
fn stages(events: &Receiver<Event>) -> Vec<Option<(StageKind, u32)>> {
    let stage = |event| match event {
        Event::StageStarted { kind, tasks, .. } => Some(Some((kind, tasks))),
        Event::StageSkipped { .. } => Some(None),
        _ => None,
    };
    events.try_iter().filter_map(stage).collect()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to pass");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A seeded runner for property tests.
fn property_runner(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(2027), None);
    TestRunner::new(Config { cases, rng_seed, failure_persistence, ..Config::default() })
}
