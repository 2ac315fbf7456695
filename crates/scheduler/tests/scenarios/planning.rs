//! Jobs become stages, and stages are shared, skipped and cancelled.

use firesteel_scheduler::*;

use crate::harness::*;

#[test]
fn a_narrow_job_is_one_stage_of_result_tasks() {
    let mut cluster = Cluster::new(&[2], 1);
    assert_eq!(
        cluster.submit(&Rdd::source(3).map()),
        ["start 0: 3 Result reading 0", "launch 0.0 on 0", "launch 0.1 on 0"]
    );
    assert_eq!(cluster.finish(0, 1), ["result 1 of 0", "launch 0.2 on 0"]);
    assert_eq!(cluster.drain(), ["result 0 of 0", "result 2 of 0", "end 0", "job 0 done"]);
}

#[test]
fn the_last_map_task_starts_the_next_stage() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    assert_eq!(
        cluster.submit(&Rdd::source(2).shuffle(1)),
        ["start 0: 2 ShuffleMap reading 0", "launch 0.0 on 0", "launch 0.1 on 1"]
    );
    assert_eq!(cluster.finish(0, 1), ["map output"]);
    assert_eq!(
        cluster.finish(0, 0),
        ["map output", "end 0", "start 1: 1 Result reading 2", "launch 1.0 on 0"]
    );
    assert_eq!(cluster.drain(), ["result 0 of 0", "end 1", "job 0 done"]);
}

#[test]
fn a_stage_whose_output_exists_is_skipped() {
    let mut cluster = Cluster::new(&[1], 1);
    let reduced = Rdd::source(2).shuffle(1);
    cluster.submit(&reduced);
    cluster.drain();
    assert_eq!(
        cluster.submit(&reduced),
        ["skip 2", "start 3: 1 Result reading 2", "launch 3.0 on 0"]
    );
}

#[test]
fn a_stage_waits_for_all_its_parents() {
    let mut cluster = Cluster::new(&[2], 1);
    cluster.submit(&Rdd::source(1).shuffle(1).zip(&Rdd::source(1).shuffle(1)));
    assert_eq!(cluster.finish(0, 0), ["map output", "end 0"]);
    assert_eq!(cluster.finish(1, 0)[2..], ["start 2: 1 Result reading 2", "launch 2.0 on 0"]);
}

#[test]
fn no_partitions_means_no_tasks() {
    let mut cluster = Cluster::new(&[1], 1);
    assert_eq!(cluster.submit(&Rdd::source(3).shuffle(0)), ["job 0 done"]);
    assert_eq!(
        cluster.submit(&Rdd::source(0).shuffle(1)),
        ["skip 0", "start 1: 1 Result reading 0", "launch 1.0 on 0"]
    );
}

#[test]
fn cancelling_one_job_leaves_a_shared_stage_running_for_the_other() {
    let mut cluster = Cluster::new(&[1], 1);
    let twice = Rdd::source(1).shuffle(1).shuffle(1);
    cluster.submit(&twice);
    assert!(cluster.submit(&twice).is_empty());
    assert_eq!(cluster.handle(Event::JobCancelled(JobId(0))), ["job 0 Cancelled"]);
    assert_eq!(cluster.drain().last().unwrap(), "job 1 done");
}

#[test]
fn a_shared_stage_that_fails_fails_both_jobs() {
    let mut cluster = Cluster::new(&[2], 1);
    let reduced = Rdd::source(2).shuffle(1);
    cluster.submit(&reduced);
    cluster.submit(&reduced);
    assert_eq!(
        cluster.end(0, 0, TaskOutcome::Failed),
        ["job 0 failed after 1 attempts", "kill 0.1", "end 0", "job 1 failed after 1 attempts"]
    );
    assert!(cluster.drain().is_empty());
}

#[test]
fn a_killed_task_keeps_its_slot_until_it_reports() {
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(&Rdd::source(2));
    assert_eq!(
        cluster.handle(Event::JobCancelled(JobId(0))),
        ["kill 0.0", "end 0", "job 0 Cancelled"]
    );
    assert_eq!(cluster.submit(&Rdd::source(1)), ["start 1: 1 Result reading 0"]);
    assert_eq!(cluster.finish(0, 0), ["launch 1.0 on 0"]);
}

#[test]
fn a_cache_dropped_while_a_stage_waits_brings_back_its_parent_stage() {
    let mut cluster = Cluster::new(&[1], 1);
    let cached = Rdd::source(1).shuffle(1).persisted();
    cluster.cache(&cached, 0, 0);
    cluster.submit(&cached.zip(&Rdd::source(1).shuffle(1)));
    cluster.handle(Event::OutputDropped(cached.id()));
    assert_eq!(cluster.finish(0, 0)[2..], ["start 2: 1 ShuffleMap reading 0", "launch 2.0 on 0"]);
    assert!(cluster.drain().contains(&"start 1: 1 Result reading 2".to_owned()));
}

#[test]
fn lineage_that_is_deep_or_doubles_at_every_step_is_planned_quickly() {
    let mut rdds = vec![Rdd::source(1)];
    for step in 0..20_000 {
        let last = &rdds[step];
        rdds.push(if step < 60 { last.zip(last) } else { last.shuffle(1) });
    }
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(rdds.last().unwrap());
    assert_eq!(cluster.drain().last().unwrap(), "job 0 done");
    // The test's own lineage type drops recursively, so take it apart from the end.
    while rdds.pop().is_some() {}
}

#[test]
fn an_output_that_nothing_pins_is_dropped_as_soon_as_its_last_reader_is_done() {
    let mut cluster = Cluster::new(&[1], 1);
    let twice = Rdd::source(1).passing_shuffle().shuffle(1);
    cluster.submit(&twice);
    assert!(!cluster.finish(0, 0).contains(&"drop output".to_owned()));
    assert_eq!(cluster.finish(1, 0)[..3], ["map output", "end 1", "drop output"]);
    assert_eq!(cluster.drain(), ["result 0 of 0", "end 2", "job 0 done"]);
}

#[test]
fn cancelling_a_job_while_its_parent_reruns_kills_the_tasks_of_every_attempt() {
    let mut cluster = Cluster::new(&[2], 1);
    cluster.submit(&Rdd::source(1).shuffle(2));
    cluster.finish_stage(0);
    cluster.end(1, 0, damaged_on(0));
    assert_eq!(
        cluster.handle(Event::JobCancelled(JobId(0))),
        ["kill 1.1", "kill 2.0", "end 2", "job 0 Cancelled"]
    );
    assert!(cluster.drain().is_empty());
}
