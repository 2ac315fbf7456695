//! Packs and unpacks closures.
//!
//! Rust has no reflection on closures, but a closure's `Clone` clones each capture in place. A
//! [`Handle`] notes its own address when it is cloned, so cloning a closure shows where its handles
//! lie. If they cover every byte of it, the handles are all there is to send.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_engine::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Code;

/// A prime, with alignment 1, so that almost any other capture changes a closure's layout visibly.
const HANDLE_SIZE: usize = 61;

/// A closure that may run on an executor.
///
/// It captures nothing, or only [`Captured`](crate::Captured), [`Broadcast`](crate::Broadcast) and
/// [`Accumulator`](crate::Accumulator) handles; [`capture!`](crate::capture) makes the first kind
/// for you. Any other capture is an error of `cargo build` (`cargo check` does not see it):
///
/// ```compile_fail,E0080
/// # let sc = firesteel::Context::new("local")?;
/// let step = 2;
/// sc.range(0..5, 1).map(move |x| x + step).collect()?;
/// # Ok::<(), firesteel::Error>(())
/// ```
///
/// ```
/// # use firesteel::capture;
/// # let sc = firesteel::Context::new("local")?;
/// let step = 2;
/// assert_eq!(sc.range(0..2, 1).map(capture!([step] |x| x + step)).collect()?, [2, 3]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub trait Closure: Clone + Send + Sync + 'static {}

impl<F: Clone + Send + Sync + 'static> Closure for F {}

/// Whether a closure has the layout of a row of handles.
pub(crate) const fn can_travel<F>() -> bool {
    size_of::<F>() == 0 || (align_of::<F>() == 1 && size_of::<F>().is_multiple_of(HANDLE_SIZE))
}

/// Fails the build for a closure with a stray capture. As a macro, it sits in the very method that
/// the user called, so the compiler points at the user's line.
macro_rules! must_travel {
    ($($closure:ty),+) => {
        const {
            assert!(
                $($crate::ship::can_travel::<$closure>())&&+,
                "this closure captures a variable that cannot travel to an executor. \
                 List what it captures: firesteel::capture!([a, b] |x| ...)"
            )
        }
    };
}
pub(crate) use must_travel;

/// What a [`Handle`] can hold.
pub(crate) trait Travel: Send + Sync + Sized + 'static {
    fn pack(&self) -> Result<Vec<u8>>;

    /// Runs in the task that will use the handle.
    fn unpack(bytes: &[u8]) -> Result<Self>;
}

/// An `Arc<H>` with a layout that can be recognised.
#[repr(C, packed)]
pub(crate) struct Handle<H: Travel> {
    shared: *const H,
    padding: [u8; HANDLE_SIZE - size_of::<usize>()],
}

// SAFETY: it is an `Arc<H>`, and `Travel` requires `H: Send + Sync`.
unsafe impl<H: Travel> Send for Handle<H> {}
// SAFETY: as above.
unsafe impl<H: Travel> Sync for Handle<H> {}

impl<H: Travel> Handle<H> {
    pub(crate) fn new(value: H) -> Self {
        Self { shared: Arc::into_raw(Arc::new(value)), padding: [0; _] }
    }

    fn share(&self) -> Self {
        // SAFETY: the pointer came from `Arc::into_raw`, and `self` holds one of its counts.
        unsafe { Arc::increment_strong_count(self.shared) };
        Self { shared: self.shared, padding: [0; _] }
    }

    fn unpack_into((bytes, place): (Bytes, *mut u8)) -> Result<()> {
        let handle = Self::new(H::unpack(&bytes)?);
        // SAFETY: only `Function::instantiate` calls this, with `HANDLE_SIZE` bytes to fill.
        unsafe { place.cast::<Self>().write(handle) };
        Ok(())
    }
}

impl<H: Travel> Deref for Handle<H> {
    type Target = H;

