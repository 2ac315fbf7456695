//! Tasks fail, and executors are blamed for it or not.

use firesteel_scheduler::*;

use crate::harness::*;

#[test]
fn failures_of_different_tasks_do_not_add_up() {
    let mut cluster = Cluster::new(&[2], 2);
    cluster.submit(&Rdd::source(2));
    assert_eq!(cluster.end(0, 0, TaskOutcome::Failed), ["launch 0.0 on 0"]);
    assert_eq!(cluster.end(0, 1, TaskOutcome::Failed), ["launch 0.1 on 0"]);
    assert_eq!(
        cluster.end(0, 0, TaskOutcome::Failed),
        ["kill 0.1", "end 0", "job 0 failed after 2 attempts"]
    );
}

#[test]
fn a_crash_is_retried_even_where_an_error_is_not() {
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(&Rdd::source(1));
    for _ in 0..3 {
        assert_eq!(cluster.end(0, 0, TaskOutcome::Crashed), ["launch 0.0 on 0"]);
    }
    assert_eq!(cluster.end(0, 0, TaskOutcome::Crashed), ["end 0", "job 0 failed after 4 attempts"]);
}

#[test]
fn a_task_that_fails_four_times_fails_its_job() {
    let mut cluster = Cluster::with(&[1, 1], Policy::default());
    cluster.submit(&Rdd::source(1));
    for next in ["launch 0.0 on 1", "launch 0.0 on 0", "launch 0.0 on 0"] {
        assert_eq!(cluster.end(0, 0, TaskOutcome::Failed), [next]);
    }
    assert_eq!(cluster.end(0, 0, TaskOutcome::Failed), ["end 0", "job 0 failed after 4 attempts"]);
    assert!(cluster.drain().is_empty());
}

#[test]
fn an_executor_that_is_taken_away_is_not_charged_to_its_task() {
    let mut cluster = Cluster::new(&[1], 1);
    cluster.submit(&Rdd::source(1));
    for executor in 0..10 {
        assert!(cluster.lose_by(executor, Loss::External).is_empty());
        assert_eq!(cluster.join(1), [format!("launch 0.0 on {}", executor + 1)]);
    }
    cluster.succeeds();
}

#[test]
fn a_task_that_keeps_taking_its_executor_down_fails_its_job() {
    for (loss, attempts) in [(Loss::Crashed, 4), (Loss::External, 16)] {
        let mut cluster = Cluster::new(&vec![1; attempts], 1);
        cluster.submit(&Rdd::source(1));
        let last = (0..attempts as u32).map(|executor| cluster.lose_by(executor, loss)).last();
        assert_eq!(last.unwrap()[1], format!("job 0 failed after {attempts} attempts"));
    }
}

#[test]
fn an_executor_that_keeps_failing_is_excluded_for_a_while() {
    let mut cluster = Cluster::with(&[1, 1], Policy::default());
    for stage in 0..3 {
        assert_eq!(cluster.submit(&Rdd::source(1))[1], format!("launch {stage}.0 on 0"));
        cluster.end(stage, 0, TaskOutcome::Failed);
        assert_eq!(cluster.finish(stage, 0).contains(&"exclude 0".to_owned()), stage == 2);
    }
    assert_eq!(cluster.submit(&Rdd::source(2))[1..], ["launch 3.0 on 1"]);
    assert_eq!(cluster.wait(600), ["launch 3.1 on 0"]);
    cluster.succeeds();
}

#[test]
fn fetch_failures_kills_and_tasks_that_fail_everywhere_blame_no_executor() {
    let mut cluster = Cluster::new(&[1, 1], 2);
    for round in 0..5 {
        let stage = 3 * round;
        cluster.submit(&Rdd::source(1));
        cluster.end(stage, 0, TaskOutcome::FetchFailed(Missing::Unplanned));
        cluster.succeeds();
        cluster.submit(&Rdd::source(1));
        cluster.handle(Event::JobCancelled(JobId(stage + 1)));
        assert!(cluster.end(stage + 1, 0, TaskOutcome::Failed).is_empty());
        cluster.submit(&Rdd::source(1));
        (0..2).for_each(|_| _ = cluster.end(stage + 2, 0, TaskOutcome::Failed));
    }
    assert_eq!(cluster.submit(&Rdd::source(2))[1..], ["launch 15.0 on 0", "launch 15.1 on 1"]);
}

#[test]
fn a_job_with_nowhere_to_run_fails_after_a_timeout() {
    let mut cluster = Cluster::new(&[1], 4);
    cluster.submit(&Rdd::source(1));
    cluster.lose(0);
    assert!(cluster.wait(1).is_empty() && cluster.wait(119).is_empty());
    assert_eq!(cluster.wait(1), ["end 0", "job 0 TooFewSlots { needed: 1, slots: 0 }"]);
    assert!(cluster.drain().is_empty());
}
