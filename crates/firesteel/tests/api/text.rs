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
