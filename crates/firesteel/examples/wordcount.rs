//! Prints the most frequent words of some text files.
//!
//!     cargo run --release --example wordcount -- README.md

use std::cmp::Reverse;

use firesteel::{Context, Result};

fn main() -> Result<()> {
    let Some(paths) = std::env::args_os().nth(1) else {
        eprintln!("usage: wordcount FILE_FOLDER_OR_GLOB");
        std::process::exit(2);
    };
    let sc = Context::from_env()?;

    let most_frequent = sc
        .text_file(paths)
        .flat_map(|line| line.split_whitespace())
        .map(|word| (word, 1u64))
        .reduce_by_key(|a, b| a + b)
        .map(|(word, count)| (Reverse(count), word))
        .take_ordered(20)?;

    for (Reverse(count), word) in most_frequent {
        println!("{count:>8} {word}");
    }
    Ok(())
}
