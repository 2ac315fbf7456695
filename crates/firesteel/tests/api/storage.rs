use std::sync::atomic::{AtomicUsize, Ordering};

use firesteel::status::Event;
use firesteel::{Accumulator, Context, Rdd, StorageLevel, capture};

use crate::{CLUSTER, context, on_both_masters, stages};

/// An RDD, and how many of its records have been computed.
fn counted(sc: &Context) -> (Rdd<i64>, Accumulator<u64>) {
    let computed = sc.accumulator::<u64>();
    let numbers = sc.range(0..3000, 4).map(capture!(
        [computed] | n | {
            computed.add(1);
            n
        }
    ));
    (numbers, computed)
}

#[test]
fn a_persisted_rdd_is_computed_once_until_it_is_unpersisted() {
    on_both_masters(|sc| {
        for level in [StorageLevel::MemoryOnly, StorageLevel::MemoryAndDisk, StorageLevel::DiskOnly]
        {
            let (numbers, computed) = counted(sc);
            let earlier_child = numbers.filter(|n| n % 2 == 0);
            let _ = numbers.persist(level);
            assert_eq!(numbers.take(1).unwrap(), [0]);
            assert_eq!(computed.value(), 750, "a whole partition");
            assert_eq!(earlier_child.count().unwrap(), 1500);
            assert_eq!(numbers.collect().unwrap(), Vec::from_iter(0..3000));
            assert_eq!(numbers.coalesce(1).map_ref(|n| *n).sum().unwrap(), 4_498_500);
            assert_eq!(computed.value(), 3000);

            numbers.unpersist();
            assert_eq!(numbers.count().unwrap(), 3000);
            assert_eq!(computed.value(), 6000);
        }
    });
}

#[test]
fn tasks_run_where_their_cached_partitions_are() {
    let homes = context(CLUSTER).range(0..8, 8).map(|_| std::process::id()).cache();
    homes.count().unwrap();
    assert_eq!(homes.filter(|home| *home != std::process::id()).count().unwrap(), 0);
}

#[test]
fn borrowing_operators_do_not_clone_cached_records() {
    static CLONES: AtomicUsize = AtomicUsize::new(0);
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Row(i64);
    impl Clone for Row {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Ordering::Relaxed);
            Self(self.0)
        }
    }
    let clones = || CLONES.swap(0, Ordering::Relaxed);

    let rows = context("local[2]").range(0..5000, 2).map(Row).cache();
    rows.count().unwrap();
    clones();
    assert_eq!(rows.count().unwrap(), 5000);
    assert_eq!(rows.map_ref(|row| row.0).max().unwrap(), Some(4999));
    assert_eq!(rows.flat_map_ref(|row, out| out.extend([row.0; 3])).count().unwrap(), 15_000);
    assert_eq!(rows.aggregate(0, |most, row| row.0.max(most), i64::max).unwrap(), 4999);
    assert_eq!(rows.filter(|row| row.0 < 7).count().unwrap(), 7);
    assert_eq!(clones(), 7);

    let pairs = rows.map_ref(|row| (Row(row.0), Row(-row.0))).cache();
    pairs.count().unwrap();
    clones();
    assert_eq!(pairs.keys().map(|key| key.0).max().unwrap(), Some(4999));
    assert_eq!(pairs.values().map(|value| value.0).min().unwrap(), Some(-4999));
    assert_eq!(clones(), 10_000);
}

#[test]
fn a_cached_input_is_numbered_from_the_cache() {
    on_both_masters(|sc| {
        let ((numbers, computed), events) = (counted(sc), sc.events());
        let numbered = numbers.cache().zip_with_index().collect().unwrap();
        assert_eq!(numbered, Vec::from_iter((0..3000).zip(0..)));
        assert_eq!(computed.value(), 3000);
        let shuffled = events.try_iter().map(|event| match event {
            Event::TaskEnded { metrics, .. } => metrics.shuffle_read_bytes,
            _ => 0,
        });
        assert!(shuffled.sum::<u64>() < 100);
    });
}

#[test]
fn numbering_fails_if_a_partition_leaves_the_cache_and_changes_its_length() {
    static LENGTH: AtomicUsize = AtomicUsize::new(0);
    let sc = context("local[2]");
    for later in [4, 6] {
        LENGTH.store(5, Ordering::Relaxed);
        let rows = sc.range(0..2, 2).flat_map(|_| 0..LENGTH.load(Ordering::Relaxed)).cache();
        let numbered = rows.zip_with_index();
        assert_eq!(numbered.count().unwrap(), 10);
        rows.unpersist();
        assert_eq!(numbered.values().sum().unwrap(), 45);
        LENGTH.store(later, Ordering::Relaxed);
        assert!(numbered.count().unwrap_err().message().contains("has another length now"));
    }
}

#[test]
fn a_checkpoint_computes_once_and_cuts_the_lineage() {
    on_both_masters(|sc| {
        let folder = tempfile::tempdir().unwrap();
        sc.set_checkpoint_dir(folder.path()).unwrap();
        for is_local in [false, true] {
            let (numbers, computed) = counted(sc);
            let shuffled = numbers.repartition(3).map(capture!(
                [computed] | n | {
                    computed.add(1);
                    n
                }
            ));
            if is_local { shuffled.local_checkpoint() } else { shuffled.checkpoint() }.unwrap();
            assert!(!shuffled.is_checkpointed());
            assert_eq!(shuffled.map(|n| n + 1).take(1).unwrap(), [1]);
            assert!(shuffled.is_checkpointed());

            let events = sc.events();
            shuffled.unpersist();
            assert_eq!(shuffled.sum().unwrap(), 4_498_500);
            assert_eq!((computed.value(), stages(&events).len()), (6000, 1));
            if let Some(saved) = shuffled.checkpoint_file() {
                assert_eq!(sc.object_file::<i64>(saved).count().unwrap(), 3000);
            }
        }
    });
}

#[test]
fn sorting_and_numbering_compute_their_input_once() {
    let (numbers, computed) = counted(&context("local[2]"));
    let numbered = numbers.sort_by(|n| -n).zip_with_index();
    assert_eq!(numbered.collect().unwrap()[2999], (0, 2999));
    assert_eq!(computed.value(), 3000);
    let sizes = numbered.glom().map(|partition| partition.len()).collect().unwrap();
    assert!(sizes.iter().all(|size| (600..900).contains(size)), "{sizes:?}");
}
