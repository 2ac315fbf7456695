//! Map outputs and cached partitions are lost, and only they are computed again.

use firesteel_scheduler::*;

use crate::harness::*;

/// Two maps have run, on executors 0 and 1. Stage 1 has begun on as many reducers as fit.
fn reducing(slots: &[u32], reducers: u32) -> Cluster {
    let mut cluster = Cluster::new(slots, 1);
    cluster.submit(&Rdd::source(2).shuffle(reducers));
    cluster.finish_stage(0);
    cluster
}

#[test]
fn a_fetch_failure_reruns_the_missing_maps_and_then_the_unfinished_reducers() {
    let mut cluster = reducing(&[1, 1], 2);
    cluster.finish(1, 0);
    assert_eq!(
        cluster.end(1, 1, damaged_on(1)),
        ["end 1", "start 2: 1 ShuffleMap reading 0", "launch 2.1 on 0"]
    );
    assert_eq!(cluster.finish(2, 1)[2..], ["start 1: 1 Result reading 2", "launch 1.1 on 0"]);
    assert_eq!(cluster.drain(), ["result 1 of 0", "end 1", "job 0 done"]);
}

#[test]
fn many_fetch_failures_of_one_attempt_are_one_failure_of_the_stage() {
    let mut cluster = reducing(&[4, 4], 8);
    assert_eq!(cluster.end(1, 0, damaged_on(1)).len(), 3);
    assert!((1..8).all(|reducer| cluster.end(1, reducer, damaged_on(1)).is_empty()));
    assert_eq!(cluster.finish(2, 1)[2], "start 1: 8 Result reading 2");
    cluster.succeeds();
}

#[test]
fn fetch_failures_in_four_attempts_in_a_row_fail_the_job_and_later_jobs_recover() {
    let (mut cluster, reduced) = (Cluster::new(&[1], 1), Rdd::source(1).shuffle(1));
    cluster.submit(&reduced);
    cluster.finish_stage(0);
    for rerun in 2..5 {
        cluster.end(1, 0, damaged_on(0));
        cluster.finish_stage(rerun);
    }
    assert_eq!(cluster.end(1, 0, damaged_on(0)), ["end 1", "job 0 FetchFailures"]);
    assert_eq!(cluster.submit(&reduced)[0], "start 5: 1 ShuffleMap reading 0");
    cluster.succeeds();
}

#[test]
fn a_success_resets_the_count_of_fetch_failures_and_each_stage_has_its_own() {
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(&Rdd::source(2).shuffle(2));
    for (stage, partition) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        for _ in 0..3 {
            let story = cluster.end(stage, partition, TaskOutcome::FetchFailed(Missing::Unplanned));
            assert_eq!(story[2], format!("launch {stage}.{partition} on 0"));
        }
        cluster.finish(stage, partition);
    }
    assert!(cluster.drain().is_empty());
}

#[test]
fn a_late_fetch_failure_starts_no_further_attempt() {
    let mut cluster = reducing(&[2, 2], 3);
    cluster.end(1, 0, damaged_on(0));
    assert!(cluster.end(1, 1, damaged_on(0)).is_empty(), "while the map reruns");
    assert_eq!(cluster.finish(2, 0)[2], "start 1: 3 Result reading 2");
    assert_eq!(
        cluster.end(1, 2, damaged_on(0)),
        ["launch 1.2 on 0"],
        "after a newer attempt began"
    );
    cluster.succeeds();
}

#[test]
fn a_success_from_an_executor_that_was_declared_lost_is_discarded() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    cluster.submit(&Rdd::source(1).shuffle(1));
    let stale = cluster.task(0, 0);
    assert_eq!(cluster.lose(0), ["launch 0.0 on 1"]);
    assert!(cluster.end_task(stale, DONE).is_empty());
    assert_eq!(cluster.finish(0, 0)[..2], ["map output", "end 0"]);
    cluster.succeeds();
}

#[test]
fn an_executor_lost_in_mid_stage_has_its_finished_maps_run_again() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    cluster.submit(&Rdd::source(4).shuffle(1));
    cluster.finish(0, 0);
    cluster.finish(0, 1);
    assert!(cluster.lose(0).is_empty());
    let launches = cluster.drain().into_iter().filter(|line| line.starts_with("launch 0."));
    assert_eq!(Vec::from_iter(launches), ["launch 0.2 on 1", "launch 0.0 on 1"]);
}

#[test]
fn recovery_goes_back_through_lost_shuffles() {
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(&Rdd::source(1).shuffle(1).shuffle(1));
    (0..2).for_each(|stage| _ = cluster.finish_stage(stage));
    assert_eq!(cluster.lose(0), ["end 2", "start 3: 1 ShuffleMap reading 0"]);
    cluster.join(1);
    assert_eq!(cluster.finish(3, 0)[2], "start 4: 1 ShuffleMap reading 1");
    cluster.succeeds();
}

#[test]
fn recovery_stops_at_a_cached_partition_that_survives() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    let cached = Rdd::source(1).shuffle(1).persisted();
    cluster.submit(&cached.shuffle(1));
    cluster.finish_stage(0);
    cluster.cache(&cached, 0, 1);
    cluster.finish_stage(1);
    assert_eq!(cluster.lose(0), ["end 2", "start 3: 1 ShuffleMap reading 0", "launch 3.0 on 1"]);
    assert_eq!(cluster.finish(3, 0)[2], "start 2: 1 Result reading 1");
    cluster.succeeds();
}

#[test]
fn a_skipped_stage_runs_for_the_part_of_its_output_that_is_gone() {
    let (mut cluster, reduced) = (Cluster::new(&[1, 1], 1), Rdd::source(2).shuffle(1));
    cluster.submit(&reduced);
    cluster.succeeds();
    assert_eq!(cluster.submit(&reduced)[0], "skip 2");
    assert_eq!(
        cluster.end(3, 0, damaged_on(1))[1..],
        ["start 4: 1 ShuffleMap reading 0", "launch 4.1 on 0"]
    );
    cluster.succeeds();
}

#[test]
fn a_cached_partition_that_is_missed_is_computed_again() {
    let mut cluster = Cluster::new(&[2], 1);
    let cached = Rdd::source(1).shuffle(3).persisted();
    (0..3).for_each(|partition| cluster.cache(&cached, partition, 0));
    cluster.submit(&cached);
    assert_eq!(
        cluster.end(0, 0, TaskOutcome::FetchFailed(Missing::Cached(cached.id(), 0))),
        ["end 0", "start 1: 1 ShuffleMap reading 0", "launch 1.0 on 0"]
    );
    assert_eq!(cluster.finish(0, 1), ["result 1 of 0"]);
    assert_eq!(cluster.finish(1, 0)[2], "start 0: 2 Result reading 1");
    cluster.succeeds();
}

#[test]
fn of_two_executors_that_cannot_reach_each_other_one_goes_on() {
    let mut cluster = reducing(&[1, 1], 2);
    let unreachable = |holder| TaskOutcome::FetchFailed(Missing::Executor(ExecutorId(holder)));
    assert_eq!(
        cluster.end(1, 0, unreachable(1)),
        ["end 1", "exclude 1", "kill 1.1", "start 2: 1 ShuffleMap reading 0", "launch 2.1 on 0"]
    );
    assert!(cluster.end(1, 1, unreachable(0)).is_empty());
    assert!(cluster.drain().iter().all(|line| !line.ends_with("on 1")));
}
