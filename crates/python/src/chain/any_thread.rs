//! Lets an iterator over a task's input be used from a thread that the user's function starts.

#![allow(unsafe_code)]

pub(super) struct AnyThread(pub(super) super::Pipeline);

// SAFETY: streams are not `Send` only because a Rust user's iterator need not be. This front builds
// all of its own from the engine's operators over columns, which hold nothing tied to a thread.
unsafe impl Send for AnyThread {}
