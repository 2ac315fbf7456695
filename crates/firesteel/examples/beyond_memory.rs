//! The benchmark's jobs over more data than their memory budget. `docs/benchmarks.md` defines them.
//!
//!     cargo run --release --example beyond_memory -- NAME FILE MASTER MEMORY

use std::time::Instant;

use firesteel::{Context, Failure, Rdd, Result, StorageLevel, Text};

const PARTITIONS: usize = 8;

type Digest = (u64, u64);

fn checksum(records: impl Iterator<Item = Text>) -> Digest {
    let mut crc = crc32fast::Hasher::new();
    let count = records.inspect(|record| crc.update(record.as_bytes())).count();
    (count as u64, crc.finalize().into())
}

fn totals(pairs: &Rdd<Digest>) -> Result<Digest> {
    pairs.fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
}

fn skewed(line: Text) -> (Text, Text) {
    (Text::from(if line.as_bytes()[0] % 2 == 1 { "hot" } else { &line[..3] }), line)
}

fn run(name: &str, lines: &Rdd<Text>) -> Result<Digest, Failure> {
    Ok(match name {
        "sort" => {
            let pairs = lines.map(|line| (Text::from(&line[..10]), line));
            let keys = pairs.shuffle_into(PARTITIONS).sort_by_key().keys();
            totals(&keys.coalesce(1).map_partitions(|keys| [checksum(keys)]))?
        }
        "reduce" => {
            let ones = lines.map(|line| (line, 1u64)).shuffle_into(PARTITIONS);
            totals(&ones.reduce_by_key(|a, b| a + b).map(|(_, count)| (1, count)))?
        }
        "group" => {
            let groups = lines.map(skewed).shuffle_into(PARTITIONS).group_by_key();
            totals(&groups.map(|(_, lines)| checksum(lines.into_iter())))?
        }
        "join" => {
            let pairs = lines.map(skewed);
            let keys = pairs.keys().shuffle_into(PARTITIONS).distinct();
            let names = keys.map(|key| (key.clone(), key.len() as u64));
            let joined = pairs.shuffle_into(PARTITIONS).join(&names);
            totals(&joined.map(|(_, (line, length))| (1, line.len() as u64 + length)))?
        }
        "cache" => {
            let kept = lines.persist(StorageLevel::MemoryAndDisk);
            (kept.count()?, kept.map_ref(|line| line.len() as u64).sum()?)
        }
        _ => return Err(format!("unknown job {name}").into()),
    })
}

fn main() -> Result<(), Failure> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, path, master, memory] = &arguments[..] else {
        return Err("usage: beyond_memory NAME FILE MASTER MEMORY".into());
    };
    let sc = Context::builder().master(master).set("spark.executor.memory", memory).build()?;

    let start = Instant::now();
    let (count, sum) = run(name, &sc.text_file(path))?;
    let seconds = start.elapsed().as_secs_f64();
    println!(r#"{{"name": "{name}", "job_seconds": {seconds:.6}, "digest": [{count}, {sum}]}}"#);
    Ok(())
}
