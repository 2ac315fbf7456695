//! What an operator works out once for all its tasks in a process.

use std::sync::Arc;

use firesteel_engine::Result;
use parking_lot::Mutex;

/// A field of an operator that the first task fills. A failure is not kept: it may be that task's own.
pub(super) struct OncePerStage<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for OncePerStage<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> OncePerStage<T> {
    pub(super) fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut slot = self.0.lock();
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(Arc::new(make()?)).clone()),
        }
    }
}
