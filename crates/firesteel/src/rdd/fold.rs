//! Keyed aggregation with a user's closures.

use std::marker::PhantomData;

use firesteel_engine::Result;
use serde::{Deserialize, Serialize};

use crate::Record;
use crate::ops::{Aggregator, Fold};
use crate::plan::Split;
use crate::processor::{ahead, prefetch};
use crate::ship::{Closure, Function};

/// Makes a key's state of its first value with `Start`, and adds each later one with `Add`.
#[derive(Serialize, Deserialize)]
#[serde(bound = "Start: Closure, Add: Closure")]
pub(super) struct Folder<V, S, Start, Add>(Function<Start>, Function<Add>, PhantomData<fn(V) -> S>);

impl<V, S, Start: Fn(V) -> S + Closure, Add: Fn(S, V) -> S + Closure> Folder<V, S, Start, Add> {
    pub(super) fn new(start: Start, add: Add) -> Self {
        Self(Function::new(start), Function::new(add), PhantomData)
    }
}

impl<V: Record, S: Record, Start, Add> Aggregator for Folder<V, S, Start, Add>
where
    Start: Fn(V) -> S + Closure,
    Add: Fn(S, V) -> S + Closure,
{
    type Fold = Folding<V, S, Start, Add>;

    fn start(&self, _: &Split) -> Result<Self::Fold> {
        let (start, add) = (self.0.instantiate()?, self.1.instantiate()?);
        Ok(Folding { start, add, states: Vec::new(), values: PhantomData })
    }
}

pub(super) struct Folding<V, S, Start, Add> {
    start: Start,
    add: Add,
    /// A state is missing only while `add` has it.
    states: Vec<Option<S>>,
    values: PhantomData<fn(V)>,
}

impl<V: Record, S: Record, Start, Add> Fold for Folding<V, S, Start, Add>
where
    Start: Fn(V) -> S + 'static,
    Add: Fn(S, V) -> S + 'static,
{
    type Values = Vec<V>;
    type States = Vec<S>;

    fn update(&mut self, values: Vec<V>, ids: &[u32], done: &mut usize) -> Result<()> {
        let keys = ids.iter().fold(0, |keys, &id| (id + 1).max(keys)) as usize;
        self.states.resize_with(keys.max(self.states.len()), || None);
        let states = &mut self.states[..];
        for (row, (value, &id)) in values.into_iter().zip(ids).enumerate() {
            prefetch(states, ahead(ids, row) as usize);
            let state = &mut states[id as usize];
            *state = Some(match state.take() {
                Some(state) => (self.add)(state, value),
                None => (self.start)(value),
            });
            *done += 1;
        }
        Ok(())
    }

    fn resume(&mut self, states: Vec<S>) -> Result<()> {
        self.states.extend(states.into_iter().map(Some));
        Ok(())
    }

    fn finish(&mut self) -> Result<Vec<S>> {
        Ok(std::mem::take(&mut self.states).into_iter().flatten().collect())
    }
}
