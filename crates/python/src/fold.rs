//! Keyed aggregation with Python functions.

use firesteel::Result;
use firesteel::front::{Aggregator, Batch, Fold, Records, Split};
use firesteel_native::Vector;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde::{Deserialize, Serialize};

use crate::column::{Column, Hold, describe, is_immutable};
use crate::errors::{from_python, with_python};
use crate::native::{self, Usage, export, import, usage};
use crate::pickled::Pickled;
use crate::raw;

/// A pickled triple: the function that makes a state of a first value, or None if the value is the
/// state; the function that adds a value to a state; and whether that one is plain `+`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Functions(pub(crate) Pickled);

impl Aggregator for Functions {
    type Fold = Folding;

    fn start(&self, split: &Split) -> Result<Folding> {
        with_python(|py| {
            let functions = self.0.load(py)?;
            let (start, add, is_plus): (Option<_>, _, bool) = functions.extract()?;
            let warm_up = native::enrol(&functions)?;
            Ok(Folding {
                usage: Usage::new(split, 0..1, warm_up.is_some()),
                is_sum: is_plus && start.is_none(),
                start,
                add,
                states: Column::default(),
                warm_up,
                functions: functions.unbind(),
                translated: None,
            })
        })
    }
}

pub(crate) struct Folding {
    functions: Py<PyAny>,
    start: Option<Py<PyAny>>,
    add: Py<PyAny>,
    is_sum: bool,
    /// Typed while sums are added here, and objects from the first call of a function on.
    states: Column,
    /// How many more values go to the functions before they are translated, if they still may be.
    warm_up: Option<usize>,
    /// While there is one, it has the states.
    translated: Option<firesteel_native::Fold>,
    usage: Usage,
}

/// Adds values to their states until `add` gives up, and returns how many it has added.
fn sum<T: Copy>(
    states: &mut Vec<T>,
    values: &[T],
    ids: &[u32],
    add: impl Fn(T, T) -> Option<T>,
) -> usize {
    let fails = |(&value, &id): (&T, &u32)| match states.get_mut(id as usize) {
        Some(state) => add(*state, value).map(|total| *state = total).is_none(),
        None => {
            states.push(value);
            false
        }
    };
    values.iter().zip(ids).position(fails).unwrap_or(ids.len())
}

impl Folding {
    fn sum_natively(&mut self, values: &Column, ids: &[u32]) -> usize {
        match (&mut self.states, values) {
            (Column::Ints(states), Column::Ints(values)) => {
                sum(states, values, ids, i64::checked_add)
            }
            (Column::Floats(states), Column::Floats(values)) => {
                sum(states, values, ids, |a, b| Some(a + b))
            }
            (states, Column::Ints(_) | Column::Floats(_)) if states.is_empty() => {
                *states = values.gather(&[]);
                self.sum_natively(values, ids)
            }
            _ => 0,
        }
    }

    /// Hands the states to a translation of the functions, if there is one that takes them.
    fn translate(&mut self, py: Python<'_>) -> PyResult<()> {
        let translator = py.import("firesteel._translate")?;
        let verdict = translator.call_method1("translate_fold", (&self.functions,))?;
        let Some(mut fold) =
            verdict.cast::<native::Fold>().ok().and_then(|fold| fold.get().0.lock().take())
        else {
            self.usage.explain(0, usage::reason_of(&verdict)?.unwrap_or_default());
            return Ok(());
        };
        self.usage.explain(0, usage::KEEPS_FAILING);
        let mut typed = Column::default();
        (0..self.states.len())
            .try_for_each(|row| typed.push(&self.states.get(py, row)?, Hold::Object))?;
        if offer(&mut typed, |states| fold.resume(states, self.states.len())) {
            (self.states, self.translated) = (Column::default(), Some(fold));
            self.usage.explain(0, usage::WARMS_UP);
        }
        Ok(())
    }

    /// Takes the states out of the translation.
    fn take_states(&mut self) {
        if let Some((states, count)) = self.translated.as_mut().map(firesteel_native::Fold::finish)
        {
            self.states = export(states, count).expect("numbers are stored as they are");
        }
    }

