//! Pretend executors, which compute from the blocks that they can really reach.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fastrand::Rng;
use firesteel_scheduler::*;

use crate::graph::{Rdd, Value, mix};

#[derive(Default)]
pub(crate) struct Executor {
    pub(crate) cache: BTreeMap<(RddId, Generation, u32), Value>,
    pub(crate) map_outputs: BTreeMap<(RddId, TaskId), Value>,
    /// Every task fails here.
    pub(crate) is_broken: bool,
}

/// All that an executor is told of a task.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) task: Task,
    pub(crate) executor: ExecutorId,
    pub(crate) stage: Rc<StageStart<Rdd>>,
    pub(crate) remote: Vec<(CachedPartition, ExecutorId)>,
}

#[derive(Default)]
pub(crate) struct Cluster {
    pub(crate) alive: BTreeMap<ExecutorId, Executor>,
    pub(crate) cut_links: BTreeSet<(ExecutorId, ExecutorId)>,
    /// What has been cached and not yet reported.
    pub(crate) news: Vec<Event<Rdd>>,
}

impl Cluster {
    pub(crate) fn run(&mut self, launch: &Launch, rng: &mut Rng) -> (TaskOutcome, Option<Value>) {
        let (root, Task { id, partition, .. }) = (&launch.stage.root, launch.task);
        if self.alive[&launch.executor].is_broken {
            return (TaskOutcome::Failed, None);
        }
        let mut value = match self.compute(launch, root, partition, rng) {
            Ok(value) => value,
            Err(missing) => return (TaskOutcome::FetchFailed(missing), None),
        };
        if let Some(shuffle) = root.0.shuffle {
            value.mark_as_output(shuffle, partition);
            self.executor(launch).map_outputs.insert((root.id(), id), value);
        }
        let fingerprint = if root.0.is_unsteady { rng.u64(..) } else { value.hash };
        (TaskOutcome::Succeeded { fingerprint }, Some(value))
    }

    pub(crate) fn drop_output(&mut self, node: RddId) {
        for executor in self.alive.values_mut() {
            executor.cache.retain(|name, _| name.0 != node);
            executor.map_outputs.retain(|name, _| name.0 != node);
        }
    }

    fn executor(&mut self, launch: &Launch) -> &mut Executor {
        self.alive.get_mut(&launch.executor).expect("only live executors run tasks")
    }

    fn reach(&self, launch: &Launch, holder: ExecutorId) -> Result<&Executor, Missing> {
        let link = (holder.min(launch.executor), holder.max(launch.executor));
        let reached = self.alive.get(&holder).filter(|_| !self.cut_links.contains(&link));
        reached.ok_or(Missing::Executor(holder))
    }

    fn compute(
        &mut self,
        launch: &Launch,
        rdd: &Rdd,
        partition: u32,
        rng: &mut Rng,
    ) -> Result<Value, Missing> {
        let Some(&Kept { rdd: id, generation, is_whole }) =
            launch.stage.kept.iter().find(|kept| kept.rdd == rdd.id())
        else {
            return self.compute_anew(launch, rdd, partition, rng);
        };
        let (name, key) =
            (CachedPartition { rdd: id, generation, partition }, (id, generation, partition));
        let remote = launch.remote.iter().filter(|(other, _)| *other == name);
        for holder in [launch.executor].into_iter().chain(remote.map(|&(_, holder)| holder)) {
            if let Some(value) = self.reach(launch, holder)?.cache.get(&key) {
                return Ok(*value);
            }
        }
        if is_whole {
            return Err(Missing::Cached(id, partition));
        }
        let value = self.compute_anew(launch, rdd, partition, rng)?;
        self.executor(launch).cache.insert(key, value);
        self.news.push(Event::PartitionCached(name, launch.executor));
        Ok(value)
    }

    fn compute_anew(
        &mut self,
        launch: &Launch,
        rdd: &Rdd,
        partition: u32,
        rng: &mut Rng,
    ) -> Result<Value, Missing> {
        let mut value = Value::new(rdd, partition);
        for (parent, partitions) in rdd.inputs(partition) {
            for index in partitions {
                value.take_in(&match parent.0.shuffle {
                    Some(_) => self.fetch(launch, parent.id(), index)?,
                    None => self.compute(launch, parent, index, rng)?,
                });
            }
        }
        if rdd.0.is_random {
            value.hash = mix(value.hash, rng.u64(..));
        }
        Ok(value)
    }

    fn fetch(&self, launch: &Launch, writer: RddId, map: u32) -> Result<Value, Missing> {
        let input = launch.stage.inputs.iter().find(|(shuffle, _)| shuffle.0 == writer);
        let MapStatus { executor, task } =
            input.expect("the stage knows its inputs").1[map as usize];
        let output = self.reach(launch, executor)?.map_outputs.get(&(writer, task));
        output.copied().ok_or(Missing::MapOutput(executor))
    }
}