    #[inline]
    fn deref(&self) -> &H {
        // SAFETY: `self` holds a count of the `Arc` for as long as the reference lives.
        unsafe { &*self.shared }
    }
}

impl<H: Travel> Drop for Handle<H> {
    fn drop(&mut self) {
        // SAFETY: this gives up the count that `new` or `share` took.
        unsafe { Arc::decrement_strong_count(self.shared) };
    }
}

type Unpack = fn((Bytes, *mut u8)) -> Result<()>;

#[derive(Serialize, Deserialize)]
struct PackedHandle(Code<Unpack>, Bytes);

/// A handle that was cloned: where it lay, and how to pack it.
type Sighting = (usize, Box<dyn FnOnce() -> Result<PackedHandle>>);

thread_local! {
    static SIGHTINGS: RefCell<Option<Vec<Sighting>>> = const { RefCell::new(None) };
}

impl<H: Travel> Clone for Handle<H> {
    fn clone(&self) -> Self {
        SIGHTINGS.with_borrow_mut(|sightings| {
            if let Some(sightings) = sightings {
                let handle = self.share();
                let pack = move || Ok(PackedHandle(Code(Self::unpack_into), handle.pack()?.into()));
                sightings.push((std::ptr::from_ref(self).addr(), Box::new(pack)));
            }
        });
        self.share()
    }
}

fn pack<F: Closure>(closure: &F) -> Result<Vec<PackedHandle>> {
    let outer = SIGHTINGS.replace(Some(Vec::new()));
    drop(closure.clone());
    let mut sightings = SIGHTINGS.replace(outer).unwrap_or_default();
    sightings.sort_by_key(|(address, _)| *address);

    let start = std::ptr::from_ref(closure).addr();
    let places = (start..start + size_of::<F>()).step_by(HANDLE_SIZE);
    if !can_travel::<F>() || !sightings.iter().map(|(address, _)| *address).eq(places) {
        let message = "a closure captures a variable that cannot travel to an executor";
        return Err(Error::new(ErrorKind::NotSerializable, message)
            .hint("list what it captures: firesteel::capture!([a, b] |x| ...)"));
    }
    sightings.into_iter().map(|(_, pack)| pack()).collect()
}

/// A closure as a field of an operator: live in the driver, and packed after a trip through serde.
pub struct Function<F>(State<F>);

enum State<F> {
    Live(F),
    Packed(Vec<PackedHandle>),
}

impl<F: Closure> Function<F> {
    /// Wraps a closure. Its captures are packed when the operator is.
    pub fn new(closure: F) -> Self {
        Self(State::Live(closure))
    }

    /// A copy of the closure whose captures are decoded afresh.
    pub(crate) fn instantiate(&self) -> Result<F> {
        let handles = match &self.0 {
            State::Live(closure) => return Ok(closure.clone()),
            State::Packed(handles) => handles,
        };
        assert_eq!(handles.len() * HANDLE_SIZE, size_of::<F>(), "packed for another closure");
        let mut closure = MaybeUninit::<F>::uninit();
        for (index, PackedHandle(Code(unpack_into), bytes)) in handles.iter().enumerate() {
            let place = closure.as_mut_ptr().cast::<u8>().wrapping_add(index * HANDLE_SIZE);
            unpack_into((bytes.clone(), place))?;
        }
        // SAFETY: `pack` saw handles of these very types cover every byte of an `F`, in this order,
        // and each has been written. Captures of size zero are rebuilt unseen, which assumes that
        // none is a token whose mere existence proves something about the driver's process.
        Ok(unsafe { closure.assume_init() })
    }
}

impl<F: Closure> Serialize for Function<F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            State::Live(live) => {
                pack(live).map_err(serde::ser::Error::custom)?.serialize(serializer)
            }
            State::Packed(handles) => handles.serialize(serializer),
        }
    }
}

impl<'de, F> Deserialize<'de> for Function<F> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|handles| Self(State::Packed(handles)))
    }
}
