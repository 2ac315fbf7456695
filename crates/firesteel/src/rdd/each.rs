//! The loops that call a user's function on one record after another.
//!
//! Each knows which record it is at, so that a failure is traced to its input.

use firesteel_engine::Result;

use crate::batch::Batch;
use crate::plan::{Lent, Stream, Tracer};

type Rows<T> = Stream<Vec<T>>;

pub(super) fn map<T: 'static, U: 'static>(
    input: Rows<T>,
    function: impl Fn(T) -> U + 'static,
) -> Rows<U> {
    let trail = input.trail().clone();
    input.derive(trail, move |input, want| {
        let Some(batch) = input.pull(want)? else { return Ok(None) };
        input.blaming(batch.len(), |row| {
            Ok(Some(batch.into_iter().map(|record| done(function(record), row)).collect()))
        })
    })
}

pub(super) fn map_ref<T: 'static, U: 'static>(
    input: Rows<T>,
    function: impl Fn(&T) -> U + 'static,
) -> Rows<U> {
    let trail = input.trail().clone();
    input.derive(trail, move |input, want| {
        let Some(batch) = input.lend(want)? else { return Ok(None) };
        input.blaming(batch.len(), |row| {
            Ok(Some(batch.iter().map(|record| done(function(record), row)).collect()))
        })
    })
}

/// Counts a record as done.
#[inline(always)]
pub(super) fn done<U>(result: U, row: &mut usize) -> U {
    *row += 1;
    result
}

/// Converts whole batches, and of cached ones copies only what `shared` does.
pub(super) fn convert<T: 'static, C: Batch>(
    input: Rows<T>,
    owned: impl Fn(Vec<T>) -> C + 'static,
    shared: impl Fn(&[T]) -> C + 'static,
) -> Stream<C> {
    let trail = input.trail().clone();
    input.derive(trail, move |input, want| {
        Ok(input.lend(want)?.map(|batch| match batch {
            Lent::Owned(batch) => owned(batch),
            Lent::Shared { batch, .. } => shared(&batch),
        }))
    })
}

pub(super) fn filter<T: 'static>(
    input: Rows<T>,
    mut test: impl FnMut(&T) -> Result<bool> + 'static,
) -> Rows<T> {
    let mut tracer = Tracer::new(input.trail());
    input.derive(tracer.trail(), move |input, want| {
        let first = input.next_row();
        let Some(batch) = input.lend(want)? else { return Ok(None) };
        let mut kept = vec![false; batch.len()];
        input.blaming(batch.len(), |row| {
            let mut each = batch.iter().zip(&mut kept);
            each.try_for_each(|(record, kept)| {
                test(record).map(|verdict| *kept = done(verdict, row))
            })
        })?;
        // Neither loop branches on a verdict, which is often as good as random.
        let mut count = 0;
        let passing = match batch {
            Lent::Owned(mut batch) => {
                for (row, &is_kept) in kept.iter().enumerate() {
                    batch.swap(count, row);
                    count += usize::from(is_kept);
                }
                batch.truncate(count);
                batch
            }
            Lent::Shared { batch, gather } => {
                let mut rows = vec![0; kept.len()];
                for (row, &is_kept) in (0..).zip(&kept) {
                    rows[count] = row;
                    count += usize::from(is_kept);
                }
                gather(&batch, &rows[..count])
            }
        };
        tracer.note_kept(passing.len(), first, kept);
        Ok(Some(passing))
    })
}

pub(super) fn try_filter_map<T: 'static, U: 'static>(
    input: Rows<T>,
    function: impl Fn(T) -> Result<Option<U>> + 'static,
) -> Rows<U> {
    let mut tracer = Tracer::new(input.trail());
    input.derive(tracer.trail(), move |input, want| {
        let first = input.next_row();
        let Some(batch) = input.pull(want)? else { return Ok(None) };
        let (mut results, mut kept) = (Vec::with_capacity(batch.len()), vec![false; batch.len()]);
        input.blaming(batch.len(), |row| {
            for (record, kept) in batch.into_iter().zip(&mut kept) {
                *kept = done(function(record)?, row).map(|result| results.push(result)).is_some();
            }
            Ok(())
        })?;
        tracer.note_kept(results.len(), first, kept);
        Ok(Some(results))
    })
}

/// An expansion may be endless, so it is left open when a batch is full.
pub(super) fn flat_map<T: 'static, I>(
    input: Rows<T>,
    expand: impl Fn(T) -> I + 'static,
) -> Rows<I::Item>
where
    I: IntoIterator<Item: 'static, IntoIter: 'static>,
{
    let (mut records, mut open) = (Vec::new().into_iter(), None::<I::IntoIter>);
    let mut tracer = Tracer::new(input.trail());
    input.derive(tracer.trail(), move |input, want| {
        if open.is_none() && records.len() == 0 {
            let Some(batch) = input.pull(want)? else { return Ok(None) };
            records = batch.into_iter();
        }
        let unfinished = records.len() + usize::from(open.is_some());
        let mut ends = Vec::with_capacity(unfinished);
        let out = input.blaming(unfinished, |row| {
            let (mut out, mut next) = (Vec::with_capacity(want), open.take());
            while let Some(mut items) =
                next.take().or_else(|| Some(expand(records.next()?).into_iter()))
            {
                while let Some(item) = items.next() {
                    out.push(item);
                    if out.len() == want {
                        open = Some(items);
                        return Ok(out);
                    }
                }
                ends.push(done(out.len(), row));
            }
            Ok(out)
        })?;
        tracer.note_ends(out.len(), input.next_row() - unfinished as u64, ends);
        Ok(Some(out))
    })
}

pub(super) fn flat_map_ref<T: 'static, U: 'static>(
    input: Rows<T>,
    mut expand: impl FnMut(&T, &mut Vec<U>) -> Result<()> + 'static,
) -> Rows<U> {
    let (mut batch, mut rows) = (Lent::Owned(Vec::new()), 0..0);
    let mut tracer = Tracer::new(input.trail());
    input.derive(tracer.trail(), move |input, want| {
        if rows.is_empty() {
            let Some(next) = input.lend(want)? else { return Ok(None) };
            (rows, batch) = (0..next.len(), next);
        }
        let (unfinished, mut out) = (rows.len(), Vec::with_capacity(want));
        let mut ends = Vec::with_capacity(unfinished);
        input.blaming(unfinished, |row| {
            while out.len() <= want / 2
                && let Some(next) = rows.next()
            {
                expand(&batch[next], &mut out)?;
                ends.push(done(out.len(), row));
            }
            Ok(())
        })?;
        tracer.note_ends(out.len(), input.next_row() - unfinished as u64, ends);
        Ok(Some(out))
    })
}
