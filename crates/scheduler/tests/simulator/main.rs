//! Drives the real scheduler through random lineage, jobs and faults, all drawn from a seed.
//!
//! `SEEDS=0..1000000 cargo test --release --test simulator` runs other seeds than the usual ones.
//! With one seed and `--nocapture`, it prints every event and action.

mod cluster;
mod graph;
mod referee;
mod world;

use world::World;

#[test]
fn every_job_gives_the_answer_of_a_clean_run_or_a_true_reason() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..3000".to_owned());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range");
    let seeds = first.parse().unwrap()..end.parse::<u64>().unwrap();
    let (is_verbose, mut tally) = (seeds.end - seeds.start == 1, referee::Tally::new());
    for seed in seeds.clone() {
        let run = std::panic::catch_unwind(|| World::new(seed, is_verbose).run());
        for (what, count) in run.unwrap_or_else(|_| panic!("seed {seed} failed")) {
            *tally.entry(what).or_default() += count;
        }
    }
    println!("{tally:#?}");
    if seeds.count() >= 3000 {
        for what in referee::MUST_OCCUR {
            assert!(tally.contains_key(what), "no seed led to: {what}");
        }
    }
}
