//! Counts where an operator's functions have run, and tells the driver when the operator is dropped.

use std::borrow::Cow;

use firesteel::front::Split;
use firesteel_engine::{Note, RddId, TaskEnv};
use pyo3::prelude::*;

/// Why a function runs in CPython. The words follow "it".
pub(crate) type Reason = Cow<'static, str>;

pub(crate) const TURNED_OFF: &str = "is told to by firesteel.python.native";
pub(crate) const TOO_FEW: &str = "had too few plain records to be worth translating";
pub(crate) const WARMS_UP: &str = "starts each task there, and takes odd records there";
pub(crate) const KEEPS_FAILING: &str = "had too many records with no native answer";
pub(crate) const CANNOT_HAND_ON: &str = "gives values that only CPython can hand on";
pub(crate) const FOLLOWS: &str = "follows a step that runs there";

/// The words of the translator's `Declined`, or none for None.
pub(crate) fn reason_of(declined: &Bound<'_, PyAny>) -> PyResult<Option<Reason>> {
    let words = || {
        Ok(declined
            .call_method0("in_words")?
            .cast_into::<pyo3::types::PyString>()?
            .to_string_lossy()
            .into_owned()
            .into())
    };
    (!declined.is_none()).then(words).transpose()
}

pub(crate) struct Usage {
    task: TaskEnv,
    rdd: RddId,
    records: u64,
    /// For each step that calls a function: its place, the records that it took natively, and why not all.
    steps: Vec<(usize, u64, Reason)>,
}

impl Usage {
    /// For the steps at these places, which are not translated yet.
    pub(crate) fn new(split: &Split, steps: impl Iterator<Item = usize>, is_on: bool) -> Self {
        let steps =
            steps.map(|step| (step, 0, if is_on { TOO_FEW } else { TURNED_OFF }.into())).collect();
        Self { task: split.task().clone(), rdd: split.rdd(), records: 0, steps }
    }

    /// Counts records, of which some have been through so many steps natively.
    pub(crate) fn count(&mut self, records: usize, native: usize, steps: usize) {
        self.records += records as u64;
        self.steps
            .iter_mut()
            .take_while(|step| step.0 < steps)
            .for_each(|step| step.1 += native as u64);
    }

    pub(crate) fn explain(&mut self, step: usize, reason: impl Into<Reason>) {
        if let Some(own) = self.steps.iter_mut().find(|own| own.0 == step) {
            own.2 = reason.into();
        }
    }

    /// Says why a step is the first to run in CPython.
    pub(crate) fn stop_at(&mut self, step: usize, reason: impl Into<Reason>) {
        self.steps.iter_mut().filter(|own| own.0 > step).for_each(|own| own.2 = FOLLOWS.into());
        self.explain(step, reason);
    }
}

impl Drop for Usage {
    fn drop(&mut self) {
        for (step, native, reason) in self.steps.drain(..).filter(|_| self.records > 0) {
            let (rdd, step, interpreted) = (self.rdd, step as u32, self.records - native);
            let reason = (interpreted > 0).then(|| reason.into_owned());
            self.task.remark(Note::Function { rdd, step, native, interpreted, reason });
        }
    }
}
