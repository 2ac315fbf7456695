//! The keyed operators, for the Python package.

use firesteel::front::{
    Dataset, JoinKind, Pairs, Partitioning, Traits, default_partitions, partition_count,
};
use firesteel_engine::Label;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::chain::Steps;
use crate::column::{Column, Hold, IntoColumn};
use crate::errors::{OrRaise, with_python};
use crate::fold::Functions;
use crate::partitioner::partitioning;
use crate::pickled::Pickled;
use crate::rdd::Rdd;
use crate::site::Site;

/// The input of one keyed operator, with that operator's label.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct PairRdd {
    data: Dataset<Pairs<Column, Column>>,
    label: Label,
}

/// A number of partitions, or none for the default; and a pickled partition function, or none.
type Target<'a> = (Option<i64>, Option<Bound<'a, Pickled>>);

impl PairRdd {
    fn count(&self, asked: Option<i64>, other: Option<&Self>) -> PyResult<u32> {
        let default = || default_partitions(&self.data, other.map(|other| &other.data));
        asked.map_or_else(default, partition_count).or_raise()
    }

    fn partitioning(
        &self,
        (count, function): Target<'_>,
        other: Option<&Self>,
    ) -> PyResult<Partitioning> {
        partitioning(self.count(count, other)?, function.as_ref().map(Bound::get)).or_raise()
    }
}

#[pymethods]
impl PairRdd {
    /// For a fold, the pairs are the objects themselves: copies would be thrown away at once.
    #[new]
    fn new(rdd: &Rdd, label: Site, steps: Option<&Steps>, for_fold: bool) -> Self {
        let data = match steps {
            Some(steps) => {
                steps.apply(&rdd.0, &label, if for_fold { Hold::Object } else { Hold::Copy })
            }
            None => rdd.0.map_batches(&label, Traits::SAME_KEYS, |rows: Column| {
                with_python(|py| rows.into_pairs(py))
            }),
        };
        Self { data, label: label.0 }
    }

    fn partition_by(&self, target: Target<'_>) -> PyResult<Rdd> {
        Rdd::of(
            &self.data.partition_by(&self.label, &self.partitioning(target, None)?),
            &self.label,
        )
    }

    fn combine(&self, target: Target<'_>, first: &Pickled, merge: &Pickled) -> PyResult<Rdd> {
        let [first, merge] = [first, merge].map(|pickled| Functions(pickled.clone()));
        Rdd::of(
            &self.data.combine(&self.label, &self.partitioning(target, None)?, first, merge),
            &self.label,
        )
    }

    fn group(&self, target: Target<'_>) -> PyResult<Rdd> {
        Rdd::of(&self.data.group(&self.label, &self.partitioning(target, None)?), &self.label)
    }

    fn cogroup(&self, target: Target<'_>, other: &Self) -> PyResult<Rdd> {
        let partitioning = self.partitioning(target, Some(other))?;
        Rdd::of(&self.data.cogroup(&self.label, &other.data, &partitioning), &self.label)
    }

    fn join(&self, target: Target<'_>, other: &Self, kind: &str) -> PyResult<Rdd> {
        let kind = match kind {
            "inner" => JoinKind::Inner,
            "left" => JoinKind::Left,
            "right" => JoinKind::Right,
            "full" => JoinKind::Full,
            "subtract" => JoinKind::Subtract,
            "intersect" => JoinKind::Intersect,
            _ => return Err(PyValueError::new_err(format!("unknown join {kind}"))),
        };
        let joined = self.data.join(
            &self.label,
            &other.data,
            kind,
            &self.partitioning(target, Some(other))?,
        );
        if !matches!(kind, JoinKind::Subtract | JoinKind::Intersect) {
            return Rdd::of(&joined, &self.label);
        }
        Rdd::checked(joined.map_batches(
            &self.label,
            Traits::SAME_KEYS,
            |Pairs { keys, values }| Pairs { keys, values: values.keys }.into_column(),
        ))
    }

    fn sort(&self, partitions: Option<i64>, descending: bool) -> PyResult<Rdd> {
        Rdd::of(
            &self.data.sort(&self.label, descending, self.count(partitions, None)?),
            &self.label,
        )
    }

    fn sort_locally(&self, descending: bool) -> PyResult<Rdd> {
        Rdd::of(&self.data.sort_locally(&self.label, descending), &self.label)
    }
}
