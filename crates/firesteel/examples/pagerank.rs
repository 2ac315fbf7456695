//! Prints the ten best pages of a link graph, given as lines of `SOURCE TARGET`.
//!
//!     cargo run --release --example pagerank -- links.txt

use firesteel::{Context, Result};

fn main() -> Result<()> {
    let Some(paths) = std::env::args_os().nth(1) else {
        eprintln!("usage: pagerank FILE_FOLDER_OR_GLOB");
        std::process::exit(2);
    };
    let sc = Context::from_env()?;

    // Grouping gives the links a partitioner, so the joins below never move them again.
    let links = sc
        .text_file(paths)
        .try_map(|line| line.split_once(' ').ok_or_else(|| format!("`{line}` is no link").into()))
        .group_by_key()
        .cache();

    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..10 {
        ranks = links
            .join(&ranks)
            .flat_map(|(_, (targets, rank))| {
                let share = rank / targets.len() as f64;
                targets.into_iter().map(move |target| (target, share))
            })
            .reduce_by_key(|a, b| a + b)
            .map_values(|received| 0.15 + 0.85 * received);
    }

    for (page, rank) in ranks.take_ordered_by(10, |a, b| b.1.total_cmp(&a.1))? {
        println!("{rank:>12.4} {page}");
    }
    Ok(())
}
