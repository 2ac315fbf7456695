//! The kinds of record. Their strings are plain `String`s, which cost more than `Text`.

use firesteel::Key;
use serde::{Deserialize, Serialize};

pub(crate) trait Kind: Key + Ord + std::fmt::Debug {
    fn make(number: i64) -> Self;

    fn weight(&self) -> i64;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Item {
    id: i64,
    name: String,
    size: i64,
}

macro_rules! kinds {
    ($($kind:ty: |$number:ident| $make:expr, |$record:ident| $weight:expr;)*) => {$(
        impl Kind for $kind {
            fn make($number: i64) -> Self {
                $make
            }

            fn weight(&self) -> i64 {
                let $record = self;
                $weight
            }
        }
    )*};
}

kinds! {
    i64: |n| n, |record| *record;
    String: |n| format!("record-{n:012}"), |record| record.bytes().last().map_or(0, i64::from);
    (i64, String): |n| (n, format!("n{}", n % 100)), |record| record.0;
    Item: |n| Item { id: n, name: format!("n{}", n % 100), size: n % 7 }, |record| record.id;
}
