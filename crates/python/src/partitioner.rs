//! Partitioners of Python keys.

use firesteel::Result;
use firesteel::front::{Assign, Batch, HashPartitioner, Partitioner, Partitioning};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::column::Column;
use crate::errors::with_python;
use crate::pickled::Pickled;

/// By a pickled function, or by `portable_hash` if there is none.
pub(crate) fn partitioning(count: u32, function: Option<&Pickled>) -> Result<Partitioning> {
    match function {
        Some(pickled) => Partitioning::new(Custom(pickled.clone()), count),
        None => Partitioning::new::<Column, _>(HashPartitioner, count),
    }
}

#[derive(Serialize, Deserialize)]
struct Custom(Pickled);

impl Partitioner<Column> for Custom {
    fn start(&self, count: u32) -> Result<Assign<Column>> {
        let function = with_python(|py| self.0.load(py).map(Bound::unbind))?;
        Ok(Box::new(move |keys, partitions| {
            with_python(|py| {
                for row in 0..keys.len() {
                    let partition = function.bind(py).call1((keys.get(py, row)?,))?.rem(count)?;
                    // A whole float, as from `key // 10.0`, names a partition too.
                    let whole =
                        partition.extract::<f64>().ok().filter(|float| float.fract() == 0.0);
                    partitions.push(
                        whole.map_or_else(|| partition.extract(), |float| Ok(float as u32))?
                            % count,
                    );
                }
                Ok(())
            })
        }))
    }
}
