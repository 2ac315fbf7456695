//! The first steps of a chain, run by the evaluator.

use firesteel::front::{Batch, MAX_ROWS, Records};
use firesteel_native::{Kind, Passed, Step, Vector, run_steps};
use pyo3::prelude::*;

use super::usage::{self, Usage, reason_of};
use super::{Function, export, import};
use crate::column::Column;

/// Batches of input are cut to give about this many results.
const TARGET_RESULTS: usize = 8 * MAX_ROWS;
/// A step goes back to CPython if it has no answer for a quarter of the rows, over at least so many.
const JUDGED_ROWS: usize = 512;

/// Records that have been through some steps.
#[derive(Default)]
pub(crate) struct Piece {
    pub(crate) records: Column,
    pub(crate) steps_done: usize,
    pub(crate) inputs: Inputs,
}

impl Piece {
    pub(crate) fn untouched(records: Column) -> Self {
        Self { records, ..Self::default() }
    }
}

/// Which rows of the input some records were made from.
#[derive(Default)]
pub(crate) struct Inputs {
    /// The number of the first row of their batch.
    pub(crate) first: u64,
    /// Their places in that batch, unless they are that batch.
    places: Option<Vec<u32>>,
}

impl Inputs {
    #[inline]
    pub(crate) fn row(&self, record: usize) -> Option<u64> {
        let place =
            self.places.as_ref().map_or(Some(record as u32), |all| all.get(record).copied());
        Some(self.first + u64::from(place?))
    }
}

pub(crate) struct Prefix {
    steps: Vec<Step>,
    /// The number of steps after which results are copied, if there is one. After any other, they
    /// go to a function that could change one list and so reveal that it is in two records.
    copied_after: Option<usize>,
    /// Of the rows since the last judgement, how many each step has failed.
    failures: Vec<usize>,
    rows_seen: usize,
    rows_wanted: usize,
}

impl Prefix {
    /// None if not even the first step can be translated.
    pub(crate) fn translate(
        kinds: &[String],
        arguments: &Bound<'_, PyAny>,
        copied_after: Option<usize>,
        usage: &mut Usage,
    ) -> PyResult<Option<Self>> {
        type Verdict<'py> = (Option<(String, Bound<'py, Function>)>, Bound<'py, PyAny>);
        let translator = arguments.py().import("firesteel._translate")?;
        let verdicts: Vec<Verdict<'_>> =
            translator.call_method1("translate_steps", (kinds, arguments))?.extract()?;
        for (step, (native, declined)) in verdicts.iter().enumerate() {
            let reason = reason_of(declined)?.unwrap_or(usage::WARMS_UP.into());
            if native.is_some() { usage.explain(step, reason) } else { usage.stop_at(step, reason) }
        }
        let steps = Vec::from_iter(verdicts.into_iter().map_while(|(native, _)| native).map(
            |(kind, function)| {
                let function = function.get().0.clone();
                match kind.as_str() {
                    "map" => Step::Map(function),
                    "filter" => Step::Filter(function),
                    _ => Step::FlatMap(function),
                }
            },
        ));
        let failures = vec![0; steps.len()];
        Ok((!steps.is_empty()).then_some(Self {
            steps,
            copied_after,
            failures,
            rows_seen: 0,
            rows_wanted: 16,
        }))
    }

    pub(crate) fn rows_wanted(&self) -> usize {
        if self.steps.is_empty() { MAX_ROWS } else { self.rows_wanted }
    }

    /// Takes a batch as far as it can. The first piece has been through all steps that any has.
    pub(crate) fn run(&mut self, batch: Column, usage: &mut Usage) -> Vec<Piece> {
        let rows = batch.len();
        if self.steps.is_empty() || batch.has_objects() || super::weight(&batch) > u32::MAX as usize
        {
            return vec![Piece::untouched(batch)];
        }
        // Flat values are moved, since they can always be had back from their vectors.
        let kept = (!batch.is_flat()).then(|| batch.duplicate());
        let (input, listed) = import(batch).expect("it has no objects, and is not too large");
        let original = |rows: &[u32]| match &kept {
            Some(kept) => kept.gather(rows),
            None => {
                export(input.gather(rows), rows.len()).expect("flat values are stored as they are")
            }
        };
        while !self.steps.is_empty() {
            let passed = run_steps(&self.steps, &input, rows, listed.clone());
            let (results, failures) = (passed.origins.len(), passed.failures.clone());
            if let Some(pieces) = self.pieces(passed, &original) {
                self.rows_wanted = (TARGET_RESULTS * rows / results.max(1))
                    .clamp(1, MAX_ROWS)
                    .min(4 * self.rows_wanted);
                self.judge(&failures, usage);
                return pieces;
            }
            self.steps.pop();
            usage.explain(self.steps.len(), usage::CANNOT_HAND_ON);
        }
        vec![Piece::untouched(original(&Vec::from_iter(0..rows as u32)))]
    }

    /// Results, and between them the rows that have to go through CPython. None if the results
    /// cannot be handed on.
    fn pieces(&self, passed: Passed, original: &impl Fn(&[u32]) -> Column) -> Option<Vec<Piece>> {
        let Passed { records, origins, failures } = passed;
        let steps_done = self.steps.len();
        let can_change = |kind| matches!(kind, Some(Kind::List | Kind::Dict));
        if self.copied_after != Some(steps_done)
            && !origins.is_empty()
            && records.has_kind(&can_change)
        {
            return None;
        }
        let inputs = |places| Inputs { first: 0, places: Some(places) };
        let done = |records: Vector, origins: Vec<u32>| {
            Some(Piece {
                records: export(records, origins.len())?,
                steps_done,
                inputs: inputs(origins),
            })
        };
        let failed =
            Vec::from_iter((0..).zip(&failures).filter_map(|(row, step)| step.map(|_| row)));
        if failed.is_empty() {
            return Some(vec![done(records, origins)?]);
        }
        let (mut pieces, mut start) = (Vec::new(), 0);
        for run in failed.chunk_by(|row, next| row + 1 == *next).map(Some).chain([None]) {
            let end = origins.partition_point(|&origin| run.is_none_or(|run| origin < run[0]));
            pieces.push(done(
                records.gather(&Vec::from_iter(start as u32..end as u32)),
                origins[start..end].to_vec(),
            )?);
            pieces.extend(run.map(|run| Piece {
                inputs: inputs(run.to_vec()),
                ..Piece::untouched(original(run))
            }));
            start = end;
        }
        Some(pieces)
    }

    fn judge(&mut self, failures: &[Option<u32>], usage: &mut Usage) {
        failures.iter().flatten().for_each(|&step| self.failures[step as usize] += 1);
        self.rows_seen += failures.len();
        if self.rows_seen >= JUDGED_ROWS {
            let mut failed = 0;
            let is_worth_it = |count: &&usize| {
                failed += **count;
                4 * failed < self.rows_seen
            };
            let worth_it = self.failures.iter().take_while(is_worth_it).count();
            if worth_it < self.steps.len() {
                self.steps.truncate(worth_it);
                usage.stop_at(worth_it, usage::KEEPS_FAILING);
            }
            self.failures.fill(0);
            self.rows_seen = 0;
        }
    }
}
