//! Estimates pi by throwing darts at a square.
//!
//!     cargo run --release --example pi

use firesteel::{Context, Result};

const DARTS: i64 = 10_000_000;

fn main() -> Result<()> {
    let sc = Context::from_env()?;
    let hits = sc
        .range(0..DARTS, 4 * sc.default_parallelism())
        .map_partitions_with_index(|partition, darts| {
            let mut random = fastrand::Rng::with_seed(partition as u64);
            darts.filter(move |_| random.f64().powi(2) + random.f64().powi(2) < 1.0)
        })
        .count()?;
    println!("pi is roughly {}", 4.0 * hits as f64 / DARTS as f64);
    Ok(())
}
