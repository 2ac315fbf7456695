//! The objects of an application. They are built as data, so users' text stays text.

use std::time::Duration;

use firesteel_engine::{Conf, Error, ErrorKind, ExecutorId, IoContext, Result, Ticket};
use serde_json::{Map, Value, json};

use super::client::Owner;

const PREFIX: &str = "spark.kubernetes.";
const LABEL: &str = "firesteel/application";
const TICKET_FOLDER: &str = "/var/run/firesteel";
const SCRATCH_FOLDER: &str = "/var/firesteel";
/// Ignoring these would start pods without what the job counts on.
const LEFT_TO_THE_TEMPLATE: [&str; 3] =
    ["executor.volumes.", "executor.secrets.", "executor.secretKeyRef."];

pub(super) struct Manifests {
    pub(super) cores: u32,
    budget: u64,
    command: String,
    application: String,
    /// All of a pod that is the same for every executor.
    template: Value,
}

impl Manifests {
    pub(super) fn new(conf: &Conf) -> Result<Self> {
        if let Some((name, _)) =
            LEFT_TO_THE_TEMPLATE.iter().find_map(|start| below(conf, start).next())
        {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                format!(
                    "the setting for `{name}` of executors' volumes or secrets is not supported"
                ),
            )
            .hint("put it in a pod template, and set spark.kubernetes.executor.podTemplateFile"));
        }
        let cores = conf.count("spark.executor.cores")?.unwrap_or(1);
        let budget = conf.size("spark.executor.memory", 1 << 20)?.unwrap_or(u64::from(cores) << 30);
        let limit = budget.saturating_add(crate::overhead(conf, budget)?);
        Ok(Self {
            cores,
            budget,
            command: conf.get("firesteel.executor.command").unwrap_or("firesteel").to_owned(),
            application: conf.app_name().to_owned(),
            template: template(conf, cores, limit)?,
        })
    }

    pub(super) fn selector(&self, owner: &Owner) -> String {
        format!("{LABEL}={}", owner.name)
    }

    pub(super) fn owner(&self, lease: Duration) -> Value {
        let letters = self.application.to_ascii_lowercase();
        let words = letters
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let stem: String =
            Vec::from_iter(words.chain(["firesteel"])).join("-").chars().take(40).collect();
        json!({
            "metadata": {
                "generateName": format!("{}-", stem.trim_end_matches('-')),
                "annotations": {"firesteel/name": self.application},
            },
            "spec": {
                "parallelism": 0,
                "completions": 1,
                "activeDeadlineSeconds": lease.as_secs(),
                "ttlSecondsAfterFinished": 0,
                "template": {"spec": {"restartPolicy": "Never", "containers": [
                    {"name": "never-run", "image": self.template["spec"]["containers"][0]["image"]},
                ]}},
            },
        })
    }

    fn owned_by(&self, owner: &Owner, name: &str) -> Value {
        json!({"metadata": {
            "name": name,
            "labels": {LABEL: owner.name},
            "annotations": {"firesteel/name": self.application},
            "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": owner.name, "uid": owner.uid}],
        }})
    }

    pub(super) fn secret(&self, owner: &Owner, ticket: &Ticket) -> Value {
        let mut ticket = ticket.clone();
        (ticket.slots, ticket.memory) = (Some(self.cores), Some(self.budget));
        ticket.scratch.get_or_insert(SCRATCH_FOLDER.into());
        let mut secret = self.owned_by(owner, &owner.name);
        json_patch::merge(
            &mut secret,
            &json!({"immutable": true, "stringData": {"ticket": ticket.to_line()}}),
        );
        secret
    }

    pub(super) fn pod(&self, owner: &Owner, executor: ExecutorId) -> Value {
        let mut pod = self.template.clone();
        json_patch::merge(&mut pod, &self.owned_by(owner, &format!("{}-{executor}", owner.name)));
        push(
            &mut pod["spec"]["volumes"],
            json!({"name": "firesteel-ticket", "secret": {"secretName": owner.name}}),
        );
        // Kubernetes expands `$(NAME)` in a command, unless the dollar is doubled.
        let (command, ticket) =
            (self.command.replace('$', "$$"), format!("{TICKET_FOLDER}/ticket"));
        pod["spec"]["containers"][0]["command"] =
            json!([command, "executor", "--ticket", ticket, "--id", executor.to_string()]);
        pod
    }
}

