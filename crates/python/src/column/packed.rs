//! Any Python values, each as a run of bytes.
//!
//! Built-in types, plain objects and numpy values are written here. A value that holds anything else is
//! pickled whole. Classes that cannot be imported, such as those of `__main__`, are pickled once
//! for the column, and each row only names them.
//!
//! Pickle files hold this format: see `docs/formats.md` before changing it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use firesteel::front::Batch;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::class::{define, instance};
use super::convert::{MAX_DEPTH, as_int, as_str};
use super::instances::{Layout, attributes};
use super::reader::{Reader, damaged, write_count, write_counted};
use super::{Column, Ends};
use crate::errors::OrRaise;
use crate::raw::{self, Memory};
use crate::unpickle::unpickle;

pub(super) const NONE: u8 = 0;
pub(super) const FALSE: u8 = 1;
pub(super) const TRUE: u8 = 2;
pub(super) const INT: u8 = 3;
pub(super) const FLOAT: u8 = 4;
pub(super) const STR: u8 = 5;
pub(super) const BYTES: u8 = 6;
pub(super) const TUPLE: u8 = 7;
pub(super) const LIST: u8 = 8;
pub(super) const DICT: u8 = 9;
const ARRAY: u8 = 10;
const ARRAY_SCALAR: u8 = 11;
const PICKLE: u8 = 12;
const NAMED_TUPLE: u8 = 13;
const INSTANCE: u8 = 14;

/// The numpy types that are written here, in the notation of the `struct` module.
const ARRAY_FORMATS: &[u8] = b"?bBhHiIlLqQefd";
/// A class's definition starts with an id of this length.
const CLASS_ID_BYTES: usize = 32;

#[derive(Default)]
pub(crate) struct Packed {
    pub(super) bytes: Vec<u8>,
    pub(super) ends: Ends,
    pub(super) classes: Vec<Arc<[u8]>>,
    are_classes_defined: AtomicBool,
    /// That of the instance that was read last, and of the one that was written last.
    read: Mutex<Option<Arc<Layout>>>,
    written: Option<Box<Layout>>,
}

impl Packed {
    pub(super) fn new(bytes: Vec<u8>, ends: Ends, classes: Vec<Arc<[u8]>>) -> Self {
        Self { bytes, ends, classes, ..Self::default() }
    }

    /// The rows of a column that holds no live objects.
    pub(super) fn of(column: &Column) -> Self {
        let mut packed = Self::default();
        for row in 0..column.len() {
            packed.write_cell(column, row);
            packed.end_row();
        }
        packed
    }

    pub(crate) fn of_bytes(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut packed = Self::default();
        for value in values {
            packed.write_blob(BYTES, value.as_ref());
            packed.end_row();
        }
        packed
    }

    pub(super) fn len(&self) -> usize {
        self.ends.0.len()
    }

    pub(super) fn row(&self, row: usize) -> &[u8] {
        &self.bytes[self.ends.range(row)]
    }

    pub(super) fn split_off(&mut self, at: usize) -> Self {
        Self::new(
            self.bytes.split_off(self.ends.start(at)),
            self.ends.split_off(at),
            self.classes.clone(),
        )
    }

    pub(super) fn append(&mut self, other: Self) {
        self.bytes.extend(other.bytes);
        self.ends.append(other.ends);
        other.classes.iter().for_each(|class| self.add_class(class));
    }

    pub(super) fn gather(&self, rows: &[u32]) -> Self {
        let ends = Ends::from_lengths(self.ends.lengths(rows));
        let mut bytes = Vec::with_capacity(ends.total());
        rows.iter().for_each(|&row| bytes.extend_from_slice(self.row(row as usize)));
        Self::new(bytes, ends, self.classes.clone())
    }

    fn add_class(&mut self, class: &[u8]) {
        if !self
            .classes
            .iter()
            .any(|known| known.get(..CLASS_ID_BYTES) == class.get(..CLASS_ID_BYTES))
        {
            self.classes.push(class.into());
            *self.are_classes_defined.get_mut() = false;
        }
    }

    pub(super) fn end_row(&mut self) {
        self.ends.0.push(self.bytes.len());
    }

    pub(super) fn write_number(&mut self, tag: u8, bytes: [u8; 8]) {
        self.bytes.push(tag);
        self.bytes.extend(bytes);
    }

    pub(super) fn write_blob(&mut self, tag: u8, bytes: &[u8]) {
        self.bytes.push(tag);
        write_counted(bytes, &mut self.bytes);
    }

