//! `k8s://`: a pod for each executor.
//!
//! The pods and their Secret are owned by a Job that runs nothing. The driver keeps moving that
//! Job's deadline on. However the driver ends, the Job then expires, and all that it owns goes with it.

mod client;
mod manifests;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_engine::{Conf, ExecutorId, Exit, LaunchPlan, Launcher, Result, Ticket};
use k8s_openapi::api::core::v1::Pod;
use parking_lot::Mutex;

use self::client::{Client, Owner};
use self::manifests::Manifests;

/// How long the kubelet may take to say why a pod ended.
const STATUS_DELAY: Duration = Duration::from_secs(10);

/// The application's pods by name, and when they were asked for.
type Listing = (Instant, BTreeMap<String, Pod>);

pub(crate) struct Kubernetes {
    plan: LaunchPlan,
    client: Client,
    manifests: Manifests,
    lease: Duration,
    owner: Option<Owner>,
    /// Each executor's pod, and when it had been made.
    pods: BTreeMap<ExecutorId, (String, Instant)>,
    listing: Arc<Mutex<Listing>>,
}

impl Kubernetes {
    pub(crate) fn new(server: &str, conf: &Conf) -> Result<Self> {
        let manifests = Manifests::new(conf)?;
        let client = Client::new(server, conf)?;
        let executors = conf.count("spark.executor.instances")?.unwrap_or(2);
        let plan = crate::plan(
            conf,
            executors,
            executors.saturating_mul(manifests.cores),
            &client.own_address(),
        )?;
        let timeout = conf.time("spark.network.timeout", Duration::from_secs(1))?;
        let lease = timeout
            .map_or(Duration::from_secs(120), |timeout| 4 * timeout)
            .max(Duration::from_secs(10));
        let listing = Arc::new(Mutex::new((Instant::now(), BTreeMap::new())));
        Ok(Self { plan, client, manifests, lease, owner: None, pods: BTreeMap::new(), listing })
    }

    /// Why an executor has ended, by the latest listing, if it has.
    fn exit_of(&self, executor: ExecutorId) -> Option<Exit> {
        let ((name, made), (asked, pods)) = (self.pods.get(&executor)?, &*self.listing.lock());
        (asked > made).then(|| status::exit(name, pods.get(name)))?
    }
}

impl Launcher for Kubernetes {
    fn plan(&self) -> LaunchPlan {
        self.plan.clone()
    }

    fn open(&mut self, ticket: &Ticket) -> Result<()> {
        let owner = self.client.create_owner(self.manifests.owner(self.lease), self.lease)?;
        let owner = self.owner.insert(owner);
        self.client.create_secret(self.manifests.secret(owner, ticket))?;
        self.client.keep_listing(self.manifests.selector(owner), self.listing.clone());
        Ok(())
    }

    fn start(&mut self, executor: ExecutorId, ticket: Ticket) -> Result<()> {
        if self.owner.as_ref().is_none_or(Owner::has_expired) {
            // The driver has been stopped or cut off for so long that all was cleaned up.
            self.open(&ticket)?;
        }
        let Some(owner) = &self.owner else { return Ok(()) };
        let name = self.client.create_pod(self.manifests.pod(owner, executor))?;
        self.pods.insert(executor, (name, Instant::now()));
        Ok(())
    }

    fn watch(&mut self) -> Vec<(ExecutorId, Exit)> {
        let ended =
            Vec::from_iter(self.pods.keys().filter_map(|&id| Some((id, self.exit_of(id)?))));
        ended.iter().for_each(|&(id, _)| _ = self.stop(id, false));
        ended
    }

    fn stop(&mut self, executor: ExecutorId, is_ending: bool) -> Option<Exit> {
        let deadline = Instant::now() + STATUS_DELAY;
        while is_ending && self.exit_of(executor).is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(50));
        }
        let exit = self.exit_of(executor);
        self.client.delete_pod(self.pods.remove(&executor)?.0);
        exit
    }

    fn obstacle(&mut self) -> Option<String> {
        self.listing.lock().1.values().find_map(status::obstacle)
    }
}

impl Drop for Kubernetes {
    fn drop(&mut self) {
        self.owner.take().into_iter().for_each(|owner| self.client.delete_owner(owner));
    }
}
