//! The DAG scheduler: cuts jobs into stages, and submits each stage when its parents are done.
//!
//! What it does when tasks and executors fail is in `recovery`.

mod recovery;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::cache_locations::CacheLocations;
use crate::outputs::Outputs;
use crate::stage::{Stage, State};
use crate::survey::{Survey, cached_inputs};
use crate::task_scheduler::{Running, Submission, TaskScheduler};
use crate::task_set::TaskSet;
use crate::{
    Action, CachedPartition, JobFailure, JobId, JobOptions, Kept, Lineage, MapStatus, MapStatuses,
    Policy, ShuffleId, StageId, StageKind, StageStart,
};

/// No stage is started this often without getting further, whatever the reason.
const MAX_FRUITLESS_ATTEMPTS: u32 = 100;

#[derive(Debug)]
struct Job<L> {
    result_stage: StageId,
    options: JobOptions,
    /// After a rollback, the outputs that it keeps to its end. If one were dropped and rerun it
    /// could differ again, and two such could roll each other back for ever.
    held: Option<Vec<L>>,
}

#[derive(Debug)]
pub(crate) struct DagScheduler<L> {
    pub(crate) tasks: TaskScheduler,
    pub(crate) outputs: Outputs,
    pub(crate) actions: Vec<Action<L>>,
    jobs: BTreeMap<JobId, Job<L>>,
    stages: BTreeMap<StageId, Stage<L>>,
    writers: HashMap<ShuffleId, StageId>,
    /// Waiting stages that have no parent left.
    ready: BTreeSet<StageId>,
    next_stage: StageId,
}

