//! Joins the evaluator to columns and to the translator.

mod export;
mod import;
mod prefix;
pub(crate) mod usage;

use std::collections::HashMap;

use firesteel_native::{self as native, Builder, Builtin, Statement, Vector};
use parking_lot::Mutex;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

pub(crate) use self::export::export;
pub(crate) use self::import::{import, weight};
pub(crate) use self::prefix::{Piece, Prefix};
pub(crate) use self::usage::Usage;

/// Translating takes about as long as CPython does for this many values, so a task starts there.
const WARM_UP_VALUES: usize = 1024;

/// Makes an operator's functions known to the task. Returns how many values go to CPython before
/// they are translated, if they ever are.
pub(crate) fn enrol(functions: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
    static NOTE: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
    let mode =
        NOTE.import(functions.py(), "firesteel._task", "note_functions")?.call1((functions,))?;
    Ok(match mode.extract()? {
        "false" => None,
        "eager" => Some(0),
        _ => Some(WARM_UP_VALUES),
    })
}

/// By name: whether a builtin may be given an iterator, and what it gives.
#[pyfunction]
pub(crate) fn native_builtins() -> HashMap<&'static str, (bool, String)> {
    let entry =
        |builtin: &Builtin| (builtin.name, (builtin.iterates, format!("{:?}", builtin.gives)));
    Builtin::all().iter().map(entry).collect()
}

/// A copy of a plain value.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Constant(Vector);

#[pymethods]
impl Constant {
    #[new]
    fn new(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut builder = Builder::default();
        let copy =
            import::add_object(&mut builder, value, 0).and_then(|()| builder.finish().indexed());
        copy.map(Self).ok_or_else(|| PyTypeError::new_err("not a plain value"))
    }
}

/// A translated function.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Function(native::Function);

#[pymethods]
impl Function {
    #[new]
    fn new(
        statements: Vec<Bound<'_, PyTuple>>,
        rows: usize,
        result: usize,
        minor_version: u8,
    ) -> PyResult<Self> {
        let statements = statements.iter().map(statement).collect::<PyResult<_>>()?;
        Ok(Self(native::Function::new(statements, rows, result, minor_version)))
    }

    /// By their places, the results for those of some records that have one and can be stored.
    fn answers<'py>(
        &self,
        py: Python<'py>,
        records: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<HashMap<u32, Bound<'py, PyAny>>> {
        let rows = records.len();
        let (input, listed) =
            import(crate::column::Column::copy_of(records.into_iter())?).unwrap_or_default();
        let passed = native::run_steps(&[native::Step::Map(self.0.clone())], &input, rows, listed);
        let Some(results) = export(passed.records, passed.origins.len()) else {
            return Ok(HashMap::new());
        };
        passed
            .origins
            .into_iter()
            .enumerate()
            .map(|(row, origin)| Ok((origin, results.get(py, row)?)))
            .collect()
    }
}

fn statement(parts: &Bound<'_, PyTuple>) -> PyResult<Statement> {
    macro_rules! part {
        ($index:expr) => {
            parts.get_item($index)?.extract()?
        };
    }
    let unknown = || PyValueError::new_err(format!("unknown statement {parts}"));
    Ok(match parts.get_item(0)?.extract()? {
        "all" => Statement::All,
        "where" => Statement::Where { rows: part!(1), condition: part!(2), wanted: part!(3) },
        "unite" => Statement::Unite(part!(1)),
        "each" => Statement::Each { rows: part!(1), iterator: part!(2) },
        "give_up" => Statement::GiveUp { rows: part!(1) },
        "argument" => Statement::Argument(part!(1)),
        "constant" => Statement::Constant(parts.get_item(1)?.cast::<Constant>()?.get().0.clone()),
        "call" => {
            let builtin = Builtin::named(part!(2)).ok_or_else(unknown)?;
            Statement::Call { rows: part!(1), builtin, arguments: part!(3) }
        }
        "choose" => Statement::Choose { rows: part!(1), branches: part!(2) },
        "collect" => Statement::Collect { rows: part!(1), items: part!(2), lists: part!(3) },
        _ => return Err(unknown()),
    })
}

/// A translated fold, on its way to the task that takes it out.
#[pyclass(frozen, module = "firesteel._native")]
pub(crate) struct Fold(pub(crate) Mutex<Option<native::Fold>>);

#[pymethods]
impl Fold {
    #[staticmethod]
    fn of(start: Option<&Function>, add: &Function) -> Option<Self> {
        native::Fold::new(start.map(|start| start.0.clone()), &add.0)
            .map(|fold| Self(Some(fold).into()))
    }
}
