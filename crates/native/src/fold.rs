//! Folds whose state is a number or a tuple of numbers, each of which changes by itself.
//!
//! A fold is serial within a key, so it cannot be evaluated a statement at a time. But in
//! `lambda a, b: (a[0] + len(b), max(a[1], b[2]))` all that reads `b` can be, and what is left is
//! one tight loop for each field of `a`.

use crate::{Builtin, Function, Lane, Record, Statement, Value, Vector};

#[derive(Clone, Copy, Debug)]
enum Operation {
    Add,
    Min,
    Max,
}

/// How one field takes in its operand.
#[derive(Clone, Copy, Debug)]
struct Update {
    operation: Operation,
    /// `min` and `max` give their first argument for a tie, and for NaN.
    is_state_first: bool,
}

#[derive(Debug)]
enum States {
    /// With a bound on the size of any of them.
    Ints(Vec<i64>, u64),
    Floats(Vec<f64>),
}

/// The states of many keys, by number.
#[derive(Debug)]
pub struct Fold {
    start: Option<Function>,
    /// Gives a tuple with each field's operand.
    operands: Function,
    updates: Vec<Update>,
    is_tuple: bool,
    /// One for each field, once there is a key.
    states: Vec<States>,
    keys: usize,
}

/// The part of the state that a statement reads: all of it, or a field.
type Part = Option<usize>;

impl Fold {
    /// `start` makes a state of a key's first value, and `add` takes a state and a later value.
    /// None if `add` does not have the form above.
    pub fn new(start: Option<Function>, add: &Function) -> Option<Self> {
        let call = |id: usize| match &add.statements[id] {
            Statement::Call { builtin, arguments, .. } => Some((builtin.name, &arguments[..])),
            _ => None,
        };
        let (is_tuple, fields) = match call(add.result)? {
            ("<tuple>", fields @ [_, ..]) => (true, fields),
            _ => (false, std::slice::from_ref(&add.result)),
        };
        let parts = parts_of_state(add, is_tuple.then_some(fields.len()));
        let (mut updates, mut operands) = (Vec::new(), Vec::new());
        for (field, &id) in fields.iter().enumerate() {
            let (name, &[first, second]) = call(id)? else { return None };
            let operation = match name {
                "operator.add" | "operator.iadd" => Operation::Add,
                "min" => Operation::Min,
                "max" => Operation::Max,
                _ => return None,
            };
            let own = Some(is_tuple.then_some(field));
            let is_state_first = [first, second].iter().position(|&id| parts[id] == own)? == 0;
            operands.push(if is_state_first { second } else { first });
            updates.push(Update { operation, is_state_first });
        }

        let is_replaced =
            |id: usize| parts[id].is_some() || id == add.result || fields.contains(&id);
        let kept = |(id, statement): (usize, &Statement)| match is_replaced(id) {
            true => Statement::Constant(Vector::Nones),
            false => statement.clone(),
        };
        let mut statements = Vec::from_iter(add.statements.iter().enumerate().map(kept));
        let (rows, builtin) = (add.rows, Builtin::named("<tuple>")?);
        statements.push(Statement::Call { rows, builtin, arguments: operands });
        if statements.iter().flat_map(Statement::inputs).any(is_replaced) {
            return None;
        }
        let operands = Function { result: statements.len() - 1, statements, ..*add };
        Some(Self { start, operands, updates, is_tuple, states: Vec::new(), keys: 0 })
    }

    /// Folds each value into the state with its number. A new key's number is one past the last.
    /// Gives None, and changes nothing, unless every row has an answer.
    pub fn update(&mut self, values: &Vector, ids: &[u32]) -> Option<()> {
        let known = self.keys;
        let mut first_rows = Vec::new();
        for (row, &id) in (0..).zip(ids) {
            if id as usize == known + first_rows.len() {
                first_rows.push(row);
            }
        }
        let operands = all_answers(&self.operands, &[Vector::Nones, values.clone()], ids.len())?;
        let Vector::Record(operands) = operands else { return None };
        if !first_rows.is_empty() {
            let firsts = values.gather(&first_rows);
            let states = match &self.start {
                Some(start) => all_answers(start, &[firsts], first_rows.len())?,
                None => firsts,
            };
            self.resume(&states, first_rows.len())?;
        }
        let operands = operands.fields();
        let mut fields = self.states.iter_mut().zip(&self.updates).zip(&operands);
        if !fields.all(|((states, update), operand)| states.admit(*update, operand, ids.len())) {
            self.truncate(known);
            return None;
        }
        for ((states, update), operand) in self.states.iter_mut().zip(&self.updates).zip(&operands)
        {
            states.fold(*update, operand, ids, known);
        }
        Some(())
    }

    /// Takes in the states of so many new keys. Gives None, and changes nothing, if their type is odd.
    pub fn resume(&mut self, states: &Vector, count: usize) -> Option<()> {
        let fields = match states {
            _ if count == 0 => return Some(()),
            Vector::Record(record) if self.is_tuple && !record.is_named() => record.fields(),
            number if !self.is_tuple => vec![number.clone()],
            _ => return None,
        };
        let fields = fields.into_iter().map(|field| States::of(field, count));
        let fields =
            fields.collect::<Option<Vec<_>>>().filter(|all| all.len() == self.updates.len())?;
        if self.keys == 0 {
            self.states = fields;
        } else if self.states.iter_mut().zip(fields).any(|(ours, more)| !ours.append(more)) {
            self.truncate(self.keys);
            return None;
        }
        self.keys += count;
        Some(())
    }

