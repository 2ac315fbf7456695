//! The DAG scheduler: cuts jobs into stages, and submits each stage when its parents are done.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::cache_locations::CacheLocations;
use crate::outputs::Outputs;
use crate::survey::{Survey, cached_inputs};
use crate::task_scheduler::{Priority, TaskScheduler, Verdict};
use crate::task_set::{Assignment, TaskSet};
use crate::{
    Action, ExecutorId, JobFailure, JobId, Lineage, MapStatus, ShuffleId, StageId, StageKind, Task,
};

/// A stage that misses blocks is planned again this often. From the second time on it counts on no
/// cache, since making room for its own partitions may be what evicts its inputs.
const MAX_RESTARTS: u32 = 3;

#[derive(Debug)]
struct Stage<L> {
    root: L,
    /// The results that a result stage still owes, each with its place among its job's. A shuffle
    /// map stage has none.
    results: Option<Vec<(u32, u32)>>,
    /// The nodes whose outputs it reads or writes.
    uses: Vec<L>,
    restarts: u32,
    /// The unfinished jobs that need the stage. It is abandoned with the last of them.
    jobs: BTreeSet<JobId>,
    children: Vec<StageId>,
    state: State,
}

#[derive(Debug)]
enum State {
    Waiting { parents: BTreeSet<StageId> },
    Running { priority: Priority, unfinished: u32 },
}

#[derive(Debug)]
pub(crate) struct DagScheduler<L> {
    pub(crate) tasks: TaskScheduler,
    pub(crate) outputs: Outputs,
    pub(crate) actions: Vec<Action<L>>,
    /// The unfinished stages of each unfinished job.
    jobs: BTreeMap<JobId, BTreeSet<StageId>>,
    stages: HashMap<StageId, Stage<L>>,
    writers: HashMap<ShuffleId, StageId>,
    /// Waiting stages that have no parent left.
    ready: BTreeSet<StageId>,
    next_stage: StageId,
}

impl<L: Lineage> DagScheduler<L> {
    pub(crate) fn new(tasks: TaskScheduler) -> Self {
        Self {
            tasks,
            outputs: Outputs::default(),
            actions: Vec::new(),
            jobs: BTreeMap::new(),
            stages: HashMap::default(),
            writers: HashMap::default(),
            ready: BTreeSet::new(),
            next_stage: StageId::default(),
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.jobs.is_empty()
            && self.stages.is_empty()
            && self.writers.is_empty()
            && self.outputs.is_unused()
    }

    pub(crate) fn submit_job(&mut self, job: JobId, root: L, partitions: Vec<u32>) {
        if partitions.is_empty() {
            return self.actions.push(Action::EndJob(job, Ok(())));
        }
        self.jobs.insert(job, BTreeSet::new());
        let survey = Survey::of(&root, &self.outputs.cache);
        self.plan_shuffles(job, &survey.shuffles);
        self.add_stage(job, root, Some((0..).zip(partitions).collect()), &survey);
    }

    /// Gives the job a stage for each shuffle whose output is missing, parents before children.
    fn plan_shuffles(&mut self, job: JobId, writers: &[L]) {
        let mut seen = HashSet::default();
        let mut stack: Vec<(L, Option<Survey<L>>)> =
            writers.iter().rev().map(|writer| (writer.clone(), None)).collect();
        while let Some((root, surveyed)) = stack.pop() {
            let shuffle = ShuffleId(root.id());
            if let Some(survey) = surveyed {
                let stage = self.add_stage(job, root, None, &survey);
                self.writers.insert(shuffle, stage);
            } else if !seen.insert(shuffle) {
                continue;
            } else if let Some(&stage) = self.writers.get(&shuffle) {
                self.share_stage(job, stage);
            } else if self.outputs.statuses(&root).is_some() {
                let stage = self.next_stage.advance();
                self.actions.push(Action::SkipStage { stage, job, root });
            } else {
                let survey = Survey::of(&root, &self.outputs.cache);
                let parents = survey.shuffles.clone();
                stack.push((root, Some(survey)));
                stack.extend(parents.into_iter().rev().map(|parent| (parent, None)));
            }
        }
    }

    fn add_stage(
        &mut self,
        job: JobId,
        root: L,
        results: Option<Vec<(u32, u32)>>,
        survey: &Survey<L>,
    ) -> StageId {
        let id = self.next_stage.advance();
        let state = self.wait_for(id, &survey.shuffles);
        let (jobs, children, uses) = (BTreeSet::from([job]), Vec::new(), Vec::new());
        self.stages.insert(id, Stage { root, results, uses, restarts: 0, jobs, children, state });
        self.jobs.entry(job).or_default().insert(id);
        self.use_outputs(id, survey);
        id
    }

    fn use_outputs(&mut self, id: StageId, survey: &Survey<L>) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        let written = stage.results.is_none().then_some(&stage.root);
        for node in survey.shuffles.iter().chain(&survey.persisted).chain(written) {
            self.outputs.start_using(node);
            stage.uses.push(node.clone());
        }
    }

