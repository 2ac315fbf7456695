//! Unseeded randomness before a shuffle, and then a lost executor.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use firesteel::{Context, ErrorKind, Rdd, StorageLevel};

use crate::faults::*;
use crate::{CLUSTER, context};

const COUNT: i64 = 40_000;

/// Each number once, but in other partitions on every run. Both executors run some of the maps.
fn scattered(sc: &Context) -> Rdd<i64> {
    let keyed = sc.range(0..COUNT, 8).map(|n| {
        (n % 5000 == 0).then(|| std::thread::sleep(Duration::from_millis(10)));
        (RandomState::new().hash_one(n), n)
    });
    keyed.shuffle_into(8).group_by_key().flat_map(|(_, numbers)| numbers.into_vec())
}

#[track_caller]
fn assert_each_once(mut numbers: Vec<i64>) {
    numbers.sort();
    assert!(numbers == Vec::from_iter(0..COUNT), "{} records", numbers.len());
}

#[test]
fn collect_count_take_and_save_start_again_and_lose_or_double_nothing() {
    let actions: [fn(&Context, Rdd<i64>, &std::path::Path); 4] = [
        |_, rdd, _| assert_each_once(rdd.collect().unwrap()),
        |_, rdd, _| assert_eq!(rdd.count().unwrap(), COUNT as u64),
        |_, rdd, _| assert_each_once(rdd.take(usize::MAX).unwrap()),
        |sc, rdd, output| {
            rdd.save_as_object_file(output).unwrap();
            assert_each_once(sc.object_file(output).collect().unwrap());
        },
    ];
    for (index, action) in actions.into_iter().enumerate() {
        let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
        let events = sc.events();
        action(&sc, Once::new(&folder).killing(&scattered(&sc), 6), &folder.path().join("out"));
        let story = Story::of(&events);
        assert!(story.losses.len() == 1 && (story.restarts == 1 || index == 2), "{story:?}");
    }
}

#[test]
fn a_rollback_reaches_later_shuffles_caches_and_unfinished_checkpoints() {
    let steps: [fn(Rdd<i64>) -> Rdd<i64>; 4] = [
        |rdd| rdd.repartition(8).repartition(8),
        |rdd| rdd.persist(StorageLevel::DiskOnly),
        |rdd| (rdd.checkpoint().unwrap(), rdd).1,
        |rdd| (rdd.local_checkpoint().unwrap(), rdd).1,
    ];
    for step in steps {
        let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
        sc.set_checkpoint_dir(folder.path()).unwrap();
        let derived = step(Once::new(&folder).killing(&scattered(&sc), 5));
        let first = derived.collect().unwrap();
        assert!(derived.collect().unwrap() == first);
        assert_each_once(first);
    }
}

#[test]
fn a_finished_checkpoint_needs_no_rollback() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    sc.set_checkpoint_dir(folder.path()).unwrap();
    let saved = scattered(&sc);
    saved.checkpoint().unwrap();
    let first = saved.collect().unwrap();
    let again = Once::new(&folder).killing(&saved, 6).to_local_iterator();
    assert!(again.collect::<Result<Vec<_>, _>>().unwrap() == first);
}

#[test]
fn actions_whose_results_have_been_seen_fail_and_say_why() {
    let actions: [fn(Rdd<i64>) -> firesteel::Result<()>; 2] = [
        |rdd| rdd.for_each(drop),
        |rdd| rdd.to_local_iterator().try_for_each(|number| number.map(drop)),
    ];
    for action in actions {
        let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
        let rdd = scattered(&sc);
        let error = action(Once::new(&folder).killing(&rdd, 6)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::RolledBack && error.to_string().contains("seed"),
            "{error}"
        );
        assert_each_once(rdd.collect().unwrap());
    }
}
