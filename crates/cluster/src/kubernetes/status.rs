//! A pod's status in plain words.

use firesteel_engine::{Cause, Exit};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};

/// Kubernetes would go on trying for ever.
const HOPELESS: [&str; 6] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerError",
    "CreateContainerConfigError",
];

fn executor_of(pod: &Pod) -> Option<&ContainerStatus> {
    let name = &pod.spec.as_ref()?.containers.first()?.name;
    pod.status.as_ref()?.container_statuses.as_ref()?.iter().find(|status| status.name == *name)
}

fn text(optional: &Option<String>) -> &str {
    optional.as_deref().unwrap_or_default().trim()
}

/// Why the pod with this name will run no executor any more, if that is so.
pub(super) fn exit(name: &str, pod: Option<&Pod>) -> Option<Exit> {
    let exit = |why: String, cause| Some(Exit { reason: format!("its pod {name} {why}"), cause });
    let Some(pod) = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else {
        return exit("was deleted".into(), Cause::Outside);
    };
    let status = pod.status.as_ref()?;
    let has_failed = text(&status.phase) == "Failed";
    if has_failed && status.reason.is_some() {
        let (reason, message) = (text(&status.reason), text(&status.message));
        return exit(format!("was ended by Kubernetes ({reason}): {message}"), Cause::Outside);
    }
    let container = executor_of(pod);
    let state = container.and_then(|container| container.state.as_ref());
    let waiting = state.and_then(|state| state.waiting.as_ref());
    match (state.and_then(|state| state.terminated.as_ref()), waiting) {
        (Some(end), _) if text(&end.reason) == "OOMKilled" => {
            let why = "ran out of memory (OOMKilled); \
                       raise spark.executor.memoryOverhead if your own code holds much";
            exit(why.into(), Cause::Crash)
        }
        (Some(end), _) => {
            let why = format!("ended with code {} {}", end.exit_code, text(&end.message));
            let cause =
                if end.exit_code == 0 { Cause::Outside } else { Cause::of_code(end.exit_code) };
            exit(why.trim_end().into(), cause)
        }
        (_, Some(wait)) if HOPELESS.contains(&text(&wait.reason)) => {
            let (image, reason, message) =
                (&container?.image, text(&wait.reason), text(&wait.message));
            exit(
                format!("cannot get or start the image {image} ({reason}): {message}"),
                Cause::Crash,
            )
        }
        _ if has_failed => exit("failed".into(), Cause::Crash),
        _ => None,
    }
}

/// Why a pod has not started yet, if it says.
pub(super) fn obstacle(pod: &Pod) -> Option<String> {
    let name = text(&pod.metadata.name);
    let status = pod.status.as_ref().filter(|status| text(&status.phase) == "Pending")?;
    let mut conditions = status.conditions.iter().flatten();
    Some(
        match conditions
            .find(|condition| condition.type_ == "PodScheduled" && condition.status == "False")
        {
            Some(refusal) => format!("no node takes its pod {name}: {}", text(&refusal.message)),
            None => format!("its pod {name} is still pending"),
        },
    )
}