/// The settings whose names go on from `spark.kubernetes.` with `start`, by the rest of the name.
fn below<'a>(conf: &'a Conf, start: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    conf.iter().filter_map(move |(name, value)| {
        Some((name.strip_prefix(PREFIX)?.strip_prefix(start)?, value))
    })
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(list) => list.push(item),
        None => *list = json!([item]),
    }
}

/// Our defaults, under the user's template, under the settings.
fn template(conf: &Conf, cores: u32, memory: u64) -> Result<Value> {
    let setting = |name: &str| conf.get(&format!("{PREFIX}{name}"));
    let map = |start| {
        Map::from_iter(below(conf, start).map(|(name, value)| (name.to_owned(), value.into())))
    };
    let mut own = setting("executor.podTemplateFile").map_or(Ok(json!({})), read_template)?;
    let mut others = own
        .pointer_mut("/spec/containers")
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default();

    let mut container = json!({
        "name": "executor",
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    others.drain(..others.len().min(1)).for_each(|first| json_patch::merge(&mut container, &first));
    json_patch::merge(
        &mut container,
        &json!({
            "args": null,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "resources": {
                "requests": {"cpu": setting("executor.request.cores").map_or(cores.to_string(), str::to_owned), "memory": memory.to_string()},
                "limits": {"cpu": setting("executor.limit.cores").map_or(cores.to_string(), str::to_owned), "memory": memory.to_string()},
            },
        }),
    );
    let image = setting("executor.container.image").or(setting("container.image"));
    for (field, value) in
        [("image", image), ("imagePullPolicy", setting("container.image.pullPolicy"))]
    {
        value.inspect(|&value| container[field] = value.into());
    }
    if container["image"].is_null() {
        return Err(Error::new(ErrorKind::InvalidArgument, "executors' pods have no image").hint(
            "set spark.kubernetes.container.image to one built from deploy/kubernetes/Dockerfile",
        ));
    }
    push(
        &mut container["volumeMounts"],
        json!({"name": "firesteel-ticket", "mountPath": TICKET_FOLDER, "readOnly": true}),
    );
    push(
        &mut container["volumeMounts"],
        json!({"name": "firesteel-scratch", "mountPath": SCRATCH_FOLDER}),
    );

    let mut pod = json!({"spec": {"automountServiceAccountToken": false, "terminationGracePeriodSeconds": 1}});
    json_patch::merge(&mut pod, &own);
    others.insert(0, container);
    json_patch::merge(
        &mut pod,
        &json!({
            "metadata": {"labels": map("executor.label."), "annotations": map("executor.annotation."), "namespace": null},
            "spec": {"restartPolicy": "Never", "containers": others, "nodeSelector": map("node.selector.")},
        }),
    );
    let spec = &mut pod["spec"];
    push(&mut spec["volumes"], json!({"name": "firesteel-scratch", "emptyDir": {}}));
    for name in setting("container.image.pullSecrets").into_iter().flat_map(|list| list.split(','))
    {
        push(&mut spec["imagePullSecrets"], json!({"name": name.trim()}));
    }
    setting("authenticate.executor.serviceAccountName")
        .inspect(|&name| spec["serviceAccountName"] = name.into());
    Ok(pod)
}

fn read_template(path: &str) -> Result<Value> {
    let invalid = |why: &dyn std::fmt::Display| {
        Error::new(ErrorKind::InvalidData, format!("{path} is not a pod template: {why}"))
    };
    let text = std::fs::read_to_string(path).cannot(|| format!("read {path}"))?;
    let pod: k8s_openapi::api::core::v1::Pod =
        serde_saphyr::from_str(&text).map_err(|error| invalid(&error))?;
    if pod.spec.is_none() && pod.metadata == Default::default() {
        return Err(invalid(&"it has neither `spec` nor `metadata`"));
    }
    let mut pod = serde_json::to_value(pod).map_err(|error| invalid(&error))?;
    // A container's name is not optional to the parser, which has made it empty.
    if let Some(name) = pod.pointer_mut("/spec/containers/0/name").filter(|name| **name == "") {
        *name = "executor".into();
    }
    Ok(pod)
}
