//! One run: a clock, a storm of faults, and then a calm in which everything must come right.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use firesteel_scheduler::*;

use crate::cluster::{Cluster, Executor, Launch};
use crate::graph::{Graph, Rdd, Value};
use crate::referee::{Referee, Tally};

const TICK: u64 = 20;
const STORM: u64 = 400;
/// A run that is not over by now never will be.
const FOR_EVER: u64 = 200_000;

enum Step {
    Tell(Event<Rdd>, Option<Box<Value>>),
    Run(Launch),
    Submit,
    Join,
    Fault,
}

pub(crate) struct World {
    rng: Rng,
    is_verbose: bool,
    /// In milliseconds.
    now: u64,
    agenda: BTreeMap<(u64, u64), Step>,
    steps: u64,
    scheduler: Scheduler<Rdd>,
    referee: Referee,
    graph: Graph,
    cluster: Cluster,
    stages: BTreeMap<StageId, Rc<StageStart<Rdd>>>,
    /// In the storm, one task in so many fails by itself.
    flakiness: u8,
    next_job: JobId,
    next_executor: ExecutorId,
}

impl World {
    pub(crate) fn new(seed: u64, is_verbose: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let eager = Speculation { quantile: 0.3, multiplier: 1.5, min_runtime: Duration::ZERO };
        let policy = Policy {
            max_failures: rng.u32(1..=4),
            max_stage_attempts: rng.u32(2..=6),
            locality_wait: Duration::from_millis(rng.u64(..3) * 30),
            slot_timeout: Duration::from_millis(rng.u64(50..500)),
            max_slots: u32::MAX,
            exclusion: (rng.u8(..4) > 0).then(|| Duration::from_millis(rng.u64(20..400))),
            speculation: (rng.u8(..3) == 0).then_some(eager),
            is_fair: rng.bool(),
        };
        let graph = Graph::random(&mut rng);
        Self {
            is_verbose,
            now: 0,
            agenda: BTreeMap::new(),
            steps: 0,
            scheduler: Scheduler::new(policy),
            referee: Referee::new(policy, graph.is_steady),
            graph,
            cluster: Cluster::default(),
            stages: BTreeMap::new(),
            flakiness: rng.u8(8..),
            next_job: JobId(0),
            next_executor: ExecutorId(0),
            rng,
        }
    }

    pub(crate) fn run(mut self) -> Tally {
        (0..self.rng.u8(1..=4)).for_each(|_| self.plan(0..10, Step::Join));
        (0..self.rng.u8(1..=6)).for_each(|_| self.plan(0..STORM / 2, Step::Submit));
        (0..self.rng.u8(..16)).for_each(|_| self.plan(0..STORM, Step::Fault));
        self.settle();

        self.now = self.now.max(STORM) + 1000;
        self.heal();
        (0..4).for_each(|_| self.plan(0..1, Step::Join));
        self.settle();
        // Damage that the storm left unnoticed may use up a few jobs' attempts.
        let last = self.graph.rdds.last().cloned().expect("a graph has nodes");
        let recovers = (0..10).any(|_| {
            self.submit(&last, false);
            self.settle();
            self.referee.last_outcome == Some(Ok(()))
        });
        assert!(recovers, "the application does not recover");
        for node in self.graph.all.clone() {
            self.tell(Event::NodeDropped(node.id()), None);
        }
        assert!(self.scheduler.is_empty(), "state is left over");
        self.referee.tally
    }

    fn heal(&mut self) {
        self.cluster.cut_links.clear();
        self.cluster.alive.values_mut().for_each(|executor| executor.is_broken = false);
    }

    fn plan(&mut self, delay: std::ops::Range<u64>, step: Step) {
        self.steps += 1;
        self.agenda.insert((self.now + self.rng.u64(delay), self.steps), step);
    }

    /// Messages overtake each other, and now and then one is very late or comes twice.
    fn post(&mut self, event: Event<Rdd>, value: Option<Value>) {
        let value = value.map(Box::new);
        if self.rng.u8(..20) == 0 {
            self.plan(0..100, Step::Tell(event.clone(), value.clone()));
        }
        let delay = if self.rng.u8(..12) == 0 { 0..80 } else { 0..3 };
        self.plan(delay, Step::Tell(event, value));
    }

