//! Takes a batch through a run of functions, and remembers which record each result came from.

use crate::{Answers, Function, Vector};

/// What is done with a function's results.
#[derive(Clone, Debug)]
pub enum Step {
    /// They replace the records.
    Map(Function),
    /// They are of type `bool`, and say which records stay.
    Filter(Function),
    /// They are iterators, whose items replace the records.
    FlatMap(Function),
}

/// A batch after some steps.
#[derive(Debug)]
pub struct Passed {
    /// The results, in order.
    pub records: Vector,
    /// For each result, the row of the input that it came from.
    pub origins: Vec<u32>,
    /// For each row of the input that has to go through CPython, the step that had no answer.
    /// None of its results are among the records.
    pub failures: Vec<Option<u32>>,
}

/// Runs the steps over the listed rows of an input that has so many.
pub fn run_steps(steps: &[Step], input: &Vector, rows: usize, listed: Vec<u32>) -> Passed {
    let mut failures = vec![Some(0); rows];
    listed.iter().for_each(|&row| failures[row as usize] = None);
    let records = if listed.len() == rows { input.clone() } else { input.gather(&listed) };
    let mut passed = Passed { records, origins: listed, failures };
    for (index, step) in (0..).zip(steps) {
        passed.take(index, step);
    }
    passed
}

impl Passed {
    fn take(&mut self, index: u32, step: &Step) {
        let (Step::Map(function) | Step::Filter(function) | Step::FlatMap(function)) = step;
        let mut answers =
            function.evaluate(std::slice::from_ref(&self.records), self.origins.len());
        let is_whole = answers.rows.len() == self.origins.len();
        if !is_whole {
            self.note_failures(index, &mut answers);
        }
        let Answers { mut rows, values } = answers;
        match (step, values) {
            (Step::Map(_), values) if is_whole => self.records = values,
            (Step::Map(_), values) => {
                (self.records, self.origins) = (values, self.origins_of(&rows))
            }
            (Step::Filter(_), Vector::Bools(stays)) => {
                let mut kept = 0;
                for place in 0..rows.len() {
                    rows[kept] = rows[place];
                    kept += usize::from(*stays.at(place));
                }
                if kept < self.origins.len() {
                    let rows = &rows[..kept];
                    (self.records, self.origins) =
                        (self.records.gather(rows), self.origins_of(rows));
                }
            }
            (Step::FlatMap(_), Vector::Sequence(many))
                if let Some((items, _)) = many.flatten(rows.len()) =>
            {
                (self.records, self.origins) = (items, many.spread(&self.origins_of(&rows)));
            }
            _ => {
                let origins = std::mem::take(&mut self.origins);
                origins.iter().for_each(|&origin| self.failures[origin as usize] = Some(index));
            }
        }
    }

    fn origins_of(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.origins[row as usize]).collect()
    }

    /// A record with no answer takes all others of its origin with it.
    fn note_failures(&mut self, index: u32, answers: &mut Answers) {
        let mut answered = answers.rows.iter().peekable();
        for (row, &origin) in (0..).zip(&self.origins) {
            if answered.next_if_eq(&&row).is_none() {
                self.failures[origin as usize] = Some(index);
            }
        }
        let is_sound = |row: u32| self.failures[self.origins[row as usize] as usize].is_none();
        let (places, rows): (Vec<u32>, Vec<u32>) =
            (0..).zip(answers.rows.iter().copied()).filter(|&(_, row)| is_sound(row)).unzip();
        if rows.len() < answers.rows.len() {
            *answers = Answers { rows, values: answers.values.gather(&places) };
        }
    }
}
