//! A pod's status in plain words.

use firesteel_engine::Exit;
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
    let exit =
        |why: String, is_crash| Some(Exit { reason: format!("its pod {name} {why}"), is_crash });
    let Some(pod) = pod.filter(|pod| pod.metadata.deletion_timestamp.is_none()) else {
        return exit("was deleted".into(), false);
    };
    let status = pod.status.as_ref()?;
    if text(&status.phase) == "Failed" && status.reason.is_some() {
        return exit(
            format!(
                "was ended by Kubernetes ({}): {}",
                text(&status.reason),
                text(&status.message)
            ),
            false,
        );
    }
    let container = executor_of(pod);
    let state = container.and_then(|container| container.state.as_ref());
    match (state.and_then(|state| state.terminated.as_ref()), state.and_then(|state| state.waiting.as_ref())) {
        (Some(end), _) if text(&end.reason) == "OOMKilled" => {
            exit("ran out of memory (OOMKilled); raise spark.executor.memoryOverhead if your own code holds much".into(), true)
        }
        (Some(end), _) => exit(format!("ended with code {} {}", end.exit_code, text(&end.message)).trim_end().into(), end.exit_code != 0),
        (_, Some(wait)) if HOPELESS.contains(&text(&wait.reason)) => {
            let (image, reason) = (&container?.image, text(&wait.reason));
            exit(format!("cannot get or start the image {image} ({reason}): {}", text(&wait.message)), true)
        }
        _ if text(&status.phase) == "Failed" => exit("failed".into(), true),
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
