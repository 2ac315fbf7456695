//! The engine's view of the launcher in `firesteel._ray`.

use firesteel::{Conf, Result};
use firesteel_engine::{Cause, ExecutorId, Exit, LaunchPlan, Launcher, Ticket};
use pyo3::prelude::*;

use crate::errors::{OrRaise, with_python};

pub(crate) struct Ray {
    launcher: Py<PyAny>,
    plan: LaunchPlan,
}

/// With no exit code, it was taken away.
fn exit((reason, code): (String, Option<i32>)) -> Exit {
    Exit { reason, cause: code.map_or(Cause::Outside, Cause::of_code) }
}

impl Ray {
    pub(crate) fn connect(py: Python<'_>, address: &str, conf: &Conf) -> PyResult<Self> {
        let count = |name| conf.count(name).or_raise();
        let size = (address, count("spark.executor.instances")?, count("spark.executor.cores")?);
        let launcher = py.import("firesteel._ray")?.call_method1("Launcher", size)?;
        let (executors, slots, host): (u32, u32, String) =
            launcher.call_method0("plan")?.extract()?;
        let plan = firesteel_cluster::plan(conf, executors, slots, &host).or_raise()?;
        Ok(Self { launcher: launcher.unbind(), plan })
    }

    /// A call that fails, or that comes as the interpreter ends, is as if it had nothing to say.
    fn ask<T: Default>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> T {
        Python::try_attach(|py| call(self.launcher.bind(py)).ok()).flatten().unwrap_or_default()
    }
}

impl Launcher for Ray {
    fn plan(&self) -> LaunchPlan {
        self.plan.clone()
    }

    fn start(&mut self, executor: ExecutorId, mut ticket: Ticket) -> Result<()> {
        with_python(|py| {
            let launcher = self.launcher.bind(py);
            let (slots, memory) = launcher.call_method0("next_size")?.extract()?;
            (ticket.slots, ticket.memory) = (Some(slots), ticket.memory.or(memory));
            launcher.call_method1("start", (executor.0, ticket.to_line())).map(drop)
        })
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        let ended: Vec<_> = self.ask(|launcher| launcher.call_method0("watch")?.extract());
        ended.into_iter().map(|(executor, why)| (ExecutorId(executor), exit(why))).collect()
    }

    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit> {
        let why: Option<_> =
            self.ask(|launcher| launcher.call_method1("stop", (executor.0, is_ending))?.extract());
        why.map(exit)
    }

    fn obstacle(&mut self) -> Option<String> {
        self.ask(|launcher| launcher.call_method0("obstacle")?.extract())
    }
}

impl Drop for Ray {
    fn drop(&mut self) {
        self.ask(|launcher| launcher.call_method0("close").map(drop));
    }
}
