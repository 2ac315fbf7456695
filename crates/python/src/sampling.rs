//! The engine's sampling, for the Python package. There a sampling is a pair: a range
//! for a uniform draw, or None and a mean for a draw with replacement.

use firesteel::front::{self, Sampling};
use pyo3::prelude::*;

use crate::errors::OrRaise;

pub(crate) fn extract(pair: &Bound<'_, PyAny>) -> PyResult<Sampling> {
    let (low, high): (Option<f64>, f64) = pair.extract()?;
    Ok(low.map_or(Sampling::WithReplacement(high), |low| Sampling::Between(low, high)))
}

fn as_pair(sampling: Sampling) -> (Option<f64>, f64) {
    match sampling {
        Sampling::Between(low, high) => (Some(low), high),
        Sampling::WithReplacement(mean) => (None, mean),
    }
}

#[pyfunction]
pub(crate) fn random_seed() -> i128 {
    front::random_seed()
}

#[pyfunction]
pub(crate) fn sampling(with_replacement: bool, fraction: f64) -> PyResult<(Option<f64>, f64)> {
    Sampling::new(with_replacement, fraction).map(as_pair).or_raise()
}

#[pyfunction]
pub(crate) fn split_samplings(weights: Vec<f64>) -> PyResult<Vec<(Option<f64>, f64)>> {
    Ok(Sampling::split(&weights).or_raise()?.into_iter().map(as_pair).collect())
}

#[pyfunction]
pub(crate) fn take_sample<'py>(
    total: u64,
    count: usize,
    with_replacement: bool,
    seed: i128,
    collect: Bound<'py, PyAny>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    front::take_sample(total, count, with_replacement, seed, |sample| {
        collect.call1((sample.map(|(sampling, seed)| (seed, as_pair(sampling))),))?.extract()
    })
}
