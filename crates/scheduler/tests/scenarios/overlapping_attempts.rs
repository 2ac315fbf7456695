//! Several attempts at a stage or a task are alive at once.

use firesteel_scheduler::*;

use crate::harness::*;

fn speculating(slots: &[u32]) -> Cluster {
    let speculation = Some(Speculation { quantile: 0.5, ..Speculation::default() });
    Cluster::with(slots, Policy { speculation, max_failures: 1, ..Policy::default() })
}

#[test]
fn a_zombies_success_finishes_its_partition_for_every_attempt() {
    let mut cluster = Cluster::new(&[3], 1);
    cluster.submit(&Rdd::source(1).shuffle(3));
    cluster.finish_stage(0);
    cluster.end(1, 0, damaged_on(0));
    assert_eq!(cluster.finish(1, 1), ["result 1 of 0"]);
    assert_eq!(cluster.finish(2, 0)[2..], ["start 1: 2 Result reading 1", "launch 1.0 on 0"]);
    assert_eq!(cluster.drain(), ["result 2 of 0", "result 0 of 0", "end 1", "job 0 done"]);
}

#[test]
fn a_child_starts_only_once_old_and_new_attempts_have_all_its_inputs() {
    let mut cluster = Cluster::new(&[2], 1);
    cluster.submit(&Rdd::source(1).shuffle(2).shuffle(1));
    cluster.finish_stage(0);
    cluster.end(1, 0, damaged_on(0));
    cluster.finish_stage(3);
    assert_eq!(cluster.finish(1, 0), ["map output"]);
    assert_eq!(cluster.finish(1, 1)[1..3], ["end 1", "start 2: 1 Result reading 2"]);
    cluster.succeeds();
}

#[test]
fn a_copy_that_wins_kills_the_other_and_runs_again_if_its_executor_dies() {
    let mut cluster = speculating(&[1, 1]);
    cluster.submit(&Rdd::source(2).shuffle(1));
    cluster.wait(1);
    cluster.finish(0, 1);
    assert!(cluster.wait(2).is_empty());
    assert_eq!(cluster.wait(1), ["launch 0.0 on 1"]);
    let (original, copy) = (TaskId(0), TaskId(2));
    assert_eq!(cluster.end_task(copy, DONE)[..3], ["kill 0.0", "map output", "end 0"]);
    assert!(cluster.end_task(original, TaskOutcome::Failed).is_empty(), "a kill is no failure");
    assert_eq!(cluster.lose(1), ["end 1", "start 2: 2 ShuffleMap reading 0", "launch 2.0 on 0"]);
    cluster.succeeds();
}

#[test]
fn a_result_that_succeeds_twice_is_accepted_once() {
    let mut cluster = speculating(&[1, 2]);
    cluster.submit(&Rdd::source(3));
    cluster.finish(0, 2);
    assert_eq!(cluster.wait(1), ["launch 0.1 on 1"]);
    let original = cluster.task(0, 1);
    assert_eq!(cluster.end_task(original, DONE), ["kill 0.1", "result 1 of 0"]);
    assert!(cluster.finish(0, 1).is_empty() && cluster.end_task(original, DONE).is_empty());
    cluster.succeeds();
}

#[test]
fn a_rerun_that_a_copys_fetch_failure_began_stops_when_the_original_succeeds() {
    let mut cluster = speculating(&[1, 1]);
    cluster.submit(&Rdd::source(1).shuffle(2));
    cluster.finish_stage(0);
    cluster.finish(1, 1);
    assert_eq!(cluster.wait(1), ["launch 1.0 on 1"]);
    assert_eq!(cluster.end_task(TaskId(3), damaged_on(0))[2], "launch 2.0 on 1");
    assert_eq!(cluster.finish(1, 0), ["result 0 of 0", "kill 2.0", "end 2", "job 0 done"]);
    assert!(cluster.drain().is_empty());
}
