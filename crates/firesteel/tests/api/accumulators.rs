//! Accumulators count each record once, however often a failure has it computed.

use std::hash::{BuildHasher, RandomState};

use firesteel::{Accumulator, Context, Rdd, TaskContext, capture};

use crate::faults::*;
use crate::{CLUSTER, context};

fn counting(sc: &Context) -> (Rdd<i64>, Accumulator<u64>) {
    let seen = sc.accumulator::<u64>();
    (sc.range(0..4000, 8).map(capture!([seen] | n | (seen.add(1), n).1)), seen)
}

fn failing_at_first(rdd: &Rdd<i64>) -> Rdd<i64> {
    rdd.map(|n| {
        (assert!(n % 500 < 499 || TaskContext::current().is_some_and(|task| task.attempt() > 0)), n)
            .1
    })
}

#[test]
fn a_retried_task_counts_once() {
    let (numbers, seen) = counting(&context("local[2,2]"));
    failing_at_first(&numbers).count().unwrap();
    assert_eq!(seen.value(), 4000);
    numbers.count().unwrap();
    assert_eq!(seen.value(), 8000, "a second action counts again");
}

#[test]
fn a_retry_that_reads_what_its_first_attempt_stored_does_not_lose_its_updates() {
    let (sc, folder) = (context("local[2,2]"), tempfile::tempdir().unwrap());
    sc.set_checkpoint_dir(folder.path()).unwrap();
    for (is_cached, is_checkpointed) in [(true, false), (false, true), (true, true)] {
        let (numbers, seen) = counting(&sc);
        let numbers = if is_cached { numbers.cache() } else { numbers };
        is_checkpointed.then(|| numbers.checkpoint().unwrap());
        failing_at_first(&numbers).count().unwrap();
        assert_eq!(seen.value(), 4000);
    }
}

#[test]
fn a_recovered_map_output_or_cached_partition_counts_once_in_this_job_or_a_later_one() {
    let keeps: [fn(Rdd<i64>) -> Rdd<i64>; 3] =
        [|rdd| rdd.repartition(8), |rdd| rdd.cache(), |rdd| rdd.cache().repartition(8)];
    for (keep, is_later) in keeps.into_iter().flat_map(|keep| [(keep, false), (keep, true)]) {
        let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
        let (numbers, seen) = counting(&sc);
        let kept = keep(numbers);
        is_later.then(|| kept.count().unwrap());
        assert_eq!(Once::new(&folder).killing(&kept, 6).count().unwrap(), 4000);
        assert_eq!(seen.value(), 4000);
    }
}

#[test]
fn a_rollback_takes_back_the_updates_of_what_it_voids() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let ((numbers, before), after) = (counting(&sc), sc.accumulator::<i64>());
    let scattered =
        numbers.key_by(|n| RandomState::new().hash_one(n)).shuffle_into(8).group_by_key();
    let summed = scattered
        .flat_map(|(_, all)| all.into_vec())
        .map(capture!([after] | n | (after.add(n), n).1));
    let events = sc.events();
    Once::new(&folder).killing(&summed, 6).count().unwrap();
    assert_eq!((before.value(), after.value()), (4000, 3999 * 2000));
    assert_eq!(Story::of(&events).restarts, 1);
}
