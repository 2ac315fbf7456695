//! A run of Python functions as one operator.
//!
//! In CPython each record goes through all of the functions before the next is touched, so no
//! function runs ahead of demand, and what passes between them is never copied and need not be
//! picklable. The first functions may run natively instead, on whole batches.

mod pipeline;
mod rows;
mod step;

use std::marker::PhantomData;

use firesteel::Result;
use firesteel::front::{Batch, Dataset, Operator, Pairs, Split, Stream, Traits};
use firesteel_engine::Label;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use serde::{Deserialize, Serialize};

use self::pipeline::Next;
pub(crate) use self::pipeline::Pipeline;
use self::rows::{Rows, Untranslated};
use crate::column::{Column, Hold, is_immutable, unpack_pair};
use crate::errors::{from_python, with_python};
use crate::native;
use crate::pickled::Pickled;

/// The steps of a chain, as the Python package has captured them.
#[pyclass(frozen, module = "firesteel._native")]
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Steps {
    /// A pickled list with a function for each step. They are pickled together, so that they share
    /// their globals. Leading ones are passed over if there are fewer `kinds`.
    functions: Pickled,
    kinds: Vec<String>,
    #[serde(skip)]
    traits: Traits,
}

#[pymethods]
impl Steps {
    #[new]
    fn new(
        functions: &Pickled,
        kinds: Vec<String>,
        preserves_partitioning: bool,
        is_barrier: bool,
    ) -> Self {
        let traits = Traits { preserves_partitioning, is_barrier };
        Self { functions: functions.clone(), kinds, traits }
    }
}

impl Steps {
    /// Runs the steps over a dataset. `hold` says how their results are kept.
    pub(crate) fn apply<B: Output>(
        &self,
        input: &Dataset<Column>,
        label: &Label,
        hold: Hold,
    ) -> Dataset<B> {
        input.apply(label, Chain { steps: self.clone(), hold, output: PhantomData }, self.traits)
    }
}

/// A batch that a chain's records can be put in.
pub(crate) trait Output: Batch {
    /// Returns whether the batch may go on: it may not once it refers to an object that the
    /// functions could change while they make the next record.
    fn add(&mut self, record: Bound<'_, PyAny>, hold: Hold) -> PyResult<bool>;

    fn truncate(&mut self, length: usize);

    /// Takes a whole batch of records, if it has the right shape.
    fn take(records: &mut Column) -> Option<Self>;
}

impl Output for Column {
    #[inline(always)]
    fn add(&mut self, record: Bound<'_, PyAny>, hold: Hold) -> PyResult<bool> {
        self.push(&record, hold).map(|()| true)
    }

    fn truncate(&mut self, length: usize) {
        self.truncate(length);
    }

    fn take(records: &mut Column) -> Option<Self> {
        Some(std::mem::take(records))
    }
}

impl Output for Pairs<Column, Column> {
    #[inline(always)]
    fn add(&mut self, record: Bound<'_, PyAny>, hold: Hold) -> PyResult<bool> {
        let unpacked;
        let (key, value) = match record.cast_exact::<PyTuple>().map(PyTupleMethods::as_slice) {
            Ok([key, value]) => (key, value),
            _ => {
                unpacked = unpack_pair(record.clone())?;
                (&unpacked.0, &unpacked.1)
            }
        };
        self.keys.push(key, hold)?;
        if self.values.push_scalar(value) {
            return Ok(true);
        }
        let may_go_on = hold == Hold::Copy || is_immutable(value);
        if !may_go_on && self.values.is_empty() {
            // A batch of one row is not worth taking apart.
            self.values = Column::Objects(vec![value.clone().unbind()]);
            return Ok(false);
        }
        self.values.push(value, hold).map(|()| may_go_on)
    }

    fn truncate(&mut self, length: usize) {
        self.keys.truncate(length);
        self.values.truncate(length);
    }

    fn take(records: &mut Column) -> Option<Self> {
        records.take_pairs()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Chain<B> {
    steps: Steps,
    hold: Hold,
    output: PhantomData<fn() -> B>,
}

impl<B: Output> Operator for Chain<B> {
    type Output = B;

    fn compute(&self, split: &Split) -> Result<Stream<B>> {
        let (input, hold) = (split.input()?, self.hold);
        let mut pipeline = with_python(|py| {
            let (kinds, all) =
                (&self.steps.kinds, self.steps.functions.load(py)?.cast_into::<PyList>()?);
            let arguments = all.get_slice(all.len() - kinds.len(), all.len());
            let untranslated = native::enrol(&arguments)?.map(|warm_up| Untranslated {
                kinds: kinds.clone(),
                arguments: arguments.clone().into_any().unbind(),
                copied_after: match kinds.last() {
                    Some(last) if last == "count" => Some(kinds.len() - 1),
                    _ => (hold == Hold::Copy).then_some(kinds.len()),
                },
                warm_up,
            });
            Pipeline::new(
                Rows::new(input, untranslated),
                split.partition(),
                kinds.iter().zip(arguments),
            )
        })?;
        // An exception waits until the records before it have been taken.
        let mut failure = None;
        Ok(Stream::new(split.task(), move |want| {
            let mut batch = B::default();
            if failure.is_none() {
                Python::attach(|py| {
                    let outcome = fill(py, &mut pipeline, &mut batch, want, hold);
                    failure = outcome.err().map(|exception| from_python(py, exception));
                });
            }
            if batch.is_empty() { failure.take().map_or(Ok(None), Err) } else { Ok(Some(batch)) }
        }))
    }
}

fn fill<B: Output>(
    py: Python<'_>,
    pipeline: &mut Pipeline,
    batch: &mut B,
    want: usize,
    hold: Hold,
) -> PyResult<()> {
    for rows in 0..want {
        let record = match pipeline.next(py)? {
            Some(Next::Record(record)) => record,
            Some(Next::Batch) if rows == 0 => {
                if let Some(whole) = pipeline.take_batch(B::take) {
                    *batch = whole;
                    break;
                }
                let Some(first) = pipeline.next_record(py)? else { break };
                first
            }
            Some(Next::Batch) | None => break,
        };
        if !batch.add(record, hold).inspect_err(|_| batch.truncate(rows))? {
            break;
        }
    }
    Ok(())
}
