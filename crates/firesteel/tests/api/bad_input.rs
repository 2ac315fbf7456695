use std::fmt::Debug;

use firesteel::{Context, ErrorKind, Partitioner, Result, StorageLevel, TextOptions};

use crate::{context, on_both_masters};

#[track_caller]
fn assert_fails(result: Result<impl Debug>, kind: ErrorKind, naming: &[&str]) {
    let error = result.expect_err("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for words in naming {
        assert!(error.to_string().contains(words), "`{words}` is not in: {error}");
    }
}

#[test]
fn a_master_that_is_not_known_is_refused_by_name() {
    for master in ["yarn", "spark://host:7077", "local[0]", "local[2", "local-cluster[2,1]", ""] {
        assert_fails(Context::new(master), ErrorKind::InvalidArgument, &[master, "local[N]"]);
    }
    assert_fails(Context::new("local[100000]"), ErrorKind::InvalidArgument, &["4096"]);
}

#[test]
fn a_missing_path_fails_at_the_action() {
    on_both_masters(|sc| {
        let counts =
            sc.text_file("/no/such/*.txt").map(|line| (line, 1)).reduce_by_key(|a, b| a + b);
        assert_fails(counts.count(), ErrorKind::NotFound, &["/no/such/*.txt"]);
        assert_fails(
            sc.text_file("hdfs://host/key").count(),
            ErrorKind::InvalidArgument,
            &["hdfs://"],
        );
    });
}

#[test]
fn zero_partitions_are_refused_wherever_they_are_asked_for() {
    let sc = context("local");
    let pairs = sc.parallelize([(1, 1)], 1);
    for rdd in [
        sc.parallelize([(1, 1)], 0),
        pairs.coalesce(0),
        pairs.repartition(0),
        pairs.partition_by(0),
        pairs.shuffle_into(0).sort_by_key(),
        pairs.shuffle_into(0).reduce_by_key(|a, b| a + b),
    ] {
        assert_fails(rdd.count(), ErrorKind::InvalidArgument, &["0 partitions"]);
    }
    assert_fails(sc.range(0..1, usize::MAX).count(), ErrorKind::InvalidArgument, &["16777216"]);
}

#[test]
fn invalid_utf8_names_the_file_the_offset_and_the_remedies() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("latin.txt");
    std::fs::write(&path, [&b"fine\n".repeat(20_000)[..], b"caf\xe9\n"].concat()).unwrap();
    on_both_masters(|sc| {
        let naming = ["latin.txt", "byte 100003", "firesteel.text.encoding", "errors=replace"];
        assert_fails(sc.text_file(&path).count(), ErrorKind::InvalidData, &naming);
        assert_eq!(sc.text_file(&path).take(1).unwrap(), ["fine"]);
        let unknown = sc.text_file_with(&path, TextOptions::default().encoding("klingon"));
        assert_fails(unknown.count(), ErrorKind::InvalidArgument, &["klingon"]);
    });
    let lenient = Context::builder().set("firesteel.text.errors", "replace").build().unwrap();
    assert_eq!(lenient.text_file(&path).min().unwrap().unwrap(), "caf\u{fffd}");
}

#[test]
fn a_panic_names_its_message_and_place_and_leaves_the_context_usable() {
    on_both_masters(|sc| {
        let doomed = sc.range(0..9, 3).map(|n| assert_ne!(n, 4, "unlucky"));
        assert_fails(
            doomed.count(),
            ErrorKind::Function,
            &["unlucky", "partition 1", "bad_input.rs"],
        );
        assert_eq!(sc.range(0..9, 3).count().unwrap(), 9);
    });
}

#[test]
fn an_error_upstream_cannot_be_swallowed_by_a_partition_function() {
    let sc = context("local");
    let failing = sc.range(0..9, 1).try_map(|n| if n < 5 { Ok(n) } else { Err("too big".into()) });
    assert_fails(
        failing.map_partitions(|items| [items.count()]).collect(),
        ErrorKind::Function,
        &["too big"],
    );
    assert_fails(failing.pipe(["cat"]).collect(), ErrorKind::Function, &["too big"]);
    assert_fails(failing.for_each(drop), ErrorKind::Function, &["too big"]);
}

#[test]
fn a_failed_save_leaves_nothing_and_an_existing_folder_is_not_touched() {
    on_both_masters(|sc| {
        let parent = tempfile::tempdir().unwrap();
        let output = parent.path().join("out");
        let doomed = sc.range(0..9, 3).map(|n| 10 / (n - 8));
        assert_fails(doomed.save_as_text_file(&output), ErrorKind::Function, &["divide by zero"]);
        assert_eq!(parent.path().read_dir().unwrap().count(), 0);

        sc.range(0..2, 1).save_as_text_file(&output).unwrap();
        let again = sc.range(5..7, 1).save_as_text_file(&output);
        assert_fails(again, ErrorKind::AlreadyExists, &[output.to_str().unwrap()]);
        assert_eq!(sc.text_file(&output).collect().unwrap(), ["0", "1"]);
    });
}

#[test]
fn use_after_stop_says_so() {
    on_both_masters(|sc| {
        let numbers = sc.range(0..9, 3);
        sc.stop();
        sc.stop();
        assert_fails(numbers.count(), ErrorKind::Stopped, &["stopped"]);
        assert_fails(numbers.take(0), ErrorKind::Stopped, &["stopped"]);
    });
}

#[test]
fn results_past_the_limit_name_the_setting() {
    let sc = Context::builder()
        .master("local[2]")
        .set("spark.driver.maxResultSize", "100k")
        .build()
        .unwrap();
    for endless in [sc.range(0..i64::MAX, 1), sc.range(0..1_000_000_000, 100_000)] {
        assert_fails(
            endless.collect(),
            ErrorKind::LimitExceeded,
            &["spark.driver.maxResultSize", "save"],
        );
    }
    assert_eq!(sc.range(0..1_000_000, 2).repartition(2).count().unwrap(), 1_000_000);
}

#[test]
fn arguments_that_make_no_sense_are_refused() {
    let (sc, invalid) = (context("local"), ErrorKind::InvalidArgument);
    let numbers = sc.range(0..4, 2);
    assert_fails(numbers.zip(&sc.range(0..4, 3)).count(), invalid, &["2 partitions"]);
    assert_fails(numbers.zip(&sc.range(0..5, 2)).count(), invalid, &["differ in length"]);
    assert_fails(numbers.sample(false, -1.0, 0).count(), invalid, &["-1"]);
    assert_fails(numbers.union(&context("local").range(0..1, 1)).count(), invalid, &["contexts"]);
    assert_fails(numbers.checkpoint(), invalid, &["checkpoint directory"]);
    assert_fails(sc.run_job(&numbers, [2], |_, _| ()), invalid, &["no partition 2"]);
    assert_fails(numbers.cache().persist(StorageLevel::DiskOnly).count(), invalid, &["unpersist"]);

    let astray = numbers.map(|n| (n, n)).partition_by(Partitioner::custom(2, |_| 2));
    assert_fails(astray.count(), ErrorKind::Function, &["returned 2"]);
    assert_fails(numbers.pipe(["false"]).count(), ErrorKind::Function, &["`false` failed"]);
    assert_fails(
        numbers.pipe(["no-such-command"]).count(),
        ErrorKind::NotFound,
        &["no-such-command"],
    );
}
