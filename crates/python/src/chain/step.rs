//! The steps that treat one record at a time.

use firesteel::front::{Draws, Sampling};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyIterator, PyString, PyTuple};

use crate::column::unpack_pair;
use crate::errors::OrRaise;
use crate::sampling;

pub(super) enum Step {
    Map(Py<PyAny>),
    Filter(Py<PyAny>),
    FlatMap(Py<PyAny>),
    MapValues(Py<PyAny>),
    FlatMapValues(Py<PyAny>),
    KeyBy(Py<PyAny>),
    /// `(record, 1)`.
    WithOne,
    /// `record[index]`.
    Item(usize),
    /// What a text file or a piped command is given: strings and bytes as they are, else `str`.
    Text,
    Sample(Draws, Sampling),
    /// With replacement or not, and a mapping from each key to its fraction.
    SampleByKey(Draws, bool, Py<PyAny>),
}

/// What a step makes of a record.
pub(super) enum Outcome<'py> {
    One(Bound<'py, PyAny>),
    Dropped,
    /// Any number of records, or of values for one key.
    Many(Bound<'py, PyIterator>, Option<Bound<'py, PyAny>>),
}

impl Step {
    /// Whether a step of this kind calls a function that is not the engine's own.
    pub(super) fn has_function(kind: &str) -> bool {
        !["with_one", "item", "text", "sample", "sample_by_key", "count"].contains(&kind)
    }

    pub(super) fn new(kind: &str, argument: Bound<'_, PyAny>, partition: u32) -> PyResult<Self> {
        let draws =
            || Ok::<_, PyErr>(Draws::for_partition(argument.get_item(0)?.extract()?, partition));
        Ok(match kind {
            "map" => Self::Map(argument.unbind()),
            "filter" => Self::Filter(argument.unbind()),
            "flat_map" => Self::FlatMap(argument.unbind()),
            "map_values" => Self::MapValues(argument.unbind()),
            "flat_map_values" => Self::FlatMapValues(argument.unbind()),
            "key_by" => Self::KeyBy(argument.unbind()),
            "with_one" => Self::WithOne,
            "item" => Self::Item(argument.extract()?),
            "text" => Self::Text,
            "sample" => Self::Sample(draws()?, sampling::extract(&argument.get_item(1)?)?),
            "sample_by_key" => Self::SampleByKey(
                draws()?,
                argument.get_item(1)?.extract()?,
                argument.get_item(2)?.unbind(),
            ),
            _ => return Err(PyValueError::new_err(format!("unknown step {kind}"))),
        })
    }

    #[inline(always)]
    pub(super) fn apply<'py>(&mut self, record: &Bound<'py, PyAny>) -> PyResult<Outcome<'py>> {
        let py = record.py();
        match self {
            Self::Map(function) => function.bind(py).call1((record,)).map(Outcome::One),
            Self::Filter(function) => match function.bind(py).call1((record,))?.is_truthy()? {
                true => Ok(Outcome::One(record.clone())),
                false => Ok(Outcome::Dropped),
            },
            other => other.apply_other(py, record.clone()),
        }
    }

    fn apply_other<'py>(
        &mut self,
        py: Python<'py>,
        record: Bound<'py, PyAny>,
    ) -> PyResult<Outcome<'py>> {
        let call = |function: &Py<PyAny>, argument| function.bind(py).call1((argument,));
        Ok(match self {
            Self::Map(_) | Self::Filter(_) => unreachable!("`apply` has these"),
            Self::FlatMap(function) => Outcome::Many(call(function, record)?.try_iter()?, None),
            Self::MapValues(function) => {
                let (key, value) = unpack_pair(record)?;
                Outcome::One(pair(key, call(function, value)?)?)
            }
            Self::FlatMapValues(function) => {
                let (key, value) = unpack_pair(record)?;
                Outcome::Many(call(function, value)?.try_iter()?, Some(key))
            }
            Self::KeyBy(function) => Outcome::One(pair(call(function, record.clone())?, record)?),
            Self::WithOne => Outcome::One(pair(record, PyInt::new(py, 1).into_any())?),
            Self::Item(index) => Outcome::One(match record.cast_exact::<PyTuple>() {
                Ok(tuple) => tuple.get_item(*index)?,
                Err(_) => record.get_item(*index)?,
            }),
            Self::Text
                if record.is_instance_of::<PyString>() || record.is_instance_of::<PyBytes>() =>
            {
                Outcome::One(record)
            }
            Self::Text => Outcome::One(record.str()?.into_any()),
            Self::Sample(draws, sampling) => repeat(record, draws.copies(*sampling))?,
            Self::SampleByKey(draws, with_replacement, fractions) => {
                let (key, _) = unpack_pair(record.clone())?;
                let fraction = fractions.bind(py).get_item(key)?.extract()?;
                repeat(
                    record,
                    draws.copies(Sampling::new(*with_replacement, fraction).or_raise()?),
                )?
            }
        })
    }
}

#[inline]
pub(super) fn pair<'py>(
    key: Bound<'py, PyAny>,
    value: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = key.py();
    Ok((key, value).into_pyobject(py)?.into_any())
}

fn repeat(record: Bound<'_, PyAny>, copies: usize) -> PyResult<Outcome<'_>> {
    Ok(match copies {
        0 => Outcome::Dropped,
        1 => Outcome::One(record),
        _ => Outcome::Many(
            PyTuple::new(record.py(), std::iter::repeat_n(&record, copies))?.try_iter()?,
            None,
        ),
    })
}
