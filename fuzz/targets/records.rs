//! Rust records. Whatever decodes must encode, and then decode to the same.

#![no_main]

mod limit;

use std::collections::BTreeMap;

use firesteel::front::Records;
use firesteel::{Record, Text};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Pair(i128, Option<Option<char>>),
    Named { name: Text, bytes: firesteel::Bytes, parts: Vec<Shape> },
    Table(BTreeMap<u16, (bool, ())>),
}

fn check<T: Record + PartialEq>(mut bytes: &[u8]) {
    let Ok(rows) = Vec::<T>::decode(&mut bytes) else { return };
    let mut frame = Vec::new();
    rows.encode_all(&mut frame).expect("it encodes");
    assert!(Vec::<T>::decode_all(&[frame]).expect("it decodes") == rows);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check::<Shape>(bytes);
    check::<serde_json::Value>(bytes);
});
