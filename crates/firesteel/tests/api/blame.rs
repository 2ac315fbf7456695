//! A failed job names the operator, and the line of the file that its record came from.

use std::path::{Path, PathBuf};

use firesteel::{Error, ErrorKind, Rdd, Text};

use crate::{context, on_both_masters};

const LINES: usize = 30_000;

fn spoilt(folder: &Path, line: usize) -> PathBuf {
    let text = |n| if n == line { "3,oops".to_owned() } else { format!("{},{n}", n % 7) };
    let path = folder.join("sales.csv");
    std::fs::write(&path, Vec::from_iter((1..=LINES).map(text)).join("\n"))
        .expect("the folder is writable");
    path
}

fn amount(line: &Text) -> u64 {
    line[2..].parse().expect("an amount")
}

type Action = fn(Rdd<Text>) -> Option<Error>;

#[test]
fn every_kind_of_function_is_traced_through_filters_and_expansions() {
    let actions: [(&str, Action); 10] = [
        ("map", |lines| lines.map(|line| amount(&line)).sum().err()),
        ("map_ref", |lines| lines.map_ref(amount).count().err()),
        ("filter", |lines| lines.filter(|line| amount(line) > 0).count().err()),
        ("filter_map", |lines| lines.filter_map(|line| Some(amount(&line))).count().err()),
        ("flat_map", |lines| {
            lines.flat_map(|line| (0..2).map(move |_| amount(&line))).count().err()
        }),
        ("flat_map_ref", |lines| {
            lines.flat_map_ref(|line, out| out.push(amount(line))).count().err()
        }),
        ("try_map", |lines| lines.try_map(|line| Ok(line[2..].parse::<u64>()?)).count().err()),
        ("for_each", |lines| lines.for_each(|line| _ = amount(&line)).err()),
        ("aggregate", |lines| lines.aggregate(0, |sum, line| sum + amount(line), u64::max).err()),
        ("aggregate_by_key", |lines| {
            let pairs = lines.key_by(|line| line.as_bytes()[0]);
            pairs.aggregate_by_key(0, |sum, line| sum + amount(&line), u64::max).count().err()
        }),
    ];
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(8));
    let sc = context("local[2]");
    for (operator, action) in actions {
        for line in [1, LINES, random.usize(1..LINES), random.usize(1..LINES)] {
            let path = spoilt(folder.path(), line);
            let lines = sc.text_file(&path).filter(|line| !line.starts_with('2'));
            let lines =
                lines.flat_map(|line| vec![line.clone(); line.len() % 4]).sample(true, 30.0, 1);
            let error =
                action(lines.filter_map(|line| (!line.ends_with('5')).then_some(line))).unwrap();
            let origin = error.origin();
            assert!(
                error.operator().unwrap().starts_with(&format!("{operator} at {}", file!())),
                "{error}"
            );
            assert_eq!(origin.place, Some(format!("{}, line {line}", path.display())), "{error}");
            assert_eq!(origin.record.as_deref(), Some("\"3,oops\""));
        }
    }
}

#[test]
fn a_panic_comes_first_with_its_place_and_then_the_record_of_the_input() {
    on_both_masters(|sc| {
        let pairs = sc.parallelize([("a".to_owned(), 1), ("b".to_owned(), 0)], 1);
        let cached = pairs.cache();
        cached.count().unwrap();
        for pairs in [pairs.repartition(2), cached] {
            let line = line!() + 1;
            let error = pairs.map(|(_, n): (String, u8)| 6 / n).collect().unwrap_err();
            let text = error.to_string();
            assert!(
                text.starts_with(&format!("a function panicked at {}:{line}:", file!())),
                "{text}"
            );
            assert!(text.contains(&format!(
                "zero\n  in:    map at {}:{line}\n  from:  [\"b\",0]\n",
                file!()
            )));
        }
        let error =
            sc.range(0..9, 1).key_by(|n| n % 2).reduce_by_key(|_, _| panic!()).count().unwrap_err();
        assert_eq!(error.record(), Some("a value with the key 0"));
    });
}

#[test]
fn a_function_of_a_partition_never_sees_it_end_early() {
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("committed");
    let numbers = context("local").range(0..5000, 1).try_map(|n| Ok(u8::try_from(n)?));
    let error = numbers.for_each_partition(firesteel::capture!(
        [marker] | items | {
            items.for_each(drop);
            std::fs::write(marker, "").unwrap();
        }
    ));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Function);
    assert!(!marker.exists());
}
