//! The shared bytes of long [`Text`](super::Text)s.
//!
//! It is an `Arc<str>` in one word, but for one thing. The lines of a block and their fields come
//! and go by the million in the thread that has read it, and an atomic count took a sixth of the
//! time of such jobs. So that thread takes many references at once, and deals them out itself.

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering, fence};

/// How many references a thread takes at once.
const STOCK: usize = 1 << 24;

/// The start of an allocation. `length` bytes of UTF-8 follow it.
struct Header {
    /// One for each `Buffer`, and those that threads have in stock.
    references: AtomicUsize,
    length: usize,
}

thread_local! {
    /// A buffer, and how many references to it this thread has in stock: always one or more.
    static STOCKED: Cell<Option<NonNull<Header>>> = const { Cell::new(None) };
    static IN_STOCK: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Buffer(NonNull<Header>);

// SAFETY: the bytes never change, the count is atomic, and a stock belongs to its thread alone.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

#[inline]
fn layout(length: usize) -> Layout {
    Layout::from_size_align(size_of::<Header>() + length, align_of::<Header>())
        .expect("a string that exists is smaller than the address space")
}

impl Buffer {
    #[inline]
    pub(super) fn new(text: &str) -> Self {
        let (length, layout) = (text.len(), layout(text.len()));
        // SAFETY: the layout is not empty, and has room for the header and then the bytes.
        unsafe {
            let start = NonNull::new(alloc(layout)).unwrap_or_else(|| handle_alloc_error(layout));
            start.cast().write(Header { references: AtomicUsize::new(1), length });
            text.as_ptr().copy_to_nonoverlapping(start.add(size_of::<Header>()).as_ptr(), length);
            Self(start.cast())
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this value's reference keeps the allocation alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn as_bytes(&self) -> &[u8] {
        // SAFETY: as above, and `new` has written so many bytes there.
        unsafe { std::slice::from_raw_parts(self.0.add(1).as_ptr().cast(), self.header().length) }
    }
}

impl Clone for Buffer {
    #[inline]
    fn clone(&self) -> Self {
        if STOCKED.get() == Some(self.0) && IN_STOCK.get() > 1 {
            IN_STOCK.with(|count| count.set(count.get() - 1));
        } else {
            // 64 bits cannot overflow by ones, and a buffer is stocked once.
            self.header().references.fetch_add(1, Ordering::Relaxed);
        }
        Self(self.0)
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if STOCKED.get() == Some(self.0) {
            IN_STOCK.with(|count| count.set(count.get() + 1));
        } else {
            // SAFETY: this value has one reference, and is not used again.
            unsafe { release(self.0, 1) }
        }
    }
}

/// # Safety
/// The caller must have `count` references, and gives them up.
#[inline(never)]
unsafe fn release(header: NonNull<Header>, count: usize) {
    // SAFETY: those references keep the allocation alive. If they are the last, nothing else can
    // reach it, and the orderings are those of `Arc`.
    unsafe {
        let Header { references, length } = header.as_ref();
        let are_all = references.load(Ordering::Acquire) == count;
        if are_all || references.fetch_sub(count, Ordering::Release) == count {
            fence(Ordering::Acquire);
            let layout = layout(*length);
            dealloc(header.as_ptr().cast(), layout);
        }
    }
}

/// While it lives, its thread has references to one buffer in stock.
#[derive(Default)]
pub(super) struct Stock(PhantomData<*const ()>);

impl Stock {
    /// Takes references to a new buffer, in place of what the thread has.
    pub(super) fn switch_to(&mut self, buffer: &Buffer) {
        buffer.header().references.fetch_add(STOCK, Ordering::Relaxed);
        replace_stock(Some(buffer.0), STOCK);
    }
}

impl Drop for Stock {
    fn drop(&mut self) {
        replace_stock(None, 0);
    }
}

fn replace_stock(header: Option<NonNull<Header>>, count: usize) {
    if let (Some(old), count) = (STOCKED.replace(header), IN_STOCK.replace(count)) {
        // SAFETY: the thread had these references in stock, and no longer counts them.
        unsafe { release(old, count) }
    }
}
