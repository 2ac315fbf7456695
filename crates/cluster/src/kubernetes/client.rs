//! Blocking calls of the Kubernetes API, with its refusals in plain words.

use std::net::{ToSocketAddrs, UdpSocket};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use firesteel_engine::{Conf, Error, ErrorKind, IoContext, Result};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::{DeleteParams, ListParams, Patch};
use kube::config::KubeConfigOptions;
use kube::{Api, Config, ResourceExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::Listing;

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The Job that owns an application's objects.
pub(super) struct Owner {
    pub(super) name: String,
    pub(super) uid: String,
    renewal: JoinHandle<()>,
}

impl Owner {
    pub(super) fn has_expired(&self) -> bool {
        self.renewal.is_finished()
    }
}

pub(super) struct Client {
    /// It is taken when this is dropped.
    runtime: Option<Runtime>,
    client: kube::Client,
    config: Config,
    lister: Option<JoinHandle<()>>,
}

/// Unlike `block_on`, this also works for a program whose own thread is in a runtime.
fn wait<T: Send + 'static>(
    runtime: &Runtime,
    work: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    let (sender, outcome) = mpsc::channel();
    runtime.spawn(async move { sender.send(work.await) });
    outcome.recv_timeout(CALL_TIMEOUT).ok()
}

