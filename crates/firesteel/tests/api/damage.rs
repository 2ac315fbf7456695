//! Scratch files are flipped, cut short and deleted.

use firesteel::{Context, ErrorKind, StorageLevel, TaskContext, capture};

use crate::CLUSTER;
use crate::faults::*;

const COUNT: i64 = 400_000;
const SUM: i64 = COUNT * (COUNT - 1) / 2;

/// With so little memory, blocks go to files.
fn on_disk(master: &str) -> (Context, tempfile::TempDir) {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let local_dir = scratch.path().to_string_lossy();
    let sc =
        context_with(master, &[("spark.executor.memory", "64k"), ("spark.local.dir", &local_dir)]);
    (sc, scratch)
}

#[test]
fn a_damaged_empty_or_missing_map_output_is_a_fetch_failure_and_never_the_end_of_input() {
    for master in ["local[2]", CLUSTER] {
        for damage in Damage::ALL {
            let (sc, scratch) = on_disk(master);
            let shuffled = sc.range(0..COUNT, 4).repartition(3);
            let (clean, events) = (shuffled.sum().unwrap(), sc.events());
            damage.apply(scratch.path()).unwrap();
            assert_eq!((clean, shuffled.sum().unwrap()), (SUM, SUM), "{damage:?} on {master}");
            assert!(Story::of(&events).failures[0].contains("the output of map"));
        }
    }
}

#[test]
fn a_damaged_cached_partition_is_computed_again() {
    for (master, damage) in ["local[2]", CLUSTER].into_iter().cycle().zip(Damage::ALL) {
        let (sc, scratch) = on_disk(master);
        let cached = sc.range(0..COUNT, 20).persist(StorageLevel::DiskOnly);
        cached.count().unwrap();
        damage.apply(scratch.path()).unwrap();
        assert_eq!(cached.coalesce(1).sum().unwrap(), SUM, "{damage:?} on {master}");
    }
}

#[test]
fn a_fetch_failure_that_a_function_swallows_or_wraps_is_still_one() {
    let (sc, scratch) = on_disk("local[1]");
    let shuffled = sc.range(0..COUNT, 2).repartition(1);
    shuffled.count().unwrap();
    // Under this master an ordinary error would not be retried.
    let swallowing = shuffled.map_partitions(|items| [items.sum::<i64>()]);
    let wrapping = swallowing.map(|sum| (assert_eq!(sum, SUM), sum).1);
    let panicking =
        shuffled.map_partitions(|items| [assert_eq!(items.sum::<i64>(), SUM)]).map(|()| SUM);
    for rdd in [swallowing, wrapping, panicking] {
        Damage::Flip.apply(scratch.path()).unwrap();
        assert_eq!(rdd.collect().unwrap(), [SUM]);
    }
}

#[test]
fn a_damaged_spill_file_has_its_task_run_again() {
    let (sc, scratch) = on_disk("local[1]");
    let (local_dir, events) = (scratch.path().to_owned(), sc.events());
    let sums = sc.range(0..COUNT, 1).map(capture!(
        [local_dir] | n | {
            if n == COUNT - 1 && TaskContext::current().is_some_and(|task| task.attempt() == 0) {
                // Spill files have no names, but this process has them open.
                for open in
                    std::fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path())
                {
                    if open.read_link().is_ok_and(|target| target.starts_with(local_dir))
                        && open.is_file()
                    {
                        std::fs::write(open, "garbage").unwrap();
                    }
                }
            }
            (n, n)
        }
    ));
    assert_eq!(sums.reduce_by_key(|a, b| a + b).values().sum().unwrap(), SUM);
    assert!(Story::of(&events).failures[0].contains("is damaged"));
}

#[test]
fn a_disk_that_damages_everything_stops_the_job_with_the_reason() {
    let (sc, scratch) = on_disk("local[1]");
    let local_dir = scratch.path().to_owned();
    let spoiling = sc
        .range(0..1, 1)
        .map(capture!([local_dir] | n | (Damage::Empty.apply(local_dir).unwrap(), n).1));
    let error =
        spoiling.union(&sc.range(0..COUNT, 1).repartition(1)).coalesce(1).count().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::FetchFailed);
    assert!(
        error.to_string().contains("is damaged or cut off")
            && error.to_string().contains("in 4 attempts"),
        "{error}"
    );
}