    pub(super) fn open(&mut self, tag: u8, count: usize) {
        self.bytes.push(tag);
        write_count(count, &mut self.bytes);
    }

    fn write_cell(&mut self, column: &Column, row: usize) {
        match column {
            Column::Nones(_) => self.bytes.push(NONE),
            Column::Ints(ints) => self.write_number(INT, ints[row].to_le_bytes()),
            Column::Floats(floats) => self.write_number(FLOAT, floats[row].to_le_bytes()),
            Column::Strs(strs) => self.write_blob(STR, strs[row].as_bytes()),
            Column::Tuples(fields) => {
                self.open(TUPLE, fields.len());
                fields.iter().for_each(|field| self.write_cell(field, row));
            }
            Column::Named(class, fields) => {
                class.definitions.iter().for_each(|definition| self.add_class(definition));
                self.write_blob(NAMED_TUPLE, &class.pickle);
                write_count(fields.len(), &mut self.bytes);
                fields.iter().for_each(|field| self.write_cell(field, row));
            }
            Column::Lists(ends, items) => {
                self.open(LIST, ends.range(row).len());
                ends.range(row).for_each(|item| self.write_cell(items, item));
            }
            Column::Packed(packed) => {
                self.bytes.extend_from_slice(packed.row(row));
                packed.classes.iter().for_each(|class| self.add_class(class));
            }
            Column::Objects(_) => unreachable!("a column with objects is not packed"),
        }
    }

    pub(super) fn push(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        static DUMP: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if !self.write_value(value, 0) {
            self.bytes.truncate(self.ends.total());
            let dumped =
                DUMP.import(value.py(), "firesteel._pickling", "dump_record")?.call1((value,))?;
            let (pickle, classes): (PyBackedBytes, Vec<PyBackedBytes>) = dumped.extract()?;
            self.write_blob(PICKLE, &pickle);
            classes.iter().for_each(|class| self.add_class(class));
        }
        self.end_row();
        Ok(())
    }

    /// Returns false, with part of the value written, if it needs pickle.
    fn write_value(&mut self, value: &Bound<'_, PyAny>, depth: u32) -> bool {
        if let Some(text) = as_str(value) {
            self.write_blob(STR, text.as_bytes());
        } else if let Some(int) = as_int(value) {
            self.write_number(INT, int.to_le_bytes());
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            self.write_number(FLOAT, float.value().to_le_bytes());
        } else if value.is_none() {
            self.bytes.push(NONE);
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.bytes.push(if flag.is_true() { TRUE } else { FALSE });
        } else if let Ok(bytes) = value.cast_exact::<PyBytes>() {
            self.write_blob(BYTES, bytes.as_bytes());
        } else {
            return depth < MAX_DEPTH && self.write_container(value, depth + 1);
        }
        true
    }

    fn write_container(&mut self, value: &Bound<'_, PyAny>, depth: u32) -> bool {
        if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            self.open(TUPLE, tuple.len());
            tuple.as_slice().iter().all(|item| self.write_value(item, depth))
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.open(LIST, list.len());
            list.iter().all(|item| self.write_value(&item, depth))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.open(DICT, dict.len());
            dict.iter()
                .all(|(key, item)| self.write_value(&key, depth) && self.write_value(&item, depth))
        } else {
            // An object that a record holds twice must stay one.
            let is_single = depth == 1 || !raw::is_shared(value);
            self.write_array(value).is_some() || is_single && self.write_instance(value).is_some()
        }
    }

    fn write_instance(&mut self, value: &Bound<'_, PyAny>) -> Option<()> {
        let attributes = attributes(value)?;
        if !self.written.as_ref().is_some_and(|layout| layout.fits(value, &attributes)) {
            let (layout, classes) = Layout::of(value, &attributes).ok()?;
            classes.iter().for_each(|class| self.add_class(class));
            self.written = Some(Box::new(layout));
        }
        let pickle = self.written.as_ref()?.pickle.as_ref()?;
        self.bytes.push(INSTANCE);
        write_counted(pickle, &mut self.bytes);
        attributes.iter().all(|(_, value)| self.write_value(&value, 0)).then_some(())
    }

    fn layout(&self, py: Python<'_>, pickle: &[u8]) -> PyResult<Arc<Layout>> {
        if let Some(last) = &*self.read.lock()
            && last.pickle.as_deref() == Some(pickle)
        {
            return Ok(last.clone());
        }
        let layout = Arc::new(Layout::load(py, pickle)?);
        Ok(self.read.lock().insert(layout).clone())
    }

    fn write_array(&mut self, value: &Bound<'_, PyAny>) -> Option<()> {
        let tag = raw::with_type_name(value, |name| match name.strip_prefix(b"numpy.")? {
            b"ndarray" => Some(ARRAY),
            _ => Some(ARRAY_SCALAR),
        })?;
        let memory =
            Memory::of(value).filter(|memory| tag == ARRAY || memory.shape().is_empty())?;
        let &[format] = memory.format() else { return None };
        ARRAY_FORMATS.contains(&format).then(|| {
            self.open(tag, memory.shape().len());
            memory.shape().iter().for_each(|&length| write_count(length as usize, &mut self.bytes));
            self.write_blob(format, memory.bytes());
        })
    }

    pub(super) fn get<'py>(&self, py: Python<'py>, row: usize) -> PyResult<Bound<'py, PyAny>> {
        if !self.are_classes_defined.load(Ordering::Relaxed) {
            define(py, &self.classes)?;
            self.are_classes_defined.store(true, Ordering::Relaxed);
        }
        read_value(py, self, &mut Reader(self.row(row)), 0)
    }
}

