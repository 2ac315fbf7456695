use std::hash::{BuildHasher, RandomState};

use firesteel::Text;
use proptest::prelude::*;

use crate::property_runner;

#[test]
fn text_behaves_as_str_does() {
    let letters =
        vec!['a', 'b', ',', ' ', ' ', '\t', '\0', '\u{1c}', '\u{85}', 'é', '\u{2003}', '🔥'];
    let string = |most| {
        prop::collection::vec(prop::sample::select(letters.clone()), 0..most)
            .prop_map(String::from_iter)
    };
    let check = |(before, a, b): (String, String, String)| {
        // A slice of a longer buffer, so that reading past either end would show.
        let text =
            Text::from(format!("{before}{a}{b}")).slice(before.len()..before.len() + a.len());
        prop_assert_eq!(text.as_str(), &a);
        prop_assert_eq!(
            Vec::from_iter(text.split_whitespace()),
            Vec::from_iter(a.split_whitespace())
        );
        for separator in [",", "é", "a ", "\0"] {
            prop_assert_eq!(
                Vec::from_iter(text.split(separator)),
                Vec::from_iter(a.split(separator))
            );
        }
        prop_assert_eq!(Vec::from_iter(text.split(' ')), Vec::from_iter(a.split(' ')));
        prop_assert_eq!(text.split_once(','), a.split_once(',').map(|(x, y)| (x.into(), y.into())));
        prop_assert_eq!(text.trim(), a.trim());

        let hasher = RandomState::new();
        prop_assert_eq!(hasher.hash_one(&text), hasher.hash_one(text.clone()));
        prop_assert_eq!(Text::from(&*before).cmp(&Text::from(&*b)), before.cmp(&b));
        prop_assert_eq!(text.cmp(&Text::from(&*b)), a.cmp(&b));
        prop_assert_eq!(Text::eq(&text, &Text::from(&*b)), a == b);
        Ok(())
    };
    property_runner(3000)
        .run(&(string(6), prop_oneof![string(12), string(120)], string(6)), check)
        .unwrap();
}

#[test]
fn numbers_are_parsed_as_str_parses_them() {
    let check = |number: String| {
        let text = Text::from(&*number);
        prop_assert_eq!(text.parse::<i64>(), number.parse());
        prop_assert_eq!(text.parse::<i32>(), number.parse());
        prop_assert_eq!(text.parse::<usize>(), number.parse());
        prop_assert_eq!(text.parse().map(f64::to_bits), number.parse().map(f64::to_bits));
        Ok(())
    };
    let digits =
        || prop::collection::vec(prop::char::range('0', '9'), 0..10).prop_map(String::from_iter);
    let mark =
        || prop::sample::select(vec!["", "", ".", ".", "-", "+", "e", "/", ":", " ", "\0", "é"]);
    let number =
        (mark(), digits(), mark(), digits()).prop_map(|(a, b, c, d)| format!("{a}{b}{c}{d}"));
    property_runner(50_000).run(&number, check).unwrap();
}

#[test]
fn lines_outlive_their_task_and_their_thread() {
    static KEPT: std::sync::Mutex<Vec<Text>> = std::sync::Mutex::new(Vec::new());
    let lines = Vec::from_iter((0..20_000).map(|n| format!("line {n:020}")));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let sc = firesteel::Context::new("local[2]").unwrap();
    let read = sc.text_file(file.path());
    // Two readers take turns on one thread, and both threads drop each other's lines.
    let keep = |(line, twin): (Text, Text)| {
        let mut kept = KEPT.lock().unwrap();
        kept.last_mut().into_iter().for_each(|last| *last = last.share());
        kept.push(if line.ends_with('7') { twin } else { line });
    };
    read.zip(&read).map(keep).count().unwrap();
    drop(sc);
    let mut kept = std::mem::take(&mut *KEPT.lock().unwrap());
    kept.sort();
    assert_eq!(kept, lines);
}
