//! Runs a function's statements over a batch.

use std::rc::Rc;

use crate::vector::{Span, merge};
use crate::{Function, Kind, Sequence, Statement, Vector};

/// What a function returns for the rows that have an answer.
#[derive(Debug)]
pub struct Answers {
    /// Their numbers, rising.
    pub rows: Vec<u32>,
    /// A value for each of those.
    pub values: Vector,
}

/// The rows of the batch, or the items of a loop.
#[derive(Default)]
struct Space {
    size: usize,
    /// For a loop: the space around it, and the row there of each item.
    outer: Option<(Rc<Space>, Vec<u32>)>,
}

/// Some rows of a space, rising.
#[derive(Clone, Default)]
struct Rows {
    space: Rc<Space>,
    numbers: Rc<[u32]>,
}

impl Rows {
    fn all(space: Space) -> Self {
        Self { numbers: (0..space.size as u32).collect(), space: Rc::new(space) }
    }

    fn len(&self) -> usize {
        self.numbers.len()
    }

    /// For each of these rows, the place in `wider` of itself or of the row that it is an item of.
    fn places_in(&self, wider: &Self) -> Vec<u32> {
        let (mut space, mut numbers) = (&self.space, self.numbers.to_vec());
        while let Some((outer, owners)) = &space.outer
            && !Rc::ptr_eq(space, &wider.space)
        {
            numbers.iter_mut().for_each(|number| *number = owners[*number as usize]);
            space = outer;
        }
        if wider.len() < wider.space.size {
            let mut place_of = vec![0; wider.space.size];
            (0..).zip(&*wider.numbers).for_each(|(place, &row)| place_of[row as usize] = place);
            numbers.iter_mut().for_each(|number| *number = place_of[*number as usize]);
        }
        numbers
    }
}

/// What a statement has given.
#[derive(Default)]
struct Outcome {
    /// None for a constant.
    rows: Option<Rows>,
    /// None if no row has a value. Otherwise rows that have failed have one that means nothing.
    values: Option<Vector>,
}

struct Evaluation {
    outcomes: Vec<Outcome>,
    /// By row of the batch.
    has_failed: Vec<bool>,
    minor_version: u8,
}

impl Function {
    /// Calls the function for each of so many rows.
    pub fn evaluate(&self, arguments: &[Vector], rows: usize) -> Answers {
        let mut evaluation = Evaluation {
            outcomes: Vec::with_capacity(self.statements.len()),
            has_failed: vec![false; rows],
            minor_version: self.minor_version,
        };
        for statement in &self.statements {
            let outcome = evaluation.run(statement, arguments);
            evaluation.outcomes.push(outcome);
        }
        let mut rows = evaluation.rows(self.rows);
        if evaluation.has_failed.contains(&true) {
            let is_sound = |row: &u32| !evaluation.has_failed[*row as usize];
            rows.numbers = rows.numbers.iter().copied().filter(is_sound).collect();
        }
        let values = evaluation.read(self.result, &rows).unwrap_or_default();
        Answers { rows: rows.numbers.to_vec(), values }
    }
}

impl Evaluation {
    fn rows(&self, id: usize) -> Rows {
        self.outcomes[id].rows.clone().unwrap_or_default()
    }

    fn read(&self, id: usize, rows: &Rows) -> Option<Vector> {
        let Outcome { rows: own, values } = &self.outcomes[id];
        let values = values.as_ref().filter(|_| rows.len() > 0)?;
        Some(match own {
            Some(own) if own.len() != rows.len() || !Rc::ptr_eq(&own.space, &rows.space) => {
                values.gather(&rows.places_in(own))
            }
            _ => values.clone(),
        })
    }

    fn fail(&mut self, rows: &Rows, places: impl IntoIterator<Item = u32>) {
        for place in places {
            let (mut space, mut row) = (&rows.space, rows.numbers[place as usize]);
            while let Some((outer, owners)) = &space.outer {
                (space, row) = (outer, owners[row as usize]);
            }
            self.has_failed[row as usize] = true;
        }
    }

