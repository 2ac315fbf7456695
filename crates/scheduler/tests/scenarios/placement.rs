//! Which task goes to which slot, and when.

use firesteel_scheduler::*;

use crate::harness::*;

#[test]
fn tasks_run_beside_their_cached_partitions_and_ancestors_do_not_run() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    let cached = Rdd::source(5).shuffle(2).persisted();
    cluster.cache(&cached, 0, 1);
    cluster.cache(&cached, 1, 0);
    assert_eq!(
        cluster.submit(&cached),
        ["start 0: 2 Result reading 0", "launch 0.1 on 0", "launch 0.0 on 1"]
    );
}

#[test]
fn a_task_is_told_where_its_other_cached_inputs_are() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    let (left, right) = (Rdd::source(1).persisted(), Rdd::source(1).persisted());
    cluster.cache(&left, 0, 1);
    cluster.cache(&right, 0, 0);
    assert_eq!(cluster.submit(&left.zip(&right))[1], "launch 0.0 on 1 fetching from 0");
}

#[test]
fn a_task_whose_preferred_executor_is_busy_runs_elsewhere_after_the_locality_wait() {
    let mut cluster = Cluster::new(&[1, 1], 1);
    let cached = Rdd::source(2).persisted();
    (0..2).for_each(|partition| cluster.cache(&cached, partition, 0));
    assert_eq!(cluster.submit(&cached)[1..], ["launch 0.0 on 0"]);
    assert!(cluster.wait(2).is_empty());
    assert_eq!(cluster.wait(1), ["launch 0.1 on 1 fetching from 0"]);
    cluster.succeeds();
}

#[test]
fn a_task_whose_preferred_executor_is_lost_does_not_wait_for_it() {
    let mut cluster = Cluster::new(&[1, 2], 1);
    let cached = Rdd::source(2).persisted();
    (0..2).for_each(|partition| cluster.cache(&cached, partition, 0));
    cluster.submit(&cached);
    assert_eq!(cluster.lose(0)[2..], ["launch 0.0 on 1", "launch 0.1 on 1"]);
    cluster.succeeds();
}

#[test]
fn the_oldest_job_is_served_first_unless_scheduling_is_fair() {
    for (is_fair, next) in [(false, "launch 0.2 on 0"), (true, "launch 1.0 on 0")] {
        let mut cluster = Cluster::with(&[2], Policy { is_fair, ..Policy::default() });
        (0..2).for_each(|_| _ = cluster.submit(&Rdd::source(4)));
        assert_eq!(cluster.finish(0, 0)[1], next);
        assert_eq!(cluster.finish(0, 1)[1][..9], *"launch 0.");
        cluster.succeeds();
    }
}

#[test]
fn the_jobs_of_a_pool_have_one_share_between_them() {
    let mut cluster = Cluster::with(&[], Policy { is_fair: true, ..Policy::default() });
    for pool in ["a", "a", "b"] {
        cluster.submit_with(
            &Rdd::source(9),
            JobOptions { pool: Some(pool.into()), has_effects: false },
        );
    }
    assert_eq!(
        cluster.join(4),
        ["launch 0.0 on 0", "launch 2.0 on 0", "launch 0.1 on 0", "launch 2.1 on 0"]
    );
}
