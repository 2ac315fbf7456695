//! Between streams of batches and the plain iterators that users see.

use firesteel_engine::TaskEnv;

use crate::batch::MAX_ROWS;
use crate::plan::Stream;

/// The records of one partition.
///
/// If an earlier step fails, the iterator unwinds as a panic does, so that the function cannot take
/// a part of the records for all of them. The task fails with that step's error.
///
/// ```
/// # let sc = firesteel::Context::new("local[2]")?;
/// let sizes = sc.range(0..5, 2).map_partitions(|items: firesteel::Items<i64>| [items.count()]);
/// assert_eq!(sizes.collect()?, [2, 3]);
/// # Ok::<(), firesteel::Error>(())
/// ```
pub struct Items<T> {
    batch: std::vec::IntoIter<T>,
    rest: Option<Stream<Vec<T>>>,
}

impl<T: 'static> Items<T> {
    pub(crate) fn new(stream: Stream<Vec<T>>) -> Self {
        Self { batch: Vec::new().into_iter(), rest: Some(stream) }
    }

    #[inline(never)]
    fn refill(&mut self) -> Option<()> {
        let mut stream = self.rest.take()?;
        let batch = stream.pull(MAX_ROWS).unwrap_or_else(|error| {
            stream.task().fail(error.clone());
            if cfg!(panic = "unwind") {
                std::panic::resume_unwind(Box::new(error));
            }
            None
        })?;
        (self.batch, self.rest) = (batch.into_iter(), Some(stream));
        Some(())
    }
}

impl<T: 'static> Iterator for Items<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.batch.next().or_else(|| self.refill().and_then(|()| self.batch.next()))
    }

    #[inline]
    fn fold<A, F: FnMut(A, T) -> A>(mut self, mut state: A, mut step: F) -> A {
        loop {
            state = std::mem::take(&mut self.batch).fold(state, &mut step);
            if self.refill().is_none() {
                return state;
            }
        }
    }
}

/// The stream of a user's iterator, which may be reading from [`Items`].
pub(super) fn stream_of<T: 'static>(
    task: &TaskEnv,
    records: impl Iterator<Item = T> + 'static,
) -> Stream<Vec<T>> {
    let (mut records, watched) = (records.fuse(), task.clone());
    Stream::new(task, move |want| {
        let batch: Vec<T> = records.by_ref().take(want).collect();
        watched.check_failure()?;
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    })
}