    /// Takes out all states, with their number.
    pub fn finish(&mut self) -> (Vector, usize) {
        let mut fields = self.states.drain(..).map(|states| match states {
            States::Ints(ints, _) => Vector::from(ints),
            States::Floats(floats) => Vector::from(floats),
        });
        let states = match self.is_tuple && self.keys > 0 {
            true => Vector::Record(Record::new(fields)),
            false => fields.next().unwrap_or_default(),
        };
        (states, std::mem::take(&mut self.keys))
    }

    fn truncate(&mut self, keys: usize) {
        self.keys = keys;
        self.states.iter_mut().for_each(|states| match states {
            States::Ints(ints, _) => ints.truncate(keys),
            States::Floats(floats) => floats.truncate(keys),
        });
    }
}

/// For each statement, the part of the state that it merely picks out. A tuple has a `width`.
fn parts_of_state(add: &Function, width: Option<usize>) -> Vec<Option<Part>> {
    let constant = |id: usize| match &add.statements[id] {
        Statement::Constant(value) if let Value::Int(int) = value.at(0) => {
            usize::try_from(int).ok()
        }
        _ => None,
    };
    let mut parts: Vec<Option<Part>> = Vec::new();
    for statement in &add.statements {
        let part = match (statement, width) {
            (Statement::Argument(0), _) => Some(None),
            (Statement::Call { builtin, arguments, .. }, Some(width))
                if let [whole, number] = arguments[..]
                    && parts[whole] == Some(None) =>
            {
                match (builtin.name, constant(number)) {
                    ("operator.getitem", Some(field)) if field < width => Some(Some(field)),
                    ("<unpack>", Some(count)) if count == width => Some(None),
                    _ => None,
                }
            }
            _ => None,
        };
        parts.push(part);
    }
    parts
}

fn all_answers(function: &Function, arguments: &[Vector], rows: usize) -> Option<Vector> {
    let answers = function.evaluate(arguments, rows);
    (answers.rows.len() == rows).then_some(answers.values)
}

impl States {
    fn of(values: Vector, count: usize) -> Option<Self> {
        match values {
            Vector::Ints(ints) => {
                let ints = ints.into_values(count);
                let bound = ints.iter().map(|int| int.unsigned_abs()).max()?;
                Some(Self::Ints(ints, bound))
            }
            Vector::Floats(floats) => Some(Self::Floats(floats.into_values(count))),
            _ => None,
        }
    }

    fn append(&mut self, other: Self) -> bool {
        match (self, other) {
            (Self::Ints(ints, bound), Self::Ints(more, theirs)) => {
                ints.extend(more);
                *bound = theirs.max(*bound);
            }
            (Self::Floats(floats), Self::Floats(more)) => floats.extend(more),
            _ => return false,
        }
        true
    }

    /// Whether the operands keep the states' type, and cannot make a sum overflow.
    fn admit(&mut self, update: Update, operands: &Vector, rows: usize) -> bool {
        match (self, update.operation, operands) {
            (Self::Ints(_, bound), Operation::Add, Vector::Ints(ints)) => {
                let add = |sum: u64, row| sum.saturating_add(ints.at(row).unsigned_abs());
                *bound = (0..rows).fold(*bound, add);
                *bound <= i64::MAX as u64
            }
            (Self::Ints(..), _, Vector::Ints(_))
            | (Self::Floats(_), _, Vector::Floats(_))
            | (Self::Floats(_), Operation::Add, Vector::Ints(_)) => true,
            _ => false,
        }
    }

    fn fold(&mut self, update: Update, operands: &Vector, ids: &[u32], known: usize) {
        match (self, operands) {
            (Self::Ints(states, _), Vector::Ints(ints)) => update.run(states, ints, ids, known),
            (Self::Floats(states), Vector::Floats(floats)) => {
                update.run(states, floats, ids, known)
            }
            (Self::Floats(states), Vector::Ints(ints)) => {
                let floats = Vec::from_iter(ints.stored().iter().map(|&int| int as f64));
                update.run(states, &floats.into(), ids, known);
            }
            _ => unreachable!("the operands have been admitted"),
        }
    }
}

impl Update {
    /// Passes over the first row of each key from number `next_new` on, which made its state.
    fn run<T>(self, states: &mut [T], operands: &Lane<T>, ids: &[u32], mut next_new: usize)
    where
        T: crate::vector::Cell + Copy + PartialOrd + std::ops::Add<Output = T>,
    {
        for (row, &id) in ids.iter().enumerate() {
            if id as usize == next_new {
                next_new += 1;
                continue;
            }
            let (state, operand) = (states[id as usize], *operands.at(row));
            let (first, second) =
                if self.is_state_first { (state, operand) } else { (operand, state) };
            states[id as usize] = match self.operation {
                Operation::Add => first + second,
                Operation::Min if second < first => second,
                Operation::Max if second > first => second,
                _ => first,
            };
        }
    }
}
