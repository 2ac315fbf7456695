//! Totals that tasks add to and the driver reads.

use std::cell::RefCell;
use std::ops::AddAssign;
use std::sync::Arc;

use firesteel_engine::{Accumulate, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use thread_local::ThreadLocal;

use crate::plan::Application;
use crate::ship::{Code, Handle, IsHandle, Travel};
use crate::{Context, Record, codec};

/// A total that tasks add to and the driver reads. A closure may capture it.
///
/// Additions count when the job ends, or in [`for_each`](crate::Rdd::for_each) when their task does.
/// A task that is retried or recovered counts once. A later action that computes the same RDD again
/// counts again.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// use firesteel::capture;
///
/// let odd = sc.accumulator::<u64>();
/// sc.range(0..9, 3).for_each(capture!([odd] |n| odd.add(n as u64 % 2)))?;
/// assert_eq!(odd.value(), 4);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Accumulator<T: Record>(Handle<Arc<Total<T>>>);

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Record")]
struct Definition<T> {
    application: u64,
    id: u64,
    zero: T,
    merge: Code<fn(&mut T, T)>,
}

struct Total<T: Send> {
    definition: Definition<T>,
    value: Mutex<T>,
    /// What the task's own thread has added, which takes no lock. In the driver there is no such.
    of_task: Option<ThreadLocal<RefCell<T>>>,
}

impl<T: Record> Total<T> {
    fn new(definition: Definition<T>, is_in_task: bool) -> Arc<Self> {
        let zero = || definition.zero.clone();
        let of_task = is_in_task.then(ThreadLocal::new);
        of_task.iter().for_each(|own| _ = own.get_or(|| RefCell::new(zero())));
        Arc::new(Self { value: Mutex::new(zero()), of_task, definition })
    }

    #[inline]
    fn own(&self) -> Option<&RefCell<T>> {
        self.of_task.as_ref()?.get()
    }

    #[inline]
    fn add(&self, value: T) {
        let merge = self.definition.merge.0;
        match self.own() {
            Some(own) => merge(&mut own.borrow_mut(), value),
            None => merge(&mut self.value.lock(), value),
        }
    }

    /// All that a task has added, on any thread. It must be called on the task's own.
    fn update(&self) -> Result<Vec<u8>> {
        let (Definition { zero, merge, .. }, mut all) = (&self.definition, self.value.lock());
        self.own().into_iter().for_each(|own| merge.0(&mut all, own.replace(zero.clone())));
        codec::to_bytes(&*all)
    }
}

impl<T: Record> Accumulate for Total<T> {
    fn merge(&self, update: &[u8]) -> Result<()> {
        codec::from_bytes(update).map(|update| self.add(update))
    }
}

impl<T: Record> Travel for Arc<Total<T>> {
    fn pack(&self) -> Result<Vec<u8>> {
        codec::to_bytes(&self.definition)
    }

    fn unpack(bytes: &[u8]) -> Result<Self> {
        let total = Total::new(codec::from_bytes(bytes)?, true);
        let reported = total.clone();
        Application::own_task(total.definition.application, "an accumulator")?
            .collect_later(move || Ok(vec![(reported.definition.id, reported.update()?.into())]));
        Ok(total)
    }
}

impl Context {
    /// Makes an [`Accumulator`] that starts at the default value and adds with `+=`.
    pub fn accumulator<T: Record + Default + AddAssign>(&self) -> Accumulator<T> {
        self.accumulator_with(T::default(), |total, more| *total += more)
    }

    /// Makes an [`Accumulator`] of any type. Every task starts from `zero`, so merging that must
    /// change nothing.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let longest = sc.accumulator_with(0, |longest, length| *longest = length.max(*longest));
    /// let words = sc.parallelize(["fire".to_owned(), "steel".to_owned()], 2);
    /// words.for_each(firesteel::capture!([longest] |word| longest.add(word.len())))?;
    /// assert_eq!(longest.value(), 5);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn accumulator_with<T: Record>(&self, zero: T, merge: fn(&mut T, T)) -> Accumulator<T> {
        let (application, id) = (self.0.number(), self.0.driver().claim().id().0);
        let total = Total::new(Definition { application, id, zero, merge: Code(merge) }, false);
        self.0.driver().register_accumulator(id, Arc::downgrade(&total) as _);
        Accumulator(Handle::new(total))
    }
}

impl<T: Record> Accumulator<T> {
    /// Adds to the total.
    #[inline]
    pub fn add(&self, value: T) {
        self.0.add(value);
    }

    /// The total so far.
    ///
    /// # Panics
    /// In a task, which cannot know it.
    pub fn value(&self) -> T {
        assert!(self.0.of_task.is_none(), "an accumulator's value can only be read in the driver");
        self.0.value.lock().clone()
    }
}

impl<T: Record> Clone for Accumulator<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Record> IsHandle for Accumulator<T> {
    type View = Self;

    #[inline]
    fn view(&self) -> &Self {
        self
    }
}
