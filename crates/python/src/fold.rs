//! Keyed aggregation with Python functions.

use firesteel::Result;
use firesteel::front::{Aggregator, Batch, Fold};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde::{Deserialize, Serialize};

use crate::column::{Column, is_immutable};
use crate::errors::with_python;
use crate::pickled::Pickled;
use crate::raw;

/// A pickled triple: the function that makes a state of a first value, or None if the value is the
/// state; the function that adds a value to a state; and whether that one is plain `+`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Functions(pub(crate) Pickled);

impl Aggregator for Functions {
    type Fold = Folding;

    fn start(&self) -> Result<Folding> {
        with_python(|py| {
            let (start, add, is_plus): (Option<_>, _, bool) = self.0.load(py)?.extract()?;
            Ok(Folding {
                is_sum: is_plus && start.is_none(),
                start,
                add,
                states: Column::default(),
            })
        })
    }
}

pub(crate) struct Folding {
    start: Option<Py<PyAny>>,
    add: Py<PyAny>,
    is_sum: bool,
    /// Typed while sums are added here, and objects from the first call of a function on.
    states: Column,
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
                *states = firesteel::front::Records::gather(values, &[]);
                self.sum_natively(values, ids)
            }
            _ => 0,
        }
    }

    fn call_functions(
        &mut self,
        py: Python<'_>,
        values: Column,
        ids: &[u32],
        done: usize,
    ) -> PyResult<()> {
        let mut states = std::mem::take(&mut self.states).into_objects(py)?;
        let (add, is_fresh) = (self.add.bind(py), !values.has_objects());
        for (value, &id) in values.into_objects(py)?.into_iter().zip(ids).skip(done) {
            let value = value.into_bound(py);
            match (states.get_mut(id as usize), &self.start) {
                (Some(state), _) => {
                    let next = add.call1((&*state, value))?;
                    drop(std::mem::replace(state, next.unbind()).into_bound(py));
                }
                (None, Some(start)) => states.push(start.call1(py, (value,))?),
                (None, None) => {
                    states.push(if is_fresh { value } else { own_copy(value) }.unbind())
                }
            }
        }
        self.states = Column::Objects(states);
        Ok(())
    }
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

    fn update(&mut self, values: Column, ids: &[u32]) -> Result<()> {
        let done = if self.is_sum { self.sum_natively(&values, ids) } else { 0 };
        if done == ids.len() {
            return Ok(());
        }
        with_python(|py| self.call_functions(py, values, ids, done))
    }

    fn resume(&mut self, states: Column) -> Result<()> {
        self.states.append(states)
    }

    fn finish(&mut self) -> Result<Column> {
        Ok(std::mem::take(&mut self.states))
    }
}
