//! The benchmark's Rust programs. `docs/benchmarks.md` defines each one and its digest.
//!
//!     cargo run --release --example workloads -- NAME DATA_DIR [--master URL] [--output FOLDER]
//!
//! With `--output`, the digest of a job that saves is left to whoever reads that folder.

mod data;
mod overhead;

use std::path::Path;
use std::time::Instant;

use firesteel::{Context, Failure};

/// Integers that depend on neither the partitioning nor the language.
type Digest = Vec<i64>;

fn main() -> Result<(), Failure> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = "usage: workloads NAME DATA_DIR [--master URL] [--output FOLDER]";
    let [name, data, flags @ ..] = &arguments[..] else { return Err(usage.into()) };
    let (data, mut master, mut elsewhere) = (Path::new(data), "local[2]", None);
    for flag in flags.chunks(2) {
        match flag {
            [flag, url] if flag == "--master" => master = url,
            [flag, folder] if flag == "--output" => elsewhere = Some(Path::new(folder)),
            _ => return Err(usage.into()),
        }
    }
    let sc = Context::builder()
        .master(master)
        .app_name(name)
        .set("spark.driver.memory", "4g")
        .build()?;
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("out");
    sc.range(0..2, 2).map(|x| x + 1).count()?;

    let start = Instant::now();
    let mut digest = match name.as_str() {
        "wordcount" => data::wordcount(&sc, data),
        "grep" => data::grep(&sc, data),
        "sort" => data::sort(&sc, data, elsewhere.unwrap_or(&output)),
        "join" => data::join(&sc, data),
        "sessions" => data::sessions(&sc, data),
        "pagerank" => data::pagerank(&sc, data),
        "kmeans" => data::kmeans(&sc, data),
        "startup" => overhead::startup(&sc),
        "tiny_jobs" => overhead::tiny_jobs(&sc),
        "many_tasks" => overhead::many_tasks(&sc),
        "wide_shuffle" => overhead::wide_shuffle(&sc),
        _ => return Err(format!("unknown workload {name}").into()),
    }?;
    let seconds = start.elapsed().as_secs_f64();

    if output.exists() {
        digest = digest_of_parts(&output)?;
    }
    println!(r#"{{"name": "{name}", "job_seconds": {seconds:.6}, "digest": {digest:?}}}"#);
    Ok(())
}

/// The size and CRC-32 of a folder's part files, one after another.
fn digest_of_parts(folder: &Path) -> std::io::Result<Digest> {
    use std::io::BufRead;

    let (mut size, mut crc) = (0, crc32fast::Hasher::new());
    let parts = (0..).map(|index| std::fs::File::open(folder.join(format!("part-{index:05}"))));
    for part in parts.map_while(Result::ok) {
        let mut reader = std::io::BufReader::with_capacity(1 << 20, part);
        while let block @ [_, ..] = reader.fill_buf()? {
            let length = block.len();
            crc.update(block);
            reader.consume(length);
            size += length as i64;
        }
    }
    Ok(vec![size, crc.finalize().into()])
}