impl Client {
    pub(super) fn new(server: &str, conf: &Conf) -> Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().cannot(|| "start a thread")?;
        let (server, conf) = (server.to_owned(), conf.clone());
        let connect = async move {
            let config = configure(&server, &conf).await?;
            Ok::<_, Failure>((kube::Client::try_from(config.clone())?, config))
        };
        let (client, config) =
            wait(&runtime, connect).unwrap_or(Err("it takes too long".into())).map_err(|why| {
                Error::new(
                    ErrorKind::InvalidArgument,
                    format!("cannot find the way to Kubernetes: {why}"),
                )
                .hint("check that `kubectl get pods` works here")
            })?;
        Ok(Self { runtime: Some(runtime), client, config, lister: None })
    }

    /// This host's address on the way to the API server. Finding it sends nothing.
    pub(super) fn own_address(&self) -> String {
        let url = &self.config.cluster_url;
        let find = || {
            let server = (url.host()?.trim_matches(['[', ']']), url.port_u16().unwrap_or(443));
            let server = server.to_socket_addrs().ok()?.next()?;
            let socket =
                UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
            socket.connect(server).and_then(|()| socket.local_addr()).ok()
        };
        find().map_or_else(firesteel_engine::host_name, |own| own.ip().to_string())
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        self.runtime.as_ref().expect("it is there until the end").spawn(work)
    }

    fn call<T: Send + 'static>(
        &self,
        doing: &str,
        work: impl Future<Output = kube::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let Config { cluster_url, default_namespace: namespace, .. } = &self.config;
        let failed = |why: &dyn std::fmt::Display, hint: &str| {
            let message =
                format!("cannot {doing} in the Kubernetes namespace `{namespace}`: {why}");
            Error::new(ErrorKind::Io, message).hint(hint)
        };
        let unreachable = "check the master's URL, and that `kubectl get pods` works here";
        match self.runtime.as_ref().and_then(|runtime| wait(runtime, work)) {
            Some(Ok(value)) => Ok(value),
            Some(Err(kube::Error::Api(status))) => Err(failed(
                &status.message,
                match status.code {
                    401 => {
                        "the credentials are wrong or have expired: renew those of your kubeconfig"
                    }
                    403 if status.message.contains("quota") => {
                        "ask for fewer or smaller executors, or raise the quota"
                    }
                    403 => "bind the Role in deploy/kubernetes/role.yaml to the driver's account",
                    404 => "create the namespace, or set spark.kubernetes.namespace",
                    _ => "check the spark.kubernetes settings",
                },
            )),
            Some(Err(error)) => {
                let first: &dyn std::error::Error = &error;
                let cause = std::iter::successors(Some(first), |error| error.source())
                    .last()
                    .unwrap_or(first);
                Err(failed(&format!("{cluster_url} cannot be reached ({cause})"), unreachable))
            }
            None => Err(failed(
                &format!("{cluster_url} does not answer within {CALL_TIMEOUT:?}"),
                unreachable,
            )),
        }
    }

    fn api<K: kube::Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>>(
        &self,
    ) -> Api<K> {
        Api::default_namespaced(self.client.clone())
    }

    /// Makes the Job, and keeps its deadline one `lease` ahead.
    pub(super) fn create_owner(&self, manifest: Value, lease: Duration) -> Result<Owner> {
        let (jobs, job, start) = (self.api::<Job>(), parse(manifest)?, Instant::now());
        let api = jobs.clone();
        let job =
            self.call("create a Job", async move { api.create(&Default::default(), &job).await })?;
        let (name, uid) = (job.name_any(), job.uid().unwrap_or_default());
        let renewal = self.spawn(async move {
            loop {
                tokio::time::sleep(lease / 5).await;
                let deadline = (start.elapsed() + lease).as_secs();
                let patch = Patch::Merge(json!({"spec": {"activeDeadlineSeconds": deadline}}));
                let (name, options) = (job.name_any(), Default::default());
                let renewed =
                    tokio::time::timeout(lease / 5, jobs.patch(&name, &options, &patch)).await;
                if matches!(renewed, Ok(Err(kube::Error::Api(status))) if status.code == 404) {
                    return;
                }
            }
        });
        Ok(Owner { name, uid, renewal })
    }

    /// If this fails, the Job still expires.
    pub(super) fn delete_owner(&self, Owner { name, renewal, .. }: Owner) {
        renewal.abort();
        let jobs = self.api::<Job>();
        let _ = self.call("delete a Job", async move {
            jobs.delete(&name, &DeleteParams::background()).await
        });
    }

    pub(super) fn create_secret(&self, manifest: Value) -> Result<()> {
        let (secrets, secret) = (self.api::<Secret>(), parse(manifest)?);
        self.call(
            "create a Secret",
            async move { secrets.create(&Default::default(), &secret).await },
        )
        .map(drop)
    }

    pub(super) fn create_pod(&self, manifest: Value) -> Result<String> {
        let (pods, pod) = (self.api::<Pod>(), parse(manifest)?);
        let create = async move { pods.create(&Default::default(), &pod).await };
        Ok(self.call("create an executor's pod", create)?.name_any())
    }

    pub(super) fn delete_pod(&self, name: String) {
        let pods = self.api::<Pod>();
        self.spawn(async move { _ = pods.delete(&name, &Default::default()).await });
    }

    pub(super) fn keep_listing(&mut self, selector: String, listing: Arc<Mutex<Listing>>) {
        // Version 0 would be answered from a cache, which may not have the newest pod yet.
        let (pods, options) = (self.api::<Pod>(), ListParams::default().labels(&selector));
        let lister = self.spawn(async move {
            loop {
                let asked = Instant::now();
                if let Ok(Ok(found)) = tokio::time::timeout(CALL_TIMEOUT, pods.list(&options)).await
                {
                    *listing.lock() =
                        (asked, found.into_iter().map(|pod| (pod.name_any(), pod)).collect());
                }
                tokio::time::sleep(POLL_INTERVAL.max(10 * asked.elapsed()).min(CALL_TIMEOUT / 4))
                    .await;
            }
        });
        self.lister.replace(lister).inspect(JoinHandle::abort);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

async fn configure(server: &str, conf: &Conf) -> Result<Config, Failure> {
    let mut config = match conf.get("spark.kubernetes.context").map(str::to_owned) {
        None => Config::infer().await?,
        context => {
            Config::from_kubeconfig(&KubeConfigOptions { context, ..Default::default() }).await?
        }
    };
    if !server.is_empty() {
        let url =
            if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
        let is_same =
            config.cluster_url.to_string().trim_end_matches('/') == url.trim_end_matches('/');
        config.cluster_url = url.parse()?;
        // Another server gets the credentials only if it proves to be of the same cluster.
        if !is_same
            && (url.starts_with("http://")
                || config.accept_invalid_certs
                || config.root_cert.is_none() && config.root_cert_file.is_none())
        {
            config.auth_info = Default::default();
        }
    }
    if let Some(namespace) = conf.get("spark.kubernetes.namespace") {
        if namespace.is_empty()
            || !namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(format!("`{namespace}` cannot be the name of a namespace").into());
        }
        config.default_namespace = namespace.to_owned();
    }
    Ok(config)
}

fn parse<K: k8s_openapi::serde::de::DeserializeOwned>(manifest: Value) -> Result<K> {
    serde_json::from_value(manifest).map_err(|error| {
        Error::new(
            ErrorKind::InvalidArgument,
            format!("the executors' pod template is not valid: {error}"),
        )
    })
}
