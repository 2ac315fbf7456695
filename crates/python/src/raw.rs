//! The few things that need CPython's C API itself.

#![allow(unsafe_code)]

use std::ffi::CStr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// A new `str`. ASCII text skips the decoder.
#[inline]
pub(crate) fn new_str<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    // CPython keeps one object for each string of one character or none.
    if text.len() < 2 || !text.is_ascii() {
        return Ok(PyString::new(py, text).into_any());
    }
    // SAFETY: we are attached. The new string has a byte for each character, and nobody else has
    // seen it when it is filled with exactly that many ASCII bytes.
    unsafe {
        let string = Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_New(text.len() as _, 127))?;
        let characters = ffi::PyUnicode_DATA(string.as_ptr()).cast();
        std::ptr::copy_nonoverlapping(text.as_ptr(), characters, text.len());
        Ok(string)
    }
}

/// How many references keep the object alive.
pub(crate) fn references(object: &Bound<'_, PyAny>) -> usize {
    // SAFETY: the pointer is to a live object.
    unsafe { ffi::Py_REFCNT(object.as_ptr()) as usize }
}

/// Whether anything but the caller's own reference does.
pub(crate) fn is_shared(object: &Bound<'_, PyAny>) -> bool {
    references(object) > 1
}

/// The `__dict__` of an instance of a class that was defined in Python. No Python code runs.
pub(crate) fn instance_dict<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    // SAFETY: we are attached, and the object and its type are alive. The result is a new reference.
    unsafe {
        let kind = ffi::Py_TYPE(object.as_ptr());
        let has_one = ffi::PyType_HasFeature(kind, ffi::Py_TPFLAGS_HEAPTYPE) != 0
            && (*kind).tp_dictoffset != 0;
        let get = || ffi::PyObject_GenericGetDict(object.as_ptr(), std::ptr::null_mut());
        Bound::from_owned_ptr_or_err(object.py(), has_one.then(get)?).ok()
    }
}

/// The name of the object's type as C knows it, such as `numpy.ndarray`.
pub(crate) fn with_type_name<T>(object: &Bound<'_, PyAny>, read: fn(&[u8]) -> T) -> T {
    // SAFETY: a live object's type has a C string for a name, and no Python code runs meanwhile.
    read(unsafe { CStr::from_ptr((*ffi::Py_TYPE(object.as_ptr())).tp_name) }.to_bytes())
}

/// An object's memory, which it keeps in place until this is dropped.
pub(crate) struct Memory<'py>(Box<ffi::Py_buffer>, Python<'py>);

impl<'py> Memory<'py> {
    /// None if the object has no memory to show, or not in one piece in C's order.
    pub(crate) fn of(object: &Bound<'py, PyAny>) -> Option<Self> {
        // SAFETY: the pointer is to a live object. Asking first saves making an exception.
        let has_some = unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0;
        has_some.then(|| Self::request(object, ffi::PyBUF_C_CONTIGUOUS | ffi::PyBUF_FORMAT).ok())?
    }

    fn request(object: &Bound<'py, PyAny>, flags: i32) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: we are attached, and the view is boxed because it may point into itself.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, flags) } {
            0 => Ok(Self(view, object.py())),
            _ => Err(PyErr::fetch(object.py())),
        }
    }

    /// Fills a new array, which must have exactly as many bytes.
    pub(crate) fn fill(array: &Bound<'py, PyAny>, bytes: &[u8]) -> PyResult<bool> {
        let memory = Self::request(array, ffi::PyBUF_WRITABLE)?;
        let fits = memory.0.len as usize == bytes.len();
        if fits && !bytes.is_empty() {
            // SAFETY: the view is writable and this long, and `bytes` is memory of our own.
            unsafe {
                std::ptr::copy_nonoverlapping(bytes.as_ptr(), memory.0.buf.cast(), bytes.len())
            };
        }
        Ok(fits)
    }

    /// The items' type, in the notation of the `struct` module.
    pub(crate) fn format(&self) -> &[u8] {
        if self.0.format.is_null() {
            return b"B";
        }
        // SAFETY: a format is a C string that lives as long as the view.
        unsafe { CStr::from_ptr(self.0.format) }.to_bytes()
    }

    pub(crate) fn shape(&self) -> &[isize] {
        // SAFETY: `of` asked for a shape, which has `ndim` entries and lives as long as the view.
        unsafe { slice(self.0.shape, self.0.ndim as usize) }
    }

    /// The caller must not let Python code run while it holds these.
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the view is contiguous and `len` bytes long. Only Python code could write to it.
        unsafe { slice(self.0.buf.cast(), self.0.len as usize) }
    }
}

/// # Safety
/// That of `from_raw_parts`, except that an empty slice's pointer may be null.
unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: passed on to the caller.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was filled by `request`, and the token shows that we are still attached.
        unsafe { ffi::PyBuffer_Release(&mut *self.0) };
    }
}

/// `hash(object)`, with `hash(None)` a constant meanwhile.
///
/// Before CPython 3.12 it is an address, so a dataclass that holds None would go to another
/// partition in each process.
pub(crate) fn hash_with_fixed_none(object: &Bound<'_, PyAny>) -> PyResult<isize> {
    extern "C" fn constant(_: *mut ffi::PyObject) -> ffi::Py_hash_t {
        0xfca8_6420
    }
    static IS_FIXED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    if *IS_FIXED.get_or_init(|| object.py().version_info() >= (3, 12)) {
        return object.hash();
    }
    // SAFETY: we hold the interpreter's lock, and put back the slot that we found.
    unsafe {
        let slot = &raw mut (*ffi::Py_TYPE(ffi::Py_None())).tp_hash;
        let original = slot.replace(Some(constant));
        let hash = object.hash();
        slot.write(original);
        hash
    }
}

/// The bytes that C's `malloc` has handed out, modulo 2^32. Only glibc tells.
pub(crate) fn malloc_bytes() -> i32 {
    #[cfg(target_env = "gnu")]
    {
        // SAFETY: it takes no arguments and only reads the allocator's own counters.
        let info = unsafe { libc::mallinfo() };
        info.uordblks.wrapping_add(info.hblkhd)
    }
    #[cfg(not(target_env = "gnu"))]
    0
}
