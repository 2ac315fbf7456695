//! Workloads with almost no data, which time the engine itself.

use firesteel::{Context, Result};

use crate::Digest;

pub(crate) fn startup(sc: &Context) -> Result<Digest> {
    sc.parallelize([1, 2, 3, 4, 5], 3).map(|x| x + 1).collect()
}

pub(crate) fn tiny_jobs(sc: &Context) -> Result<Digest> {
    let counts = (0..200).map(|i| sc.range(0..i + 2, 2).map(|x| x + 1).count());
    Ok(vec![counts.sum::<Result<u64>>()? as i64])
}

pub(crate) fn many_tasks(sc: &Context) -> Result<Digest> {
    Ok(Vec::from_iter(sc.range(0..2000, 2000).map(|x| x + 1).reduce(|a, b| a + b)?))
}

pub(crate) fn wide_shuffle(sc: &Context) -> Result<Digest> {
    let totals = sc
        .range(0..160_000, 400)
        .map(|x| (x % 40_000, x))
        .shuffle_into(400)
        .reduce_by_key(|a, b| a + b)
        .map(|(key, value)| [1, key * value])
        .reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?;
    Ok(totals.unwrap_or_default().into())
}