    /// Makes `child` wait for the stages that are writing the shuffles that it reads.
    fn wait_for(&mut self, child: StageId, reads: &[L]) -> State {
        let writing = reads.iter().filter_map(|writer| self.writers.get(&ShuffleId(writer.id())));
        let parents: BTreeSet<StageId> = writing.copied().collect();
        for parent in &parents {
            self.stages.entry(*parent).and_modify(|parent| parent.children.push(child));
        }
        if parents.is_empty() {
            self.ready.insert(child);
        }
        State::Waiting { parents }
    }

    /// Adds a job to a stage that another job began, and to all that the stage waits for.
    fn share_stage(&mut self, job: JobId, stage: StageId) {
        let mut unvisited = vec![stage];
        while let Some(id) = unvisited.pop() {
            if let Some(stage) = self.stages.get_mut(&id)
                && stage.jobs.insert(job)
            {
                self.jobs.entry(job).or_default().insert(id);
                if let State::Waiting { parents } = &stage.state {
                    unvisited.extend(parents);
                }
            }
        }
    }

    pub(crate) fn start_ready_stages(&mut self) {
        while let Some(id) = self.ready.pop_first() {
            self.start_stage(id);
        }
    }

    fn start_stage(&mut self, id: StageId) {
        let Some(stage) = self.stages.get(&id) else { return };
        let (root, jobs, trusts_cache) =
            (stage.root.clone(), stage.jobs.clone(), stage.restarts < 2);
        let Some(&job) = jobs.first() else { return };
        let (kind, partitions) = match &stage.results {
            Some(owed) => (StageKind::Result, owed.clone()),
            None => {
                let missing = self.outputs.maps.missing(ShuffleId(root.id()), root.partitions());
                (StageKind::ShuffleMap, (0..).zip(missing).collect())
            }
        };

        // Surveyed again, because a cache that hid a shuffle at planning may be gone by now.
        let no_cache = CacheLocations::default();
        let survey = Survey::of(&root, if trusts_cache { &self.outputs.cache } else { &no_cache });
        self.use_outputs(id, &survey);
        let (mut inputs, mut missing) = (Vec::new(), Vec::new());
        for writer in survey.shuffles {
            match self.outputs.statuses(&writer) {
                Some(statuses) => inputs.push((ShuffleId(writer.id()), statuses)),
                None => missing.push(writer),
            }
        }
        if !missing.is_empty() {
            jobs.iter().for_each(|&job| self.plan_shuffles(job, &missing));
            let state = self.wait_for(id, &missing);
            return self.set_state(id, state);
        }

        let tasks = partitions.len() as u32;
        let needed = if survey.is_barrier { tasks } else { 1 };
        let slots = self.tasks.total_slots();
        if slots < needed {
            return self.fail_stage(id, JobFailure::TooFewSlots { needed, slots });
        }
        let (mut set, cache) = (TaskSet::new(survey.is_barrier), &self.outputs.cache);
        let reads_cache = survey.persisted.iter().any(|node| cache.count(node) > 0);
        for (index, partition) in partitions {
            let cached =
                if reads_cache { cached_inputs(&root, partition, cache) } else { Vec::new() };
            set.push(Assignment { index, partition, attempt: 0, cached });
        }
        let whole = survey
            .persisted
            .iter()
            .filter(|node| trusts_cache && self.outputs.is_cached_whole(*node));
        let cached = whole.map(Lineage::id).collect();
        self.tasks.submit((job, id), set);
        self.set_state(id, State::Running { priority: (job, id), unfinished: tasks });
        self.actions.push(Action::StartStage { stage: id, job, kind, root, tasks, inputs, cached });
    }

    fn set_state(&mut self, id: StageId, state: State) {
        self.stages.entry(id).and_modify(|stage| stage.state = state);
    }

