//! Workloads over the generated files.

use std::path::Path;

use firesteel::{Context, Failure, Rdd, Result, Text, TextOptions, capture};
use serde::Deserialize;

use crate::Digest;

const PARTITIONS: usize = 8;
const ITERATIONS: usize = 10;

fn lines(sc: &Context, data: &Path, name: &str) -> Rdd<Text> {
    sc.text_file_with(data.join(name), TextOptions::default().min_partitions(PARTITIONS))
}

fn next_field(fields: &mut impl Iterator<Item = Text>) -> Result<Text, Failure> {
    Ok(fields.next().ok_or("a field is missing")?)
}

fn milli(x: f64) -> i64 {
    (x * 1000.0 + 0.5).floor() as i64
}

pub(crate) fn wordcount(sc: &Context, data: &Path) -> Result<Digest> {
    let counts = lines(sc, data, "text.txt")
        .flat_map(|line| line.split(' '))
        .map(|word| (word, 1i64))
        .shuffle_into(PARTITIONS)
        .reduce_by_key(|a, b| a + b);
    let top = counts.take_ordered_by(20, |a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)))?;
    let listing: String = top.iter().map(|(word, count)| format!("{word} {count}\n")).collect();
    let top_total = top.iter().map(|(_, count)| count).sum();
    Ok(vec![counts.count()? as i64, top_total, crc32fast::hash(listing.as_bytes()).into()])
}

pub(crate) fn grep(sc: &Context, data: &Path) -> Result<Digest> {
    Ok(vec![lines(sc, data, "text.txt").filter(|line| line.contains("qu")).count()? as i64])
}

pub(crate) fn sort(sc: &Context, data: &Path, output: &Path) -> Result<Digest> {
    lines(sc, data, "records.txt")
        .map(|line| line.split_at(10))
        .shuffle_into(PARTITIONS)
        .sort_by_key()
        .map(|(key, rest)| [key.as_str(), &rest].concat())
        .save_as_text_file(output)?;
    Ok(Digest::new())
}

pub(crate) fn join(sc: &Context, data: &Path) -> Result<Digest> {
    let orders = lines(sc, data, "orders.csv").try_map(|line| {
        let mut fields = line.split(',').skip(1);
        Ok((next_field(&mut fields)?.parse::<i64>()?, next_field(&mut fields)?.parse::<i64>()?))
    });
    let customers = lines(sc, data, "customers.csv").try_map(|line| {
        let mut fields = line.split(',');
        Ok((next_field(&mut fields)?.parse::<i64>()?, next_field(&mut fields)?))
    });
    let mut revenue = orders
        .shuffle_into(PARTITIONS)
        .join(&customers)
        .map(|(_, (cents, region))| (region, cents))
        .shuffle_into(PARTITIONS)
        .reduce_by_key(|a, b| a + b)
        .collect()?;
    revenue.sort();
    Ok(revenue.into_iter().map(|(_, cents)| cents).collect())
}

#[derive(Deserialize)]
struct Event {
    user: Text,
    ts: i64,
    url: Text,
}

pub(crate) fn sessions(sc: &Context, data: &Path) -> Result<Digest> {
    let totals = lines(sc, data, "events.jsonl")
        .try_map(|line| Ok(serde_json::from_str::<Event>(&line)?))
        .map(|event| (event.user, (event.ts, event.url)))
        .shuffle_into(PARTITIONS)
        .group_by_key()
        .map(|(_, visits)| {
            let mut visits = visits.into_vec();
            visits.sort_by_key(|(ts, _)| *ts);
            let gaps = visits.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 1800);
            [1, 1 + gaps.count() as i64]
        })
        .reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?;
    Ok(totals.unwrap_or_default().into())
}

pub(crate) fn pagerank(sc: &Context, data: &Path) -> Result<Digest> {
    let links = lines(sc, data, "edges.txt")
        .try_map(|line| {
            let (source, target) = line.split_once(' ').ok_or("a field is missing")?;
            Ok((source.parse::<i64>()?, target.parse::<i64>()?))
        })
        .shuffle_into(PARTITIONS)
        .group_by_key()
        .map_values(|targets| targets.into_vec())
        .cache();
    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..ITERATIONS {
        ranks = links
            .join(&ranks)
            .values()
            .flat_map(|(targets, rank)| {
                let share = rank / targets.len() as f64;
                targets.into_iter().map(move |target| (target, share))
            })
            .shuffle_into(PARTITIONS)
            .reduce_by_key(|a, b| a + b)
            .map_values(|total| 0.15 + 0.85 * total);
    }
    let ranks = ranks.collect()?;
    let best = ranks.iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
    let (best, best_rank) = best.copied().unwrap_or_default();
    Ok(vec![
        ranks.len() as i64,
        milli(ranks.iter().map(|(_, rank)| rank).sum()),
        best,
        milli(best_rank),
    ])
}

fn closest(point: &[f64], centres: &[Vec<f64>]) -> usize {
    let distance =
        |centre: &Vec<f64>| centre.iter().zip(point).map(|(c, p)| (c - p) * (c - p)).sum();
    let distances = centres.iter().map(distance).enumerate();
    distances.min_by(|a: &(_, f64), b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}

pub(crate) fn kmeans(sc: &Context, data: &Path) -> Result<Digest> {
    let points = lines(sc, data, "points.txt")
        .try_map(|line| Ok(line.split(' ').map(|x| x.parse()).collect::<Result<Vec<f64>, _>>()?))
        .cache();
    let (mut centres, mut digest) = (points.take(8)?, Digest::new());
    for _ in 0..ITERATIONS {
        let shared = sc.broadcast(centres.clone())?;
        let sums = points
            .map(capture!([shared] | point | (closest(&point, shared), (point, 1i64))))
            .shuffle_into(PARTITIONS)
            .reduce_by_key(|(mut sum, count), (point, more)| {
                sum.iter_mut().zip(point).for_each(|(total, x)| *total += x);
                (sum, count + more)
            })
            .collect()?;
        digest = vec![0; 8];
        for (cluster, (sum, count)) in sums {
            centres[cluster] = sum.iter().map(|total| total / count as f64).collect();
            digest[cluster] = count;
        }
    }
    digest.push(milli(centres.iter().flatten().map(|x| x.abs()).sum()));
    Ok(digest)
}
