//! Three of the workloads on Renoir. Arguments: NAME DATA_DIR THREADS.
//!
//! They have the dataflow of ours, with Renoir's combining operators, its large batches, the same
//! allocator and a string that is inline when it is short.

use std::error::Error;
use std::time::Instant;

use compact_str::CompactString;
use renoir::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCH: usize = 1024;

fn number(field: Option<&str>) -> i64 {
    field.and_then(|field| field.parse().ok()).expect("the generated files are well formed")
}

fn milli(x: f64) -> i64 {
    (x * 1000.0 + 0.5).floor() as i64
}

fn wordcount(context: StreamContext, data: &str) -> Option<Vec<i64>> {
    let counts = context
        .stream_file(format!("{data}/text.txt"))
        .batch_mode(BatchMode::fixed(BATCH))
        .flat_map(|line| Vec::from_iter(line.trim_end().split(' ').map(CompactString::new)))
        .group_by_count(CompactString::clone)
        .collect_vec();
    context.execute_blocking();
    let mut counts = counts.get()?;
    let order = |a: &(CompactString, usize), b: &(CompactString, usize)| {
        b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))
    };
    let distinct = counts.len() as i64;
    let top = counts.select_nth_unstable_by(20, order).0;
    top.sort_by(order);
    let listing: String = top.iter().map(|(word, count)| format!("{word} {count}\n")).collect();
    let total = top.iter().map(|(_, count)| *count as i64).sum();
    Some(vec![distinct, total, crc32fast::hash(listing.as_bytes()).into()])
}

fn join(context: StreamContext, data: &str) -> Option<Vec<i64>> {
    let lines =
        |name| context.stream_file(format!("{data}/{name}")).batch_mode(BatchMode::fixed(BATCH));
    let orders = lines("orders.csv").map(|line| {
        let mut fields = line.split(',').skip(1);
        (number(fields.next()), number(fields.next()))
    });
    let customers = lines("customers.csv").map(|line| {
        let mut fields = line.split(',');
        (number(fields.next()), CompactString::new(fields.next().unwrap_or_default()))
    });
    let revenue = orders
        .join(customers, |order| order.0, |customer| customer.0)
        .drop_key()
        .group_by_sum(|(_, customer)| customer.1.clone(), |(order, _)| order.1)
        .collect_vec();
    context.execute_blocking();
    let mut revenue = revenue.get()?;
    revenue.sort();
    Some(revenue.into_iter().map(|(_, cents)| cents).collect())
}

fn pagerank(context: StreamContext, data: &str) -> Option<Vec<i64>> {
    let mut links = context
        .stream_file(format!("{data}/edges.txt"))
        .batch_mode(BatchMode::fixed(BATCH))
        .map(|line| {
            let mut fields = line.split_ascii_whitespace();
            (number(fields.next()), number(fields.next()))
        })
        .group_by(|edge| edge.0)
        .fold(Vec::new(), |targets: &mut Vec<i64>, edge| targets.push(edge.1))
        .unkey()
        .split(2);
    let (sources, links) = (links.pop()?, links.pop()?);
    let (state, ranks) = sources.map(|(source, _)| (source, 1.0)).iterate(
        10,
        (),
        move |ranks, _| {
            ranks
                .join(links, |rank| rank.0, |link| link.0)
                .drop_key()
                .flat_map(|((_, rank), (_, targets))| {
                    let share = rank / targets.len() as f64;
                    targets.into_iter().map(move |target| (target, share))
                })
                .group_by_sum(|share| share.0, |share| share.1)
                .unkey()
                .map(|(node, total): (i64, f64)| (node, 0.15 + 0.85 * total))
        },
        |_: &mut (), _| {},
        |_, ()| {},
        |_| true,
    );
    state.for_each(drop);
    let ranks = ranks.collect_vec();
    context.execute_blocking();
    let ranks = ranks.get()?;
    let best = ranks.iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
    Some(vec![
        ranks.len() as i64,
        milli(ranks.iter().map(|rank| rank.1).sum()),
        best.0,
        milli(best.1),
    ])
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, name, data, threads] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: renoir-jobs NAME DATA_DIR THREADS".into());
    };
    let (context, start) =
        (StreamContext::new(RuntimeConfig::local(threads.parse()?)?), Instant::now());
    let digest = match name.as_str() {
        "wordcount" => wordcount(context, data),
        "join" => join(context, data),
        "pagerank" => pagerank(context, data),
        _ => None,
    };
    let (digest, seconds) =
        (digest.ok_or("no such job, or no result")?, start.elapsed().as_secs_f64());
    println!(r#"{{"name": "{name}", "job_seconds": {seconds:.6}, "digest": {digest:?}}}"#);
    Ok(())
}
