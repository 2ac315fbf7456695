//! What the translator makes of a Python function.

use crate::{Builtin, Vector};

/// The place of an earlier statement.
type Id = usize;

/// Gives a set of rows, or a value for each row of a set.
///
/// A branch divides a set in two, and a loop opens a new set with a row for each item. A statement
/// may read a value that was made for any set that its own has come from.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Statement {
    /// Rows: all of the batch. This is the first statement.
    All,
    /// Rows: those where a `bool` is as wanted.
    Where { rows: Id, condition: Id, wanted: bool },
    /// Rows: those of several branches that meet again.
    Unite(Vec<Id>),
    /// Rows: one for each item of an iterator. Values: the items.
    Each { rows: Id, iterator: Id },
    /// Leaves some rows to CPython.
    GiveUp { rows: Id },
    /// Values: an argument of the function.
    Argument(usize),
    /// Values: the same for all rows.
    Constant(Vector),
    /// Values: what a builtin returns.
    Call { rows: Id, builtin: &'static Builtin, arguments: Vec<Id> },
    /// Values: for united rows, those from the branch that each took. A branch is rows and values.
    Choose { rows: Id, branches: Vec<(Id, Id)> },
    /// Values: for each row, the lists of its items in a loop, joined into one.
    Collect { rows: Id, items: Id, lists: Id },
}

impl Statement {
    /// The statements whose values this one reads.
    pub(crate) fn inputs(&self) -> Vec<Id> {
        match self {
            Self::Where { condition: input, .. }
            | Self::Each { iterator: input, .. }
            | Self::Collect { lists: input, .. } => vec![*input],
            Self::Call { arguments, .. } => arguments.clone(),
            Self::Choose { branches, .. } => branches.iter().map(|(_, values)| *values).collect(),
            _ => Vec::new(),
        }
    }
}

/// A pure function, with no calls but of builtins.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) statements: Vec<Statement>,
    /// The rows that return, and their values.
    pub(crate) rows: Id,
    pub(crate) result: Id,
    /// The 11 of CPython 3.11, whose answers are wanted.
    pub(crate) minor_version: u8,
}

impl Function {
    /// A function in which `rows` return `result`, as they would in CPython 3.`minor_version`.
    pub fn new(mut statements: Vec<Statement>, rows: Id, result: Id, minor_version: u8) -> Self {
        // A call must run even if nothing reads it, since it may raise. A choice need not.
        let mut is_read = vec![false; statements.len()];
        is_read[result] = true;
        for (id, statement) in statements.iter_mut().enumerate().rev() {
            if !is_read[id] && matches!(statement, Statement::Choose { .. }) {
                *statement = Statement::Constant(Vector::Nones);
            }
            statement.inputs().into_iter().for_each(|input| is_read[input] = true);
        }
        Self { statements, rows, result, minor_version }
    }
}