fn read_value<'py>(
    py: Python<'py>,
    column: &Packed,
    reader: &mut Reader<'_>,
    depth: u32,
) -> PyResult<Bound<'py, PyAny>> {
    let [tag] = reader.array().or_raise()?;
    let items = |reader: &mut Reader<'_>| -> PyResult<Vec<_>> {
        (0..reader.count().or_raise()?).map(|_| read_value(py, column, reader, depth + 1)).collect()
    };
    Ok(match tag {
        _ if depth > super::frame::MAX_DEPTH => return Err(damaged()).or_raise(),
        NONE => py.None().into_bound(py),
        FALSE | TRUE => PyBool::new(py, tag == TRUE).to_owned().into_any(),
        INT => PyInt::new(py, i64::from_le_bytes(reader.array().or_raise()?)).into_any(),
        FLOAT => PyFloat::new(py, f64::from_le_bytes(reader.array().or_raise()?)).into_any(),
        STR => PyString::from_bytes(py, reader.counted().or_raise()?)?.into_any(),
        BYTES => PyBytes::new(py, reader.counted().or_raise()?).into_any(),
        TUPLE => PyTuple::new(py, items(reader)?)?.into_any(),
        LIST => PyList::new(py, items(reader)?)?.into_any(),
        DICT => {
            let dict = PyDict::new(py);
            for _ in 0..reader.count().or_raise()? {
                dict.set_item(
                    read_value(py, column, reader, depth + 1)?,
                    read_value(py, column, reader, depth + 1)?,
                )?;
            }
            dict.into_any()
        }
        ARRAY => read_array(py, reader)?,
        ARRAY_SCALAR => read_array(py, reader)?.get_item(())?,
        PICKLE => unpickle(py, reader.counted().or_raise()?)?,
        NAMED_TUPLE => {
            let class = unpickle(py, reader.counted().or_raise()?)?;
            instance(&class, PyTuple::new(py, items(reader)?)?)?
        }
        INSTANCE => {
            let layout = column.layout(py, reader.counted().or_raise()?)?;
            layout.instance(py, || read_value(py, column, reader, depth + 1))?
        }
        _ => return Err(damaged()).or_raise(),
    })
}

fn read_array<'py>(py: Python<'py>, reader: &mut Reader<'_>) -> PyResult<Bound<'py, PyAny>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let mut read = || {
        let shape = (0..reader.count()?).map(|_| reader.count()).collect::<Result<Vec<_>, _>>()?;
        let format = Some(reader.array::<1>()?[0]).filter(|format| ARRAY_FORMATS.contains(format));
        let bytes = reader.counted()?;
        let items = shape.iter().fold(1, |items: usize, &length| items.saturating_mul(length));
        Ok((shape, char::from(format.filter(|_| items <= bytes.len()).ok_or_else(damaged)?), bytes))
    };
    let (shape, format, bytes) = read().or_raise()?;
    let array = EMPTY.import(py, "numpy", "empty")?.call1((PyTuple::new(py, shape)?, format))?;
    if Memory::fill(&array, bytes)? { Ok(array) } else { Err(damaged()).or_raise() }
}
