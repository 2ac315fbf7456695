//! A run of Python functions as one operator.
//!
//! In CPython each record goes through all of the functions before the next is touched, so no
//! function runs ahead of demand, and what passes between them is never copied and need not be
//! picklable. The first functions may run natively instead, on whole batches.

mod any_thread;
mod blame;
mod pipeline;
mod rows;
mod step;

use std::marker::PhantomData;
use std::sync::Arc;

use firesteel::Result;
use firesteel::front::{Batch, Dataset, Operator, Pairs, Split, Stream, Tracer, Traits};
use firesteel_engine::{Label, StepLabel};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use serde::{Deserialize, Serialize};

pub(crate) use self::blame::forget_blame;
use self::pipeline::{Next, Pipeline};
use self::rows::{Rows, Untranslated};
use self::step::Step;
use crate::column::{Column, Hold, is_immutable, unpack_pair};
use crate::native::{self, Piece, Usage};
use crate::pickled::Pickled;
use crate::site::Site;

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
    #[serde(skip)]
    labels: Arc<[StepLabel]>,
}

#[pymethods]
impl Steps {
    /// Each step is a kind, the call that made it, and an id.
    #[new]
    fn new(
        functions: &Pickled,
        steps: Vec<(String, Site, u64)>,
        preserves_partitioning: bool,
        is_barrier: bool,
    ) -> Self {
        let traits = Traits { preserves_partitioning, is_barrier };
        let named = |(kind, Site(label), id)| (kind, StepLabel { label, id });
        let (kinds, labels): (_, Vec<_>) = steps.into_iter().map(named).unzip();
        Self { functions: functions.clone(), kinds, traits, labels: labels.into() }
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
        let chain = Chain { steps: self.clone(), hold, output: PhantomData };
        input.apply(label, chain, self.traits).with_steps(self.labels.clone())
    }
}

/// A batch that a chain's records can be put in.
pub(crate) trait Output: Batch {
    /// Returns whether the batch may go on: it may not once it refers to an object that the
    /// functions could change while they make the next record.
    fn add(&mut self, record: &Bound<'_, PyAny>, hold: Hold) -> PyResult<bool>;

    fn truncate(&mut self, length: usize);

    /// Takes a whole batch of records, if it has the right shape.
    fn take(records: &mut Column) -> Option<Self>;
}

impl Output for Column {
    #[inline(always)]
    fn add(&mut self, record: &Bound<'_, PyAny>, hold: Hold) -> PyResult<bool> {
        self.push(record, hold).map(|()| true)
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
    fn add(&mut self, record: &Bound<'_, PyAny>, hold: Hold) -> PyResult<bool> {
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
        let mut tracer = Tracer::new(input.trail());
        let mut pipeline = Python::attach(|py| {
            self.start(py, split, input).map_err(|exception| blame::explain(py, exception))
        })?;
        // An exception waits until the records before it have been taken.
        let (mut failure, trail) = (None, tracer.trail());
        let source = move |want| {
            let mut batch = B::default();
            if failure.is_none() {
                Python::attach(|py| {
                    let outcome = fill(py, &mut pipeline, (&mut batch, &mut tracer), want, hold);
                    failure = outcome.err().map(|exception| blame::explain(py, exception));
                });
            }
            if batch.is_empty() { failure.take().map_or(Ok(None), Err) } else { Ok(Some(batch)) }
        };
        Ok(Stream::new(split.task(), source).with_trail(trail))
    }
}

impl<B> Chain<B> {
    fn start(&self, py: Python<'_>, split: &Split, input: Stream<Column>) -> PyResult<Pipeline> {
        let (kinds, all) =
            (&self.steps.kinds, self.steps.functions.load(py)?.cast_into::<PyList>()?);
        let arguments = all.get_slice(all.len() - kinds.len(), all.len());
        let untranslated = native::enrol(&arguments)?.map(|warm_up| Untranslated {
            kinds: kinds.clone(),
            arguments: arguments.clone().into_any().unbind(),
            copied_after: match kinds.last() {
                Some(last) if last == "count" => Some(kinds.len() - 1),
                _ => (self.hold == Hold::Copy).then_some(kinds.len()),
            },
            warm_up,
        });
        let with_functions = (0..kinds.len()).filter(|&step| Step::has_function(&kinds[step]));
        let usage = Usage::new(split, with_functions, untranslated.is_some());
        let rows = Rows::new(input, untranslated, usage);
        Pipeline::new(rows, split.partition(), kinds.iter().zip(arguments))
    }
}

fn fill<B: Output>(
    py: Python<'_>,
    pipeline: &mut Pipeline,
    (batch, tracer): (&mut B, &mut Tracer),
    want: usize,
    hold: Hold,
) -> PyResult<()> {
    let mut next = pipeline.next(py)?;
    if let Some(Next::Batch) = next {
        let take = |piece: &mut Piece| {
            Some((B::take(&mut piece.records)?, std::mem::take(&mut piece.inputs)))
        };
        if let Some((whole, inputs)) = pipeline.take_batch(take) {
            *batch = whole;
            tracer.note(batch.len(), move |record| inputs.row(record));
            return Ok(());
        }
        next = pipeline.next_record(py)?.map(Next::Record);
    }
    let mut inputs = Vec::new();
    let add_records = || {
        while let Some(Next::Record(record)) = next {
            let rows = batch.len();
            let may_go_on = batch.add(&record, hold).map_err(|exception| {
                batch.truncate(rows);
                pipeline.blame(None, Some(record.clone().unbind())).lay(py, exception)
            })?;
            drop(record);
            inputs.extend(pipeline.rows().and_then(Rows::input_row));
            next = if may_go_on && rows + 1 < want { pipeline.next(py)? } else { None };
        }
        Ok(())
    };
    let outcome = add_records();
    tracer.note(batch.len(), move |record| inputs.get(record).copied());
    outcome
}
