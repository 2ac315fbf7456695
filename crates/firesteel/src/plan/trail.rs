//! Leads from a row that a function has failed on back to the input that it was made from.
//!
//! Rows carry nothing. They are numbered by their place in a stream, an operator that drops or adds
//! some remembers how it did so in its latest batch, and the input is read again to find the record.

use std::collections::VecDeque;
use std::sync::Arc;

use firesteel_engine::Origin;
use parking_lot::Mutex;

/// A longer trail is given up, so that neither following nor dropping it can recurse far.
const MAX_LINKS: u32 = 64;
/// How many batches an operator remembers for a reader that takes all rows before it uses any.
const LONG_MEMORY: usize = 2048;

/// The way back from the rows of one stream. The default leads nowhere.
#[derive(Clone, Default)]
pub struct Trail {
    link: Option<Arc<Link>>,
    length: u32,
}

enum Link {
    Input(Box<dyn Fn(u64) -> Option<Origin> + Send + Sync>),
    Operator { input: Trail, memory: Mutex<Memory> },
}

#[derive(Default)]
struct Memory {
    /// The latest last.
    batches: VecDeque<Mapping>,
    is_long: bool,
}

struct Mapping {
    rows: std::ops::Range<u64>,
    /// Given a row's place in the batch, the number of the input row that it was made from.
    input_row: Box<dyn Fn(usize) -> Option<u64> + Send>,
}

/// A row of a stage's input, which has not been read again yet.
pub struct Lead(Arc<Link>, u64);

impl Trail {
    /// The end of a trail. `find` reads a row of an input again, and runs none of the user's code.
    pub(crate) fn input(find: impl Fn(u64) -> Option<Origin> + Send + Sync + 'static) -> Self {
        Self { link: Some(Arc::new(Link::Input(Box::new(find)))), length: 1 }
    }

    /// Has the operators on the way remember more than their latest batch.
    pub(crate) fn remember_for_long(&self) {
        if let Some(Link::Operator { input, memory }) = self.link.as_deref() {
            memory.lock().is_long = true;
            input.remember_for_long();
        }
    }

    /// The input row behind the row with this number, if that is still known.
    pub fn follow(&self, row: u64) -> Option<Lead> {
        let link = self.link.as_ref()?;
        let Link::Operator { input, memory } = &**link else {
            return Some(Lead(link.clone(), row));
        };
        let memory = memory.lock();
        let Mapping { rows, input_row } =
            memory.batches.iter().find(|it| it.rows.contains(&row))?;
        input.follow(input_row((row - rows.start) as usize)?)
    }
}

impl Lead {
    /// Reads the input again, as far as the row.
    pub fn origin(&self) -> Option<Origin> {
        let Link::Input(find) = &*self.0 else { return None };
        find(self.1)
    }
}

/// Lays the trail of an operator that does not make exactly one row of each.
pub struct Tracer {
    trail: Trail,
    rows: u64,
}

impl Tracer {
    /// For an operator whose input has this trail.
    pub fn new(input: &Trail) -> Self {
        let goes_on = input.link.is_some() && input.length < MAX_LINKS;
        let link = || Arc::new(Link::Operator { input: input.clone(), memory: Mutex::default() });
        Self { trail: Trail { link: goes_on.then(link), length: input.length + 1 }, rows: 0 }
    }

    /// The trail of the operator's own rows.
    pub fn trail(&self) -> Trail {
        self.trail.clone()
    }

    /// Notes a batch of so many rows. `input_row` is given the place of one in it.
    pub fn note(&mut self, rows: usize, input_row: impl Fn(usize) -> Option<u64> + Send + 'static) {
        let first = self.rows;
        self.rows += rows as u64;
        if let Some(Link::Operator { memory, .. }) = self.trail.link.as_deref()
            && rows > 0
        {
            let Memory { batches, is_long } = &mut *memory.lock();
            if !*is_long || batches.len() == LONG_MEMORY {
                batches.pop_front();
            }
            batches.push_back(Mapping { rows: first..self.rows, input_row: Box::new(input_row) });
        }
    }

    /// Notes a batch that is made of those input rows, from number `first` on, that were kept.
    pub(crate) fn note_kept(&mut self, rows: usize, first: u64, kept: Vec<bool>) {
        self.note(rows, move |place| {
            (first..).zip(&kept).filter(|(_, kept)| **kept).nth(place).map(|(row, _)| row)
        });
    }

    /// Notes a batch in which the results of the input rows from number `first` on end at `ends`.
    pub(crate) fn note_ends(&mut self, rows: usize, first: u64, ends: Vec<usize>) {
        self.note(rows, move |place| {
            Some(first + ends.partition_point(|&end| end <= place) as u64)
        });
    }
}