    fn settle(&mut self) {
        while !self.agenda.is_empty() || !self.referee.is_idle() {
            assert!(self.now < FOR_EVER, "the scheduler hangs");
            let tick = (self.now / TICK + 1) * TICK;
            let Some(due) = self.agenda.first_entry().filter(|entry| entry.key().0 < tick) else {
                self.now = tick;
                self.tell(Event::Tick, None);
                continue;
            };
            self.now = due.key().0;
            match due.remove() {
                Step::Tell(event, value) => self.tell(event, value.map(|value| *value)),
                Step::Run(launch) => self.run_task(&launch),
                Step::Submit => {
                    let rdd = self.graph.recent(&mut self.rng).expect("a graph has nodes");
                    self.submit(&rdd, true);
                }
                Step::Join => {
                    let (executor, slots) = (self.next_executor.advance(), self.rng.u32(1..=3));
                    self.cluster.alive.insert(executor, Executor::default());
                    self.tell(Event::ExecutorJoined { executor, slots }, None);
                }
                Step::Fault => _ = self.fault(),
            }
        }
    }

    fn submit(&mut self, rdd: &Rdd, is_random: bool) {
        let (job, root, rng) = (self.next_job.advance(), self.graph.result_of(rdd), &mut self.rng);
        let mut partitions = Vec::from_iter(0..root.partitions());
        let mut options = JobOptions::default();
        if is_random {
            partitions.retain(|_| rng.u8(..8) > 0);
            rng.shuffle(&mut partitions);
            options =
                JobOptions { pool: rng.bool().then(String::new), has_effects: rng.u8(..3) == 0 };
        }
        self.tell(Event::JobSubmitted { job, root, partitions, options }, None);
    }

    fn run_task(&mut self, launch: &Launch) {
        if !self.cluster.alive.contains_key(&launch.executor) {
            return;
        }
        let (mut outcome, mut value) = self.cluster.run(launch, &mut self.rng);
        if self.now < STORM && self.rng.u8(..self.flakiness) == 0 {
            outcome = if self.rng.bool() { TaskOutcome::Failed } else { TaskOutcome::Crashed };
            value = None;
        }
        std::mem::take(&mut self.cluster.news).into_iter().for_each(|news| self.post(news, None));
        self.post(Event::TaskEnded { task: launch.task.id, outcome }, value);
    }

    fn fault(&mut self) -> Option<()> {
        let rng = &mut self.rng;
        let id = *rng.choice(self.cluster.alive.keys())?;
        let other = *rng.choice(self.cluster.alive.keys())?;
        let (executor, node) =
            (self.cluster.alive.get_mut(&id)?, rng.choice(&self.graph.all)?.clone());
        match rng.u8(..16) {
            0..5 => {
                self.cluster.alive.remove(&id);
                let loss = if rng.bool() { Loss::Crashed } else { Loss::External };
                let is_replaced = rng.u8(..4) > 0;
                self.post(Event::ExecutorLost(id, loss), None);
                is_replaced.then(|| self.plan(0..60, Step::Join));
            }
            5..9 => executor.map_outputs.retain(|_, _| rng.bool()),
            9 => executor.cache.retain(|_, _| rng.bool()),
            10 => {
                let key @ (rdd, generation, partition) = *rng.choice(executor.cache.keys())?;
                executor.cache.remove(&key);
                let name = CachedPartition { rdd, generation, partition };
                self.post(Event::PartitionEvicted(name, id), None);
            }
            11 => executor.is_broken = true,
            12 if id < other => _ = self.cluster.cut_links.insert((id, other)),
            12 => self.heal(),
            13 => {
                let job = rng.choice(self.referee.jobs())?;
                self.tell(Event::JobCancelled(job), None);
            }
            14 => {
                node.0.is_pinned.set(false);
                self.tell(Event::Unpinned(node.id()), None);
            }
            _ => {
                node.0.is_persisted.set(false);
                self.tell(Event::OutputDropped(node.id()), None);
            }
        }
        Some(())
    }

    fn tell(&mut self, event: Event<Rdd>, value: Option<Value>) {
        self.is_verbose.then(|| println!("{:5} {event:?}", self.now));
        self.referee.before(&event, value);
        for action in self.scheduler.handle(Duration::from_millis(self.now), event) {
            self.is_verbose.then(|| println!("        {action:?}"));
            self.referee.check(&action);
            match action {
                Action::StartStage(start) => _ = self.stages.insert(start.stage, Rc::new(start)),
                Action::LaunchTask { task, executor, remote } => {
                    let stage = self.stages[&task.stage].clone();
                    let time = if self.rng.u8(..10) == 0 { 1..120 } else { 1..12 };
                    self.plan(time, Step::Run(Launch { task, executor, stage, remote }));
                }
                Action::DropOutput(node) => self.cluster.drop_output(node),
                // A killed task runs to its end all the same, as one deep in a function would.
                _ => {}
            }
        }
        self.referee.after(&self.scheduler);
    }
}
