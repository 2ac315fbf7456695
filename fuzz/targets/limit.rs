//! Makes a crash of any attempt to hold far more memory than an input of a few KB can need.

#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, 64 << 20);
