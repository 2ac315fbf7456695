//! Sends code to other processes of the same build, on stable Rust.
//!
//! A function travels as its offset in the binary. A closure travels as nothing at all, plus the
//! handles that it has captured: the function that unpacks it was compiled for its very type.
//!
//! Everything here rests on one rule: **bytes are unpacked only by the build that packed them.**
//! The engine upholds it, since every connection first checks a secret and the build id, and
//! nothing packed here is ever written to a file that outlives the application.

mod capture;
mod closure;
mod code;
mod erased;

pub use capture::{Bind, BindByCopy, BindByRef, CaptureHandle, CaptureValue, Captured, IsHandle};
pub use closure::{Closure, Function};
pub(crate) use closure::{Handle, Travel, can_travel, must_travel};
pub(crate) use code::Code;
pub use code::build;
pub(crate) use erased::{Erased, Revived};
pub use erased::{Shippable, keep_with_recipe};
