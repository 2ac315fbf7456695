//! Operators whose functions may fail, so that `?` works in them.

use firesteel_engine::{Error, ErrorKind, Label, Result};

use super::items::stream_of;
use super::{Items, Rdd, each};
use crate::plan::{Traits, label};
use crate::ship::{Closure, must_travel};

/// Any error. The action returns its text and its causes' as an [`ErrorKind::Function`].
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) fn task_error(failure: Failure) -> Error {
    failure.downcast::<Error>().map(|own| *own).unwrap_or_else(|failure| {
        let chain =
            std::iter::successors(Some(&*failure as &dyn std::error::Error), |e| e.source());
        let causes: Vec<_> = chain.map(ToString::to_string).collect();
        Error::new(ErrorKind::Function, format!("a function failed: {}", causes.join(": ")))
    })
}

impl<T: 'static> Rdd<T> {
    /// Like [`map`](Self::map), but the first error fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let fields = sc.parallelize(["1".to_owned(), "one".to_owned()], 1);
    /// let numbers = fields.try_map(|field| Ok(field.parse::<u8>()? + 1));
    /// assert_eq!(numbers.take(1)?, [2]);
    /// assert!(numbers.collect().unwrap_err().message().contains("invalid digit"));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map<U: 'static, F: Fn(T) -> Result<U, Failure> + Closure>(
        &self,
        function: F,
    ) -> Rdd<U> {
        must_travel!(F);
        self.try_map_as(&label("try_map"), function)
    }

    fn try_map_as<U: 'static>(
        &self,
        label: &Label,
        function: impl Fn(T) -> Result<U, Failure> + Closure,
    ) -> Rdd<U> {
        let convert = move |record| function(record).map(Some).map_err(task_error);
        self.filter_map_as(label, convert)
    }

    /// Like [`filter`](Self::filter), but the first error fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(0..3, 1).try_filter(|&n| Ok(u8::try_from(n)? > 1)).collect()?, [2]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_filter<F: Fn(&T) -> Result<bool, Failure> + Closure>(&self, test: F) -> Self {
        must_travel!(F);
        Self::new(self.data.map_streams(
            &label("try_filter"),
            Traits::SAME_KEYS,
            move |input, _| Ok(each::filter(input, move |record| test(record).map_err(task_error))),
        ))
    }

    /// Like [`flat_map`](Self::flat_map), but the first error fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert_eq!(sc.range(2..3, 1).try_flat_map(|n| Ok(0..u8::try_from(n)?)).collect()?, [0, 1]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_flat_map<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static> + 'static,
        F: Fn(T) -> Result<I, Failure> + Closure,
    {
        must_travel!(F);
        let label = label("try_flat_map");
        self.try_map_as(&label, function).flat_map_as(&label, Traits::NEW_KEYS, |items| items)
    }

    /// Like [`map_partitions`](Self::map_partitions), for a set-up that may fail.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// let shifted = sc.range(0..2, 1).try_map_partitions(|items| {
    ///     let offset: i64 = "10".parse()?;
    ///     Ok(items.map(move |n| n + offset))
    /// });
    /// assert_eq!(shifted.collect()?, [10, 11]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_map_partitions<I, F>(&self, function: F) -> Rdd<I::Item>
    where
        I: IntoIterator<Item: 'static, IntoIter: 'static>,
        F: FnOnce(Items<T>) -> Result<I, Failure> + Closure,
    {
        must_travel!(F);
        Rdd::new(self.data.map_streams(
            &label("try_map_partitions"),
            Traits::NEW_KEYS,
            move |input, split| {
                Ok(stream_of(
                    split.task(),
                    function(Items::new(input)).map_err(task_error)?.into_iter(),
                ))
            },
        ))
    }

    /// Like [`for_each`](Self::for_each), but the first error fails the job.
    ///
    /// ```
    /// # let sc = firesteel::Context::new("local[2]")?;
    /// assert!(sc.range(255..257, 1).try_for_each(|n| Ok(_ = u8::try_from(n)?)).is_err());
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn try_for_each<F: Fn(T) -> Result<(), Failure> + Closure>(
        &self,
        function: F,
    ) -> Result<()> {
        must_travel!(F);
        let label = label("try_for_each");
        self.try_map_as(&label, function).data.drain(&label)
    }
}
