//! The tasks of a barrier stage start together and fail together.

use firesteel_scheduler::*;

use crate::harness::*;

#[test]
fn a_barrier_stage_launches_all_its_tasks_together() {
    let mut cluster = Cluster::new(&[2], 4);
    cluster.submit(&Rdd::source(1));
    assert_eq!(cluster.submit(&Rdd::source(2).barrier()), ["start 1: 2 Result reading 0"]);
    assert_eq!(cluster.finish(0, 0)[3..], ["launch 1.0 on 0", "launch 1.1 on 0"]);
    cluster.succeeds();
}

#[test]
fn a_failure_reruns_a_whole_barrier_map_stage_once_per_attempt() {
    let mut cluster = Cluster::new(&[3], 2);
    cluster.submit(&Rdd::source(3).barrier().shuffle(1));
    cluster.finish(0, 0);
    assert_eq!(
        cluster.end(0, 1, TaskOutcome::Failed),
        ["kill 0.2", "end 0", "start 0: 3 ShuffleMap reading 0"]
    );
    assert_eq!(cluster.end(0, 2, TaskOutcome::Failed).len(), 3, "all three are launched again");
    assert_eq!(cluster.end(0, 2, TaskOutcome::Failed)[3], "job 0 failed after 2 attempts");
    assert!(cluster.drain().is_empty());
}

#[test]
fn a_failure_in_a_barrier_result_stage_fails_the_job() {
    let mut cluster = Cluster::new(&[2], 4);
    cluster.submit(&Rdd::source(2).barrier());
    assert_eq!(
        cluster.end(0, 0, TaskOutcome::Failed),
        ["kill 0.1", "end 0", "job 0 failed after 1 attempts"]
    );
    assert!(cluster.drain().is_empty());
}

#[test]
fn with_too_few_slots_a_barrier_stage_waits_cancellably_and_then_fails() {
    let mut cluster = Cluster::with(&[1], Policy { max_slots: 3, ..Policy::default() });
    for partitions in [2, 3, 3] {
        assert_eq!(cluster.submit(&Rdd::source(partitions).barrier()).len(), 1);
    }
    assert_eq!(
        cluster.submit(&Rdd::source(4).barrier()),
        ["job 3 TooFewSlots { needed: 4, slots: 3 }"]
    );
    cluster.wait(0);
    assert_eq!(cluster.join(1), ["launch 0.0 on 0", "launch 0.1 on 1"]);
    assert_eq!(cluster.handle(Event::JobCancelled(JobId(1))), ["end 1", "job 1 Cancelled"]);
    assert_eq!(cluster.wait(120), ["end 2", "job 2 TooFewSlots { needed: 3, slots: 2 }"]);
    cluster.succeeds();
}
