//! Lineage that is very deep or very wide.

use crate::context;

#[test]
fn ten_thousand_maps_or_unions() {
    let sc = context("local[2]");
    let one = sc.range(1..2, 1);
    let mapped = (0..10_000).fold(one.clone(), |rdd, _| rdd.map(|n| n + 1));
    assert_eq!(mapped.collect().unwrap(), [10_001]);
    let united = (0..10_000).fold(one.clone(), |rdd, _| rdd.union(&one));
    assert_eq!(united.sum().unwrap(), 10_001);
}

#[test]
fn two_thousand_shuffles_in_one_job() {
    let pairs = context("local[2]").range(0..4, 2).map(|n| (n, 1));
    let moved = (0..2000)
        .fold(pairs, |rdd, _| rdd.map(|(key, n)| (key + 1, n)).reduce_by_key(|a, b| a + b));
    assert_eq!(moved.keys().sum().unwrap(), 8006);
}

#[test]
fn a_hundred_thousand_partitions_and_a_wide_shuffle() {
    let sc = context("local[2]");
    assert_eq!(sc.range(0..100_000, 100_000).sum().unwrap(), 4_999_950_000);
    let pairs = sc.range(0..10_000, 10_000).map(|n| (n / 2, 1)).shuffle_into(10_000);
    assert_eq!(pairs.reduce_by_key(|a, b| a + b).count().unwrap(), 5000);
}
