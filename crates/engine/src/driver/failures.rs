//! Puts the scheduler's reasons for failing a job into words.

use std::collections::BTreeMap;

use firesteel_scheduler::JobFailure;
use foldhash::HashMap;

use crate::{Error, ErrorKind, JobId, Lineage, Node, RddId, StageId, Task, TaskId};

/// What the driver knows of the event that is being handled, and the scheduler does not.
#[derive(Default)]
pub(super) struct Causes {
    /// Each failed task's error, and words for where it ran.
    pub(super) of_tasks: HashMap<TaskId, (Error, String)>,
    /// Why a stage was refused or a job was given up.
    pub(super) verdict: Option<Error>,
}

pub(super) fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, "the context has been stopped")
        .hint("make a new context, and new RDDs from it")
}

/// The user's call behind a step of a node of a stage. Without a node it is the stage's last.
pub(super) fn operator_name(root: &Node, node: Option<RddId>, step: Option<u32>) -> String {
    let node = node.and_then(|id| root.ancestry().find(|node| node.id() == id));
    let node = node.as_ref().unwrap_or(root);
    let steps = node.steps();
    let step = step.and_then(|step| steps.get(step as usize));
    step.map_or(node.label(), |step| &step.label).to_string()
}

pub(super) fn explain(
    (job, failure): (JobId, JobFailure),
    causes: &Causes,
    stage_names: &BTreeMap<StageId, String>,
    obstacle: Option<&str>,
) -> Error {
    let stage =
        |id: StageId| format!("stage {id} ({})", stage_names.get(&id).map_or("", String::as_str));
    let place = |Task { id: task, partition, stage: id, attempt, .. }| {
        let host = causes.of_tasks.get(&task).map_or("", |(_, host)| host);
        let tries =
            if attempt > 0 { format!(", in {} attempts", attempt + 1) } else { String::new() };
        format!("job {job}, partition {partition} of {}{host}{tries}", stage(id))
    };
    let cause = |task: Task| {
        causes.of_tasks.get(&task.id).map(|(error, _)| error.clone()).unwrap_or_else(|| {
            Error::new(ErrorKind::ProcessLost, "its executor could not be reached by the others")
                .hint("check that the executors' hosts can connect to each other")
        })
    };
    match failure {
        JobFailure::Cancelled | JobFailure::Refused => {
            causes.verdict.clone().unwrap_or_else(|| {
                Error::new(ErrorKind::Cancelled, format!("job {job} was cancelled"))
            })
        }
        JobFailure::Task(task) => cause(task).at(place(task)),
        JobFailure::FetchFailures(task) => {
            let message =
                format!("computing a lost block again did not help: {}", cause(task).message());
            Error::new(ErrorKind::FetchFailed, message)
                .hint("check the executors' disks and network, or raise spark.stage.maxConsecutiveAttempts")
                .at(place(task))
        }
        JobFailure::NoProgress(id) => {
            let message = format!("{} loses its input faster than it can be computed", stage(id));
            Error::new(ErrorKind::FetchFailed, message)
                .hint("checkpoint the input, or use executors that last longer")
        }
        JobFailure::RolledBack(task) => Error::rolled_back().at(place(task)),
        JobFailure::TooFewSlots { slots: 0, .. } => {
            let why = obstacle.map_or(String::new(), |obstacle| format!(": {obstacle}"));
            Error::new(
                ErrorKind::ProcessLost,
                format!("no executor is left, and none has come{why}"),
            )
            .hint("look for the cause on standard error")
        }
        JobFailure::TooFewSlots { needed, slots } => {
            let message =
                format!("a barrier stage needs {needed} slots at once, and there are {slots}");
            Error::new(ErrorKind::LimitExceeded, message)
                .hint("use fewer partitions, or a master with more slots")
        }
    }
}
