//! Any serde type survives a shuffle whole, or fails loudly.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use firesteel::{ErrorKind, Record};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::context;

#[track_caller]
fn assert_survives<T: Record + PartialEq + Debug>(records: &[T]) {
    let shuffled = context("local").parallelize(records.to_vec(), 2).repartition(1);
    assert_eq!(shuffled.collect().expect("it is encoded"), records);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    first: Option<u8>,
    second: Option<Option<u8>>,
    #[serde(flatten)]
    rest: BTreeMap<String, i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum External {
    Unit,
    Newtype(Box<External>),
    Tuple(i8, char),
    Struct { address: std::net::IpAddr },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Internal {
    Unit,
    Struct { inner: External, maybe: Option<()> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "content")]
enum Adjacent {
    Unit,
    Newtype(f32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Number(i64),
    Words(Vec<String>),
    Other(External),
}

#[test]
fn the_types_that_other_formats_misread_survive() {
    let rest = BTreeMap::from([("extra".to_owned(), -1)]);
    assert_survives(&[
        Sparse { first: None, second: Some(None), rest: rest.clone() },
        Sparse { first: Some(1), second: None, rest },
    ]);
    let externals = [
        External::Unit,
        External::Newtype(Box::new(External::Unit)),
        External::Tuple(-8, '🔥'),
        External::Struct { address: [127, 0, 0, 1].into() },
    ];
    assert_survives(&externals);
    assert_survives(&externals.clone().map(|inner| Internal::Struct { inner, maybe: Some(()) }));
    assert_survives(&[Internal::Unit]);
    assert_survives(&[Adjacent::Unit, Adjacent::Newtype(0.1)]);
    assert_survives(&[
        Untagged::Number(-3),
        Untagged::Words(vec![]),
        Untagged::Other(externals[2].clone()),
    ]);
    assert_survives(&[json!({"a": [1, -2, 3.5, null, true], "b": {"c": "d"}}), json!(null)]);
    assert_survives(&[HashMap::from([((1u8, 2u8), Err::<(), _>(firesteel::Bytes::from("x")))])]);
}

#[test]
fn every_width_of_number_survives() {
    let edges = (0..64).flat_map(|bits| [(1u64 << bits) - 1, 1 << bits, !(1 << bits), 191, 192]);
    let numbers =
        edges.map(|n| (n, n as i64, i128::from(n) << 64, f64::from_bits(n >> 2), n as i16));
    assert_survives(&Vec::from_iter(numbers));
}

#[test]
fn a_record_that_is_nested_too_deeply_fails_loudly() {
    let sc = context("local");
    let nested =
        |depth| (0..depth).fold(External::Unit, |inner, _| External::Newtype(Box::new(inner)));
    let count = |depth| sc.range(depth..depth + 1, 1).map(nested).repartition(1).count();
    assert_eq!(count(1000).unwrap(), 1);
    assert!(count(1001).unwrap_err().message().contains("1000 levels"));
}

#[test]
fn a_type_that_does_not_read_what_it_writes_fails_loudly_in_local_mode_too() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Lopsided {
        #[serde(skip_serializing)]
        _lost: u8,
    }
    let error = context("local")
        .range(0..1, 1)
        .map(|_| Lopsided { _lost: 1 })
        .repartition(1)
        .count()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert!(error.message().contains("Lopsided") && error.message().contains("_lost"), "{error}");
}

#[test]
fn integers_of_every_width_survive_a_shuffle() {
    fn check<T: firesteel::Key + Ord + std::fmt::Debug>(sc: &firesteel::Context, all: Vec<T>) {
        let mut pairs = Vec::from_iter(all.into_iter().map(|n| (n.clone(), n)));
        let alone = sc.parallelize(pairs.clone(), pairs.len());
        let mut shuffled = alone.partition_by(3).collect().unwrap();
        shuffled.sort();
        pairs.sort();
        assert_eq!(shuffled, pairs);
    }
    let sc = crate::context("local[2]");
    let edges = (0..64).flat_map(|bits| [1u64 << bits, (1 << bits) - 1]).flat_map(|n| [n, !n]);
    check(&sc, edges.clone().map(|n| n as i32).collect());
    check(&sc, edges.clone().map(|n| n as u32).collect());
    check(&sc, edges.clone().map(|n| n as i64).collect());
    check(&sc, edges.clone().map(|n| n as usize).collect());
    check(&sc, edges.collect());
}
