//! Globs for one name in a folder, with Hadoop's syntax.
//!
//! The libraries that have `{a,b}` match bytes, so that their `?` misses a letter such as `é`.

use firesteel_engine::{Error, ErrorKind, Result};
use regex_lite::{Regex, escape};

pub(super) fn is_glob(name: &str) -> bool {
    name.contains(['*', '?', '[', '{'])
}

/// The expression that matches the same names.
pub(super) fn compile(glob: &str) -> Result<Regex> {
    let (mut pattern, mut open_braces, mut is_in_class) = (String::new(), 0, false);
    let mut rest = glob.chars().peekable();
    while let Some(character) = rest.next() {
        let literal = |character: char| escape(&character.to_string());
        match (character, is_in_class) {
            ('\\', _) => pattern += &literal(rest.next().unwrap_or('\\')),
            ('-' | ']', true) => {
                is_in_class = character == '-';
                pattern.push(character);
            }
            ('[', false) => {
                is_in_class = true;
                pattern += rest.next_if(|next| matches!(next, '!' | '^')).map_or("[", |_| "[^");
                pattern.extend(rest.next_if_eq(&']').map(literal));
            }
            ('*', false) => pattern += ".*",
            ('?', false) => pattern += ".",
            ('{', false) => {
                open_braces += 1;
                pattern += "(?:";
            }
            (',', false) if open_braces > 0 => pattern += "|",
            ('}', false) if open_braces > 0 => {
                open_braces -= 1;
                pattern += ")";
            }
            _ => pattern += &literal(character),
        }
    }
    Regex::new(&format!("(?s)^{pattern}$")).map_err(|error| {
        Error::new(ErrorKind::InvalidArgument, format!("`{glob}` is not a valid glob: {error}"))
            .hint("close each [ and {, or put a \\ before it")
    })
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn a_glob_matches_whole_names_by_their_characters() {
        let names = ["a.c", "abc", "aéc", "a-c", "a]c", "a*c", "ac", "a\nc", "a,c}", "abcd"];
        let matches = |glob| {
            let pattern = compile(glob).unwrap();
            Vec::from_iter(names.into_iter().filter(|name| pattern.is_match(name))).join(" ")
        };
        assert_eq!(matches("a?c"), "a.c abc aéc a-c a]c a*c a\nc");
        assert_eq!(matches("*.c"), "a.c");
        assert_eq!(matches("a[a-cé]c"), "abc aéc");
        assert_eq!(matches("a[!a-cé\n]c"), "a.c a-c a]c a*c");
        assert_eq!(matches("a[]*-]c"), "a-c a]c a*c");
        assert_eq!(matches("a{,b,{é,.}}c"), "a.c abc aéc ac");
        assert_eq!(matches(r"a\*c"), "a*c");
        assert_eq!(matches("?,c}"), "a,c}");
        for broken in ["a[b", "{a,b", "[z-a]"] {
            assert!(compile(broken).unwrap_err().message().contains("not a valid glob"));
        }
    }
}