    fn run(&mut self, statement: &Statement, arguments: &[Vector]) -> Outcome {
        let (rows, values) = match statement {
            Statement::All => (Rows::all(Space { size: self.has_failed.len(), outer: None }), None),
            Statement::Where { rows, condition, wanted } => {
                (self.select(self.rows(*rows), *condition, *wanted), None)
            }
            Statement::Unite(branches) => (self.unite(branches), None),
            Statement::Each { rows, iterator } => self.each(self.rows(*rows), *iterator),
            Statement::GiveUp { rows } => {
                let rows = self.rows(*rows);
                self.fail(&rows, 0..rows.len() as u32);
                (rows, None)
            }
            Statement::Argument(index) => (self.rows(0), Some(arguments[*index].clone())),
            Statement::Constant(value) => {
                return Outcome { rows: None, values: Some(value.clone()) };
            }
            Statement::Call { rows, builtin, arguments } => {
                let (rows, mut failed) = (self.rows(*rows), Vec::new());
                let arguments: Option<Vec<_>> =
                    arguments.iter().map(|&argument| self.read(argument, &rows)).collect();
                let values = arguments.filter(|_| rows.len() > 0).and_then(|arguments| {
                    builtin.apply(&arguments, rows.len(), self.minor_version, &mut failed)
                });
                self.fail(&rows, failed);
                (rows, values)
            }
            Statement::Choose { rows, branches } => {
                let rows = self.rows(*rows);
                let parts = branches.iter().filter_map(|&(branch, values)| {
                    let branch = self.rows(branch);
                    self.read(values, &branch).map(|values| (branch.places_in(&rows), values))
                });
                let values = merge(rows.len(), parts.collect());
                (rows, values)
            }
            Statement::Collect { rows, items, lists } => {
                let rows = self.rows(*rows);
                let values = self.collect(&rows, &self.rows(*items), *lists);
                if values.is_none() {
                    self.fail(&rows, 0..rows.len() as u32);
                }
                (rows, values)
            }
        };
        Outcome { rows: Some(rows), values }
    }

    fn select(&self, rows: Rows, condition: usize, wanted: bool) -> Rows {
        let (mut numbers, mut count) = (vec![0; rows.len()], 0);
        if let Some(Vector::Bools(flags)) = self.read(condition, &rows) {
            for (place, &row) in rows.numbers.iter().enumerate() {
                numbers[count] = row;
                count += usize::from(*flags.at(place) == wanted);
            }
        }
        Rows { numbers: numbers[..count].into(), ..rows }
    }

    fn unite(&self, branches: &[usize]) -> Rows {
        let space = self.rows(branches[0]).space;
        let mut is_in = vec![false; space.size];
        for &branch in branches {
            self.rows(branch).numbers.iter().for_each(|&row| is_in[row as usize] = true);
        }
        Rows { numbers: (0..space.size as u32).filter(|&row| is_in[row as usize]).collect(), space }
    }

    fn each(&mut self, rows: Rows, iterator: usize) -> (Rows, Option<Vector>) {
        let (mut owners, mut items) = (Vec::new(), None);
        if let Some(Vector::Sequence(iterators)) = self.read(iterator, &rows) {
            match iterators.flatten(rows.len()) {
                Some((flat, _)) => (owners, items) = (iterators.spread(&rows.numbers), Some(flat)),
                None => self.fail(&rows, 0..rows.len() as u32),
            }
        }
        (Rows::all(Space { size: owners.len(), outer: Some((rows.space, owners)) }), items)
    }

    fn collect(&self, rows: &Rows, items: &Rows, lists: usize) -> Option<Vector> {
        let (mut lengths, mut joined) = (vec![0; rows.len()], Vector::Nones);
        if let Some(Vector::Sequence(lists)) = self.read(lists, items) {
            joined = lists.flatten(items.len())?.0;
            for (item, owner) in items.places_in(rows).into_iter().enumerate() {
                lengths[owner as usize] += lists.length(item);
            }
        }
        Some(Vector::Sequence(Sequence::new(Kind::List, Span::of_lengths(lengths), joined)))
    }
}
