//! Values that a closure takes with it.

use std::fmt;
use std::ops::Deref;

use firesteel_engine::Result;

use super::{Handle, Shippable, Travel};
use crate::codec;

/// A value that a closure may capture. Each task gets a fresh copy.
///
/// [`capture!`](crate::capture) makes these for you. For a large value, use a
/// [`Broadcast`](crate::Broadcast), which each executor decodes once.
///
/// ```
/// # let sc = firesteel::Context::new("local")?;
/// let names = firesteel::Captured::new(vec!["zero".to_owned(), "one".to_owned()]);
/// let lengths = sc.parallelize([1, 0], 1).map(move |index: usize| names[index].len());
/// assert_eq!(lengths.collect()?, [3, 4]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Captured<T: Shippable>(Handle<Value<T>>);

struct Value<T>(T);

impl<T: Shippable> Travel for Value<T> {
    fn pack(&self) -> Result<Vec<u8>> {
        codec::to_bytes(&self.0)
    }

    fn unpack(bytes: &[u8]) -> Result<Self> {
        codec::from_bytes(bytes).map(Self)
    }
}

impl<T: Shippable> Captured<T> {
    /// Wraps any value that serde can serialize.
    pub fn new(value: T) -> Self {
        Self(Handle::new(Value(value)))
    }
}

impl<T: Shippable> Clone for Captured<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Shippable> Deref for Captured<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T: Shippable + fmt::Debug> fmt::Debug for Captured<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, formatter)
    }
}

/// Makes a closure that takes copies of the listed variables to the executors.
///
/// The variables stay usable afterwards. Inside the closure, a `Copy` value is itself and any other
/// is a reference. Broadcasts and accumulators may be listed too.
///
/// ```
/// use firesteel::capture;
///
/// # let sc = firesteel::Context::new("local")?;
/// let (least, suffix) = (2, "!");
/// let shouts = sc.range(0..4, 2)
///     .filter(capture!([least] |n| *n >= least))
///     .map(capture!([suffix] |n| format!("{n}{suffix}")));
/// assert_eq!(shouts.collect()?, ["2!", "3!"]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[macro_export]
macro_rules! capture {
    ([$($name:ident),* $(,)?] $(move)? | $($rest:tt)*) => {
        $crate::capture!(@parameters [$($name),*] [] $($rest)*)
    };
    (@parameters [$($name:ident),*] [$($parameters:tt)*] | $(-> $output:ty)? $body:block) => {{
        #[allow(unused_imports)]
        use $crate::front::{BindByCopy as _, BindByRef as _, CaptureHandle as _, CaptureValue as _};
        $(let $name = (&$crate::front::Bind(&$name)).to_handle($name.to_owned());)*
        move |$($parameters)*| $(-> $output)? {
            $(let $name = (&$crate::front::Bind($crate::front::IsHandle::view(&$name))).bind();)*
            $body
        }
    }};
    (@parameters $names:tt $parameters:tt | $body:expr) => {
        $crate::capture!(@parameters $names $parameters | { $body })
    };
    (@parameters $names:tt [$($parameters:tt)*] $next:tt $($rest:tt)*) => {
        $crate::capture!(@parameters $names [$($parameters)* $next] $($rest)*)
    };
}

// The rest lets `capture!` choose by type. Of each pair of traits, method lookup prefers the first,
// because the second needs one more `&`.

/// The receiver of that lookup.
pub struct Bind<'a, T>(pub &'a T);

/// A type that closures may capture as it is.
pub trait IsHandle {
    /// What the closure's body sees.
    type View;

    /// Borrows that.
    fn view(&self) -> &Self::View;
}

impl<T: Shippable> IsHandle for Captured<T> {
    type View = T;

    #[inline]
    fn view(&self) -> &T {
        self
    }
}

/// Leaves a handle as it is.
pub trait CaptureHandle {
    /// Returns `handle`.
    fn to_handle<H>(&self, handle: H) -> H {
        handle
    }
}

impl<T: IsHandle> CaptureHandle for Bind<'_, T> {}

/// Wraps any other value.
pub trait CaptureValue {
    /// Returns `value` in a [`Captured`].
    fn to_handle<T: Shippable>(&self, value: T) -> Captured<T> {
        Captured::new(value)
    }
}

impl<T> CaptureValue for &Bind<'_, T> {}

/// Shows the body a `Copy` value as itself.
pub trait BindByCopy<T> {
    /// Copies the value.
    fn bind(&self) -> T;
}

impl<T: Copy> BindByCopy<T> for Bind<'_, T> {
    #[inline]
    fn bind(&self) -> T {
        *self.0
    }
}

/// Shows the body any other value by reference.
pub trait BindByRef<'a, T> {
    /// Borrows the value.
    fn bind(&self) -> &'a T;
}

impl<'a, T> BindByRef<'a, T> for &Bind<'a, T> {
    #[inline]
    fn bind(&self) -> &'a T {
        self.0
    }
}
