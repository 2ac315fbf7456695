use std::sync::atomic::{AtomicU32, Ordering};

use firesteel::custom::{CustomRdd, Dependency, Parent, Partition};
use firesteel::{Failure, TaskContext, capture};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{context, on_both_masters};

/// Knows how many of its kind had been decoded in its process when it was.
#[derive(Serialize)]
struct Serial(u32);

impl<'de> Deserialize<'de> for Serial {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static DECODED: AtomicU32 = AtomicU32::new(0);
        u32::deserialize(deserializer).map(|_| Self(DECODED.fetch_add(1, Ordering::Relaxed) + 1))
    }
}

#[test]
fn a_broadcast_is_decoded_once_per_executor_and_can_be_destroyed() {
    on_both_masters(|sc| {
        let shared = sc.broadcast((Serial(0), vec![7u8; 5_000_000])).unwrap();
        let seen = sc.range(0..20, 20).map(capture!([shared] | _ | (shared.0.0, shared.1.len())));
        for _ in 0..2 {
            assert_eq!(seen.collect().unwrap(), [(1, 5_000_000); 20]);
        }
        shared.unpersist();
        assert_eq!(seen.count().unwrap(), 20);
        shared.destroy();
        assert!(seen.count().unwrap_err().message().contains("destroyed"));
    });
}

#[test]
fn accumulators_drop_failed_attempts_and_count_a_reused_shuffle_once() {
    let sc = context("local[2,2]");
    let total = sc.accumulator::<i64>();
    let spread = sc.range(0..10, 2).repartition(2).map(capture!(
        [total] | n | {
            total.add(n);
            assert!(TaskContext::current().is_some_and(|task| task.attempt() > 0));
        }
    ));
    let twice = spread.repartition(1);
    assert_eq!((twice.count().unwrap(), twice.count().unwrap(), total.value()), (10, 10, 45));

    let peek = sc.range(0..1, 1).map(capture!([total] | _ | total.value()));
    assert!(peek.count().unwrap_err().message().contains("only be read in the driver"));
}

#[derive(Serialize, Deserialize)]
struct RunningTotals(Parent<i64>);

impl CustomRdd for RunningTotals {
    type Item = i64;

    fn partitions(&self) -> usize {
        self.0.partitions()
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![self.0.one_to_one()]
    }

    fn compute(&self, partition: &Partition) -> Result<Box<dyn Iterator<Item = i64>>, Failure> {
        let numbers = self.0.read(partition, partition.index())?;
        Ok(Box::new(numbers.scan(0, |total, n| {
            *total += n;
            Some(*total)
        })))
    }
}

#[test]
fn a_users_own_rdd_runs_after_its_parents_shuffle() {
    on_both_masters(|sc| {
        let parent = sc.range(0..6, 1).repartition(2).as_parent().unwrap();
        assert_eq!(sc.custom(RunningTotals(parent)).collect().unwrap(), [0, 2, 6, 1, 4, 9]);
    });
}

#[test]
fn a_pipe_moves_more_than_its_buffers_hold_and_may_stop_reading() {
    let numbers = context("local[2]").range(0..300_000, 2);
    assert_eq!(
        numbers.pipe(["cat"]).try_map(|line| Ok(line.parse::<i64>()?)).sum().unwrap(),
        numbers.sum().unwrap()
    );
    assert_eq!(numbers.pipe(["head", "-n1"]).collect().unwrap(), ["0", "150000"]);
    assert_eq!(numbers.pipe(["yes"]).take(2).unwrap(), ["y", "y"]);
}

#[test]
fn threads_that_a_task_starts_add_to_its_accumulators_too() {
    on_both_masters(|sc| {
        let total = sc.accumulator::<i64>();
        let add_on_three_threads = capture!(
            [total] | n | {
                std::thread::scope(|scope| {
                    scope.spawn(|| total.add(n));
                    scope.spawn(|| total.add(10 * n));
                    total.add(100 * n);
                });
            }
        );
        sc.range(0..5, 2).for_each(add_on_three_threads).unwrap();
        assert_eq!(total.value(), 1110);
    });
}