impl<L: Lineage> DagScheduler<L> {
    pub(crate) fn new(policy: Policy) -> Self {
        Self {
            tasks: TaskScheduler::new(policy),
            outputs: Outputs::default(),
            actions: Vec::new(),
            jobs: BTreeMap::new(),
            stages: BTreeMap::new(),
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
            && self.tasks.is_idle()
    }

    pub(crate) fn waiting_stages(&self, job: JobId) -> Vec<(StageId, L, u32)> {
        let waits =
            |stage: &Stage<L>| stage.job == job && matches!(stage.state, State::Waiting { .. });
        let waiting = self.stages.iter().filter(|(_, stage)| waits(stage));
        waiting.map(|(&id, stage)| (id, stage.root.clone(), self.tasks.size(id))).collect()
    }

    pub(crate) fn submit_job(&mut self, job: JobId, root: L, parts: Vec<u32>, options: JobOptions) {
        if parts.is_empty() {
            return self.actions.push(Action::EndJob(job, Ok(())));
        }
        let survey = Survey::of(&root, &self.outputs.cache);
        self.plan_shuffles(job, &survey.shuffles);
        let result_stage = self.add_stage(job, root, Some(parts), &survey);
        self.jobs.insert(job, Job { result_stage, options, held: None });
    }

    /// Sees that there is a stage for each shuffle whose output is missing, parents before children.
    fn plan_shuffles(&mut self, job: JobId, writers: &[L]) {
        let mut seen = HashSet::default();
        let mut stack: Vec<(L, Option<Survey<L>>)> =
            writers.iter().rev().map(|writer| (writer.clone(), None)).collect();
        while let Some((root, surveyed)) = stack.pop() {
            let shuffle = ShuffleId(root.id());
            if let Some(survey) = surveyed {
                let stage = self.add_stage(job, root, None, &survey);
                self.writers.insert(shuffle, stage);
            } else if !seen.insert(shuffle) || self.writers.contains_key(&shuffle) {
                continue;
            } else if self.outputs.maps.statuses(&root).is_some() {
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
        results: Option<Vec<u32>>,
        survey: &Survey<L>,
    ) -> StageId {
        let id = self.next_stage.advance();
        let (kind, set) = match results {
            Some(partitions) => (StageKind::Result, TaskSet::new(partitions)),
            None => (StageKind::ShuffleMap, TaskSet::new(0..root.partitions())),
        };
        *self.tasks.set(id) = set;
        let state = self.wait_for(id, &survey.shuffles);
        let (children, uses, is_barrier, attempts) = Default::default();
        self.stages
            .insert(id, Stage { root, kind, job, children, uses, state, is_barrier, attempts });
        self.use_outputs(id, survey);
        id
    }

    fn use_outputs(&mut self, id: StageId, survey: &Survey<L>) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        let written = (stage.kind == StageKind::ShuffleMap).then_some(&stage.root);
        for node in survey.shuffles.iter().chain(&survey.kept).chain(written) {
            if stage.uses.insert(node.id(), node.clone()).is_none() {
                self.outputs.start_using(node);
            }
        }
    }

    /// Makes `child` wait for the stages that are writing the shuffles that it reads.
    fn wait_for(&mut self, child: StageId, reads: &[L]) -> State<L> {
        let writing = reads.iter().filter_map(|writer| self.writers.get(&ShuffleId(writer.id())));
        let parents: BTreeSet<StageId> = writing.copied().collect();
        for parent in &parents {
            self.stages.entry(*parent).and_modify(|parent| _ = parent.children.insert(child));
        }
        if parents.is_empty() {
            self.ready.insert(child);
        }
        State::Waiting { parents }
    }

    /// The unfinished jobs that wait for a stage.
    fn jobs_needing(&self, id: StageId) -> BTreeSet<JobId> {
        let (mut jobs, mut seen, mut unvisited) = (BTreeSet::new(), HashSet::default(), vec![id]);
        while let Some(id) = unvisited.pop() {
            let Some(stage) = self.stages.get(&id) else { continue };
            jobs.extend((stage.kind == StageKind::Result).then_some(stage.job));
            unvisited.extend(stage.children.iter().filter(|&&child| seen.insert(child)));
        }
        jobs
    }

    /// Starts the stages and the tasks that have become possible.
    pub(crate) fn advance(&mut self) {
        while let Some(id) = self.ready.pop_first() {
            self.start_or_plan(id);
        }
        let Self { tasks, outputs, actions, stages, .. } = self;
        tasks.fill_free_slots(|task, executor| {
            let mut remote = Vec::new();
            if let Some(Stage {
                root, state: State::Running { may_read_cache: true, .. }, ..
            }) = stages.get(&task.stage)
            {
                let inputs = cached_inputs(root, task.partition, &outputs.cache);
                for (rdd, partition, holder) in inputs.filter(|input| input.2 != executor) {
                    let generation = outputs.provenance.generation(rdd);
                    remote.push((CachedPartition { rdd, generation, partition }, holder));
                }
            }
            actions.push(Action::LaunchTask { task, executor, remote });
        });
    }

    /// Surveys a stage again, because what existed when it was planned may be gone by now.
    fn start_or_plan(&mut self, id: StageId) {
        let Some(stage) = self.stages.get(&id) else { return };
        let job = Some(stage.job).filter(|job| self.jobs.contains_key(job));
        let Some(job) = job.or_else(|| self.jobs_needing(id).pop_first()) else { return };
        let no_cache = CacheLocations::default();
        let cache = if stage.attempts.trusts_cache() { &self.outputs.cache } else { &no_cache };
        let survey = Survey::of(&stage.root, cache);
        self.use_outputs(id, &survey);

        let (mut inputs, mut missing) = (Vec::new(), Vec::new());
        for writer in &survey.shuffles {
            match self.outputs.maps.statuses(writer) {
                Some(statuses) => inputs.push((ShuffleId(writer.id()), statuses)),
                None => missing.push(writer.clone()),
            }
        }
        if missing.is_empty() {
            return self.start_stage((job, id), survey, inputs);
        }
        self.plan_shuffles(job, &missing);
        let state = self.wait_for(id, &missing);
        self.stages.entry(id).and_modify(|stage| stage.state = state);
    }

    fn start_stage(
        &mut self,
        priority @ (job, id): (JobId, StageId),
        survey: Survey<L>,
        inputs: Vec<(ShuffleId, MapStatuses)>,
    ) {
        let Survey { shuffles, kept, whole, is_barrier } = survey;
        if is_barrier {
            self.clear_for_barrier(id, &kept);
        }
        let Self { tasks, outputs, stages, .. } = self;
        let Some(stage) = stages.get_mut(&id) else { return };
        let (root, kind) = (stage.root.clone(), stage.kind);
        if kind == StageKind::ShuffleMap {
            outputs.provenance.record(&root);
            tasks.set(id).set_done(outputs.maps.presence(ShuffleId(root.id())));
        }
        let unfinished = tasks.set(id).unfinished();
        if is_barrier && unfinished > tasks.policy.max_slots {
            let slots = tasks.policy.max_slots;
            return self.fail_stage(id, JobFailure::TooFewSlots { needed: unfinished, slots });
        }
        if stage.attempts.fruitless >= MAX_FRUITLESS_ATTEMPTS {
            return self.fail_stage(id, JobFailure::NoProgress(id));
        }

        let attempt = stage.attempts.start(tasks.next_task);
        let may_read_cache = kept.iter().any(|node| outputs.cache.count(node) > 0);
        let pool = self.jobs.get(&job).and_then(|job| job.options.pool.clone());
        let submission = Submission { attempt, is_barrier, pool, starved_since: None };
        tasks.submit(priority, submission, |partition| {
            let mut inputs =
                may_read_cache.then(|| cached_inputs(&root, partition, &outputs.cache))?;
            inputs.next().map(|(.., holder)| holder)
        });
        let cut: HashSet<_> = whole.iter().map(Lineage::id).collect();
        let describe = |node: &L| {
            outputs.provenance.record(node);
            let rdd = node.id();
            Kept {
                rdd,
                generation: outputs.provenance.generation(rdd),
                is_whole: cut.contains(&rdd),
            }
        };
        let kept = kept.iter().map(describe).collect();
        (stage.job, stage.is_barrier) = (job, is_barrier);
        stage.state = State::Running { priority, shuffles, whole, may_read_cache };
        let start = StageStart {
            stage: id,
            attempt,
            job,
            kind,
            root,
            tasks: unfinished,
            is_barrier,
            inputs,
            kept,
        };
        self.actions.push(Action::StartStage(start));
    }

    /// Every task of a barrier stage must run, and none may skip the barrier by reading the cache.
    fn clear_for_barrier(&mut self, id: StageId, kept: &[L]) {
        self.discard_progress(id);
        for node in kept {
            if self.outputs.cache.count(node) > 0 && !self.outputs.cache.has_whole(node) {
                self.outputs.drop_output(node.id(), &mut self.actions);
            }
        }
    }

    fn task_succeeded(&mut self, running: &Running, fingerprint: u64) {
        let Running { task, index, executor, .. } = *running;
        self.tasks.finish(running, &mut self.actions);
        let Some(stage) = self.stages.get_mut(&task.stage) else { return };
        let (job, root, kind) = (stage.job, stage.root.id(), stage.kind);
        self.actions.push(Action::AcceptTask { job, root, kind, index });
        if kind == StageKind::ShuffleMap {
            let (maps, shuffle) = (&mut self.outputs.maps, ShuffleId(root));
            let differs = maps.contradicts(shuffle, index, fingerprint);
            if differs {
                maps.retract(shuffle);
            }
            maps.register(&stage.root, index, MapStatus { executor, task: task.id }, fingerprint);
            if differs {
                self.roll_back(root, task);
            }
        }
        let Some(stage) = self.stages.get_mut(&task.stage) else { return };
        let set = self.tasks.set(task.stage);
        stage.attempts.note_finished(set.len() - set.unfinished());
        match (set.unfinished(), kind) {
            (0, StageKind::Result) => self.end_job(job, Ok(())),
            (0, StageKind::ShuffleMap) => self.remove_stage(task.stage),
            _ => {}
        }
    }

    pub(crate) fn fail_stage(&mut self, id: StageId, failure: JobFailure) {
        self.jobs_needing(id).into_iter().for_each(|job| self.end_job(job, Err(failure)));
    }

    pub(crate) fn end_job(&mut self, id: JobId, outcome: Result<(), JobFailure>) {
        let Some(job) = self.jobs.remove(&id) else { return };
        self.remove_stage(job.result_stage);
        for node in job.held.iter().flatten() {
            self.outputs.stop_using(node, &mut self.actions);
        }
        self.actions.push(Action::EndJob(id, outcome));
    }

    /// Removes a stage that is finished or abandoned, and those that ran for its sake alone.
    fn remove_stage(&mut self, id: StageId) {
        let mut unwanted = vec![id];
        while let Some(id) = unwanted.pop() {
            let Some(stage) = self.stages.remove(&id) else { continue };
            self.writers.remove(&ShuffleId(stage.root.id()));
            self.tasks.remove(id, &mut self.actions);
            match &stage.state {
                State::Running { priority, .. } => {
                    self.tasks.suspend(*priority);
                    self.actions.push(Action::EndStage(id));
                }
                State::Waiting { parents } => unwanted.extend(parents.iter().filter(|parent| {
                    let children = self.stages.get_mut(parent).map(|parent| &mut parent.children);
                    children.is_some_and(|children| children.remove(&id) && children.is_empty())
                })),
            }
            self.release_outputs(&stage);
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

    fn release_outputs(&mut self, stage: &Stage<L>) {
        let mut held = self.jobs.values_mut().rev().find_map(|job| job.held.as_mut());
        for (&id, node) in &stage.uses {
            let is_written = id == stage.root.id() && self.outputs.maps.statuses(node).is_some();
            if is_written || self.outputs.cache.has_whole(node) {
                self.actions.push(Action::ReleaseAncestors(node.clone()));
            }
            match &mut held {
                Some(held) => held.push(node.clone()),
                None => self.outputs.stop_using(node, &mut self.actions),
            }
        }
    }
}