    /// Returns whether the translation has done some work. If it could not, it is dropped for good.
    fn try_translated(
        &mut self,
        rows: &mut Column,
        work: impl FnOnce(&mut firesteel_native::Fold, &Vector) -> Option<()>,
    ) -> bool {
        let offer = |fold| offer(rows, |vector| work(fold, vector));
        let is_done = self.translated.as_mut().is_some_and(offer);
        if !is_done && self.translated.is_some() {
            self.usage.explain(0, usage::KEEPS_FAILING);
            self.take_states();
            self.translated = None;
        }
        is_done
    }

    fn call_functions(
        &mut self,
        py: Python<'_>,
        values: Column,
        ids: &[u32],
        done: &mut usize,
    ) -> Result<()> {
        let objects = |column: Column| {
            column.into_objects(py).map_err(|exception| from_python(py, exception))
        };
        let mut states = objects(std::mem::take(&mut self.states))?;
        let (add, is_fresh) = (self.add.bind(py), !values.has_objects());
        for (value, &id) in objects(values)?.into_iter().zip(ids).skip(*done) {
            let value = value.into_bound(py);
            let blame = |exception| from_python(py, exception).on_record(describe(&value));
            match (states.get_mut(id as usize), &self.start) {
                (Some(state), _) => {
                    let next = add.call1((&*state, &value)).map_err(blame)?;
                    drop(std::mem::replace(state, next.unbind()).into_bound(py));
                }
                (None, Some(start)) => states.push(start.call1(py, (&value,)).map_err(blame)?),
                (None, None) => {
                    states.push(if is_fresh { value } else { own_copy(value) }.unbind())
                }
            }
            *done += 1;
        }
        self.states = Column::Objects(states);
        Ok(())
    }
}

/// Returns whether the column is flat and `work` has taken it. If not, it is left as it was.
fn offer(column: &mut Column, work: impl FnOnce(&Vector) -> Option<()>) -> bool {
    let rows = column.len();
    let flat = column.is_flat().then(|| std::mem::take(column));
    let Some((vector, _)) = flat.and_then(import) else { return false };
    let is_taken = work(&vector).is_some();
    if !is_taken {
        *column = export(vector, rows).expect("flat values are stored as they are");
    }
    is_taken
}

/// A first value becomes the state, so it must not be an object that its maker may use again.
fn own_copy(value: Bound<'_, PyAny>) -> Bound<'_, PyAny> {
    fn may_change(value: &Bound<'_, PyAny>) -> bool {
        let in_items = |tuple: &Bound<'_, PyTuple>| {
            tuple.as_slice().iter().any(|item| !is_immutable(item) && raw::is_shared(item))
        };
        !is_immutable(value) && (raw::is_shared(value) || value.cast_exact().is_ok_and(in_items))
    }
    let copy = || Column::copy_of(std::iter::once(value.clone()))?.get(value.py(), 0);
    // What cannot be pickled may still fold into something that can.
    may_change(&value).then(copy).and_then(Result::ok).unwrap_or(value)
}

impl Fold for Folding {
    type Values = Column;
    type States = Column;

    fn update(&mut self, mut values: Column, ids: &[u32], done: &mut usize) -> Result<()> {
        if self.is_sum {
            *done = self.sum_natively(&values, ids);
            self.usage.explain(0, "adds something other than ints or floats");
        }
        self.usage.count(ids.len(), *done, 1);
        if *done == ids.len() {
            return Ok(());
        }
        self.warm_up =
            self.warm_up.filter(|_| !self.is_sum).map(|left| left.saturating_sub(ids.len()));
        if self.warm_up.take_if(|left| *left == 0 && values.is_flat()).is_some() {
            with_python(|py| self.translate(py))?;
        }
        if self.try_translated(&mut values, |fold, values| fold.update(values, ids)) {
            self.usage.count(0, ids.len(), 1);
            return Ok(());
        }
        Python::attach(|py| self.call_functions(py, values, ids, done))
    }

    fn resume(&mut self, mut states: Column) -> Result<()> {
        let count = states.len();
        let is_done = self.try_translated(&mut states, |fold, states| fold.resume(states, count));
        if is_done { Ok(()) } else { self.states.append(states) }
    }

    fn finish(&mut self) -> Result<Column> {
        self.take_states();
        Ok(std::mem::take(&mut self.states))
    }
}