    pub(crate) fn task_ended(&mut self, verdict: Verdict) {
        let stage = match verdict {
            Verdict::Nothing => return,
            Verdict::Done { task, index, executor } => {
                self.task_succeeded(task, index, executor);
                task.stage
            }
            Verdict::WillRetry(task) => task.stage,
            Verdict::FetchFailed(task)
                if self
                    .stages
                    .get(&task.stage)
                    .is_some_and(|stage| stage.restarts < MAX_RESTARTS) =>
            {
                task.stage
            }
            Verdict::FetchFailed(task) | Verdict::GivenUp(task) => {
                return self.fail_stage(task.stage, JobFailure::Task(task));
            }
        };
        self.restart_if_drained(stage);
    }

    /// Its other tasks are left to finish first, so that no partition is ever computed twice at once.
    fn restart_if_drained(&mut self, id: StageId) {
        if let Some(stage) = self.stages.get_mut(&id)
            && let State::Running { priority, .. } = stage.state
            && let Some(unfinished) = self.tasks.take_drained(priority)
        {
            if let Some(owed) = &mut stage.results {
                *owed = unfinished.iter().map(|task| (task.index, task.partition)).collect();
            }
            stage.restarts += 1;
            stage.state = State::Waiting { parents: BTreeSet::new() };
            self.ready.insert(id);
            self.actions.push(Action::EndStage(id));
        }
    }

    fn task_succeeded(&mut self, task: Task, index: u32, executor: ExecutorId) {
        let Some(stage) = self.stages.get_mut(&task.stage) else { return };
        let (State::Running { unfinished, .. }, Some(&job)) =
            (&mut stage.state, stage.jobs.first())
        else {
            return;
        };
        let result = stage.results.is_some().then_some(index);
        if result.is_none() {
            let (shuffle, maps) = (ShuffleId(stage.root.id()), stage.root.partitions());
            let status = MapStatus { executor, task: task.id };
            self.outputs.maps.register(shuffle, maps, task.partition, status);
        }
        self.actions.push(Action::AcceptTask { job, result });
        *unfinished -= 1;
        match (*unfinished, result) {
            (0, Some(_)) => self.end_job(job, Ok(())),
            (0, None) => self.remove_stage(task.stage),
            _ => {}
        }
    }

    fn fail_stage(&mut self, id: StageId, failure: JobFailure) {
        let jobs = self.stages.get(&id).map(|stage| stage.jobs.clone());
        jobs.into_iter().flatten().for_each(|job| self.end_job(job, Err(failure)));
    }

    pub(crate) fn fail_all_jobs(&mut self, failure: JobFailure) {
        while let Some((&job, _)) = self.jobs.first_key_value() {
            self.end_job(job, Err(failure));
        }
    }

    pub(crate) fn end_job(&mut self, job: JobId, outcome: Result<(), JobFailure>) {
        let Some(stages) = self.jobs.remove(&job) else { return };
        for id in stages {
            if let Some(stage) = self.stages.get_mut(&id)
                && stage.jobs.remove(&job)
                && stage.jobs.is_empty()
            {
                self.remove_stage(id);
            }
        }
        self.actions.push(Action::EndJob(job, outcome));
    }

    /// Removes a stage that is finished or abandoned, and lets its children go on.
    fn remove_stage(&mut self, id: StageId) {
        let Some(stage) = self.stages.remove(&id) else { return };
        if stage.results.is_none() {
            self.writers.remove(&ShuffleId(stage.root.id()));
        }
        if let State::Running { priority, .. } = stage.state {
            self.tasks.withdraw(priority, &mut self.actions);
            self.actions.push(Action::EndStage(id));
        }
        let mut seen = HashSet::default();
        for node in &stage.uses {
            let is_written = node.id() == stage.root.id() && self.outputs.statuses(node).is_some();
            if (is_written || self.outputs.is_cached_whole(node)) && seen.insert(node.id()) {
                self.actions.push(Action::ReleaseAncestors(node.clone()));
            }
            self.outputs.stop_using(node, &mut self.actions);
        }
        for job in stage.jobs {
            self.jobs.entry(job).and_modify(|stages| _ = stages.remove(&id));
        }
        for child in stage.children {
            if let Some(Stage { state: State::Waiting { parents }, .. }) =
                self.stages.get_mut(&child)
                && parents.remove(&id)
                && parents.is_empty()
            {
                self.ready.insert(child);
            }
        }
    }
}
