//! A map runs again, and writes something else.

use firesteel_scheduler::*;

use crate::harness::*;

#[test]
fn a_rerun_that_writes_the_same_rolls_nothing_back() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    cluster.submit(&Rdd::source(2).shuffle(2));
    cluster.finish_stage(0);
    cluster.finish(1, 0);
    cluster.lose(1);
    assert_eq!(
        cluster.finish(2, 1),
        ["map output", "end 2", "start 1: 1 Result reading 2", "launch 1.1 on 0"]
    );
    cluster.succeeds();
}

#[test]
fn a_stage_that_cannot_repeat_its_output_reruns_whole_with_every_later_map_stage() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    cluster.submit(&Rdd::source(2).shuffle(2).shuffle(1));
    (0..2).for_each(|stage| _ = cluster.finish_stage(stage));
    assert_eq!(cluster.lose(0)[1..], ["start 3: 1 ShuffleMap reading 0", "launch 3.0 on 1"]);
    assert_eq!(cluster.end(3, 0, DIFFERENT), ["map output", "drop output", "launch 3.1 on 1"]);
    assert_eq!(cluster.end(3, 1, DIFFERENT)[2], "start 4: 2 ShuffleMap reading 2");
    cluster.succeeds();
}

#[test]
fn after_a_rollback_an_old_attempts_success_is_discarded() {
    let mut cluster = Cluster::new(&[2], 1);
    cluster.submit(&Rdd::source(1).shuffle(2));
    cluster.finish_stage(0);
    cluster.end(1, 0, damaged_on(0));
    assert_eq!(cluster.end(2, 0, DIFFERENT)[..2], ["map output", "kill 1.1"]);
    assert_eq!(cluster.finish(1, 1), ["launch 1.1 on 0"]);
    cluster.succeeds();
}

#[test]
fn a_rollback_restarts_a_job_unless_its_results_have_taken_effect() {
    for (has_effects, has_delivered, expected) in [
        (false, true, "restart job 0"),
        (true, false, "start 1: 2 Result reading 1"),
        (true, true, "job 0 RolledBack"),
    ] {
        let mut cluster = Cluster::new(&[1], 1);
        cluster.submit_with(&Rdd::source(1).shuffle(2), JobOptions { has_effects, pool: None });
        cluster.finish_stage(0);
        has_delivered.then(|| cluster.finish(1, 0));
        cluster.end(1, has_delivered.into(), damaged_on(0));
        assert!(cluster.end(2, 0, DIFFERENT).contains(&expected.to_owned()));
        cluster.drain();
    }
}

/// `derived` is cached on executor 1, and then the shuffle that it came from is rerun and differs.
fn roll_back_under(derived: &Rdd, shuffled: &Rdd, is_checkpointed: bool) -> Cluster {
    let mut cluster = Cluster::new(&[1, 1], 1);
    cluster.submit(derived);
    cluster.succeeds();
    let name = cluster.cached_name(derived, 0);
    cluster.handle(Event::PartitionCached(name, ExecutorId(1)));
    is_checkpointed.then(|| cluster.handle(Event::Checkpointed(derived.id())));
    cluster.lose(0);
    cluster.submit(shuffled);
    cluster.end(2, 0, DIFFERENT);
    cluster.succeeds();
    cluster.handle(Event::PartitionCached(name, ExecutorId(1)));
    cluster
}

#[test]
fn a_rollback_drops_derived_cached_partitions_even_those_reported_late() {
    let shuffled = Rdd::source(1).shuffle(1);
    let derived = shuffled.map().persisted();
    assert_eq!(
        roll_back_under(&derived, &shuffled, false).submit(&derived)[1],
        "start 5: 1 Result reading 1"
    );
}

#[test]
fn a_finished_checkpoint_shields_from_a_rollback() {
    let shuffled = Rdd::source(1).shuffle(1);
    let derived = shuffled.map().persisted();
    assert_eq!(
        roll_back_under(&derived, &shuffled, true).submit(&derived)[0],
        "start 4: 1 Result reading 0"
    );
}

#[test]
fn a_shuffle_that_was_dropped_is_still_compared_with_its_rerun() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    let passing = Rdd::source(1).passing_shuffle();
    cluster.submit(&Rdd::new(2, vec![Dependency::Narrow(passing, Mapping::Cycled)]).shuffle(1));
    (0..2).for_each(|stage| _ = cluster.finish_stage(stage));
    cluster.lose(0);
    assert!(cluster.end(3, 0, DIFFERENT).contains(&"start 4: 2 ShuffleMap reading 1".to_owned()));
    cluster.succeeds();
}
