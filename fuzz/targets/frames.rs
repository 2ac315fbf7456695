//! Every message that a process reads from another.

#![no_main]

mod limit;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| firesteel_engine::fuzz_frames(bytes));
