//! Evaluates pure Python functions over columns, with no interpreter.
//!
//! A [`Function`] is a list of statements, each of which treats a whole batch of rows. There is one
//! rule: **a row gets exactly CPython's answer, or none.** Whatever would raise, overflow, or depend
//! on something that only the interpreter knows, leaves its row out. The caller then gives that row
//! to CPython, which is safe because nothing here has side effects.
//!
//! ```
//! use firesteel_native::{Builtin, Function, Statement, Value, Vector};
//!
//! // lambda x: 12 // x
//! let divide = Builtin::named("operator.floordiv").unwrap();
//! let statements = vec![
//!     Statement::All,
//!     Statement::Argument(0),
//!     Statement::Constant(Vector::from(vec![12])),
//!     Statement::Call { rows: 0, builtin: divide, arguments: vec![2, 1] },
//! ];
//! let function = Function::new(statements, 0, 3, 11);
//! let answers = function.evaluate(&[Vector::from(vec![5, 0, -5])], 3);
//! assert_eq!(answers.rows, [0, 2]);
//! assert!(matches!(answers.values.at(1), Value::Int(-3)));
//! ```

mod builtins;
mod evaluate;
mod fold;
mod function;
mod steps;
mod vector;

pub use builtins::{Builtin, Gives};
pub use evaluate::Answers;
pub use fold::Fold;
pub use function::{Function, Statement};
pub use steps::{Passed, Step, run_steps};
pub use vector::{Builder, Kind, Lane, Members, Record, Sequence, TupleClass, Value, Vector};
