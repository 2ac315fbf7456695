//! Finds three clusters among points, given as lines of `X Y`.
//!
//!     cargo run --release --example kmeans -- points.txt

use firesteel::{Context, Result, capture};

type Point = [f64; 2];

fn nearest(point: Point, centres: &[Point]) -> usize {
    let distance =
        |index: &usize| (centres[*index][0] - point[0]).hypot(centres[*index][1] - point[1]);
    (0..centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
}

fn main() -> Result<()> {
    let Some(paths) = std::env::args_os().nth(1) else {
        eprintln!("usage: kmeans FILE_FOLDER_OR_GLOB");
        std::process::exit(2);
    };
    let sc = Context::from_env()?;

    let points = sc
        .text_file(paths)
        .try_map(|line| {
            let (x, y) = line.split_once(' ').ok_or_else(|| format!("`{line}` is no point"))?;
            Ok([x.parse()?, y.parse()?])
        })
        .cache();

    let mut centres = points.take(3)?;
    for _ in 0..10 {
        let sums = points
            .map(capture!([centres] | point | (nearest(point, centres), (point, 1.0))))
            .reduce_by_key(|(a, m), (b, n)| ([a[0] + b[0], a[1] + b[1]], m + n))
            .collect()?;
        for (cluster, (sum, count)) in sums {
            centres[cluster] = sum.map(|total: f64| total / count);
        }
    }

    for [x, y] in centres {
        println!("{x:.3} {y:.3}");
    }
    Ok(())
}
