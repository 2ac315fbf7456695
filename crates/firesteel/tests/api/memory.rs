//! Budgets far smaller than the data.

use std::path::Path;

use firesteel::status::Event;
use firesteel::{Context, Group, Rdd, StorageLevel, Text, capture};

use crate::pipelines::check_random_pipelines;
use crate::{context, eventually};

fn tight(master: &str, memory: &str) -> Context {
    let builder = Context::builder().master(master).set("spark.executor.memory", memory);
    builder.build().expect("the settings are valid")
}

fn bytes_under(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

#[test]
fn random_pipelines_match_the_model_when_they_spill() {
    check_random_pipelines(&tight("local[2]", "64k"), 60);
    check_random_pipelines(&tight("local-cluster[2,1,1]", "1m"), 30);
}

#[test]
fn spilling_changes_neither_order_nor_float_sums() {
    let run = |sc: Context| {
        let events = sc.events();
        let pairs = sc.range(0..60_000, 3).map(|n| (n * n % 20_011, 1.0 / (n + 1) as f64));
        let sums = pairs.reduce_by_key(|a, b| a + b).map_values(f64::to_bits);
        let spilled =
            |event| matches!(event, Event::TaskEnded { metrics, .. } if metrics.spilled_bytes > 0);
        (sums.collect().unwrap(), events.try_iter().any(spilled))
    };
    let (ample, small) = (run(context("local[2]")), run(tight("local[2]", "64k")));
    assert_eq!((ample.1, small.1), (false, true));
    assert_eq!(ample.0, small.0);
}

#[test]
fn a_key_larger_than_the_budget_can_be_iterated_again() {
    let sc = tight("local[2]", "256k");
    let pairs = sc.range(0..200_000, 4).map(|n| (n % 2 * (n % 7 + 1), n));
    let twice = |group: Group<i64>| (group.iter().is_sorted(), group.iter().sum::<i64>());
    let groups = pairs.group_by_key().map_values(twice);
    assert_eq!(groups.lookup(&0).unwrap(), [(true, 9_999_900_000)]);

    let two = sc.parallelize([(0, 1i64), (0, 2)], 2);
    assert_eq!(pairs.join(&two).map(|(_, (a, b))| a * b).sum().unwrap(), 29_999_700_000);
    assert_eq!(two.join(&pairs).map(|(_, (a, b))| a * b).sum().unwrap(), 29_999_700_000);
    assert_eq!(two.cartesian(&pairs).count().unwrap(), 400_000);
}

#[test]
fn the_cache_evicts_by_level_and_recomputes_what_it_dropped() {
    let sc = tight("local[2]", "1m");
    for (level, passes) in [(StorageLevel::MemoryOnly, 2), (StorageLevel::MemoryAndDisk, 1)] {
        let computed = sc.accumulator::<u64>();
        let counted = sc.range(0..400_000, 2).map(capture!(
            [computed] | n | {
                computed.add(1);
                n
            }
        ));
        let kept = counted.persist(level);
        assert_eq!([kept.sum().unwrap(), kept.sum().unwrap()], [79_999_800_000; 2]);
        assert_eq!(computed.value(), 400_000 * passes);
    }
}

#[test]
fn a_loop_holds_a_bounded_amount_on_disk() {
    let scratch = tempfile::tempdir().unwrap();
    // One map output is larger than the whole share for blocks, so that none stays in memory.
    let builder = Context::builder().master("local[2]").set("spark.executor.memory", "16k");
    let sc = builder.set("spark.local.dir", scratch.path().to_str().unwrap()).build().unwrap();
    let mut pairs = sc.range(0..5000, 2).map(|n| (n, n));
    let mut one_round = 0;
    for round in 0..40 {
        pairs = pairs.map(|(key, n)| (key + 1, n)).reduce_by_key(|a, b| a + b);
        assert_eq!(pairs.count().unwrap(), 5000);
        if round == 0 {
            one_round = bytes_under(scratch.path());
        }
    }
    eventually(|| bytes_under(scratch.path()) < 5 * one_round);
    drop(pairs);
    eventually(|| bytes_under(scratch.path()) < one_round / 2);
}

#[test]
fn a_collect_past_the_limit_names_it_and_an_iterator_still_works() {
    let builder = Context::builder().master("local[2]").set("spark.driver.maxResultSize", "1m");
    let rows = builder.build().unwrap().range(0..4000, 40).map(|_| Text::from("x".repeat(1000)));
    let message = rows.collect().unwrap_err().to_string();
    assert!(message.contains("spark.driver.maxResultSize"), "{message}");
    assert_eq!(rows.to_local_iterator().map(|row| row.unwrap().len()).sum::<usize>(), 4_000_000);
}

#[test]
fn large_groups_keep_their_order_in_products_caches_and_shuffles() {
    let run = |sc: Context| {
        let padded = |n: i64| (n % 5 / 4, format!("{n:0500}"));
        let (left, right) = (sc.range(0..500, 2).map(padded), sc.range(0..400, 3).map(padded));
        let short = |(a, b): (String, String)| format!("{} {}", &a[496..], &b[496..]);
        let groups = left.group_by_key().cache();
        let listed = |rdd: Rdd<(i64, Group<String>)>| {
            Vec::from_iter(rdd.collect().unwrap().into_iter().map(|(_, group)| group.into_vec()))
        };
        (
            left.join(&right).values().map(short).collect().unwrap(),
            left.values().cartesian(&right.values()).map(short).collect().unwrap(),
            [listed(groups.clone()), listed(groups.clone()), listed(groups.repartition(3))],
        )
    };
    assert!(run(tight("local[2]", "64k")) == run(context("local[2]")));
}
