//! The event stream, folded into the present state of an application. Its size is bounded.
//!
//! A log may have lost lines, so an event about something unknown is passed over.

mod executor;
mod findings;
mod retention;
mod spread;
mod stage;
mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use firesteel_engine::{
    Caching, Event, ExecutorId, Graph, JobId, JobStatus, Label, RddId, StageId, Task, TaskId,
};
use foldhash::HashMap;

pub(crate) use self::executor::Executor;
use self::findings::Findings;
use self::retention::Retention;
pub(crate) use self::spread::Spread;
pub(crate) use self::stage::{Stage, StageState};
pub(crate) use self::task::{Amounts, Attempt, Outcome, Tally};
use crate::header::Header;

/// Microseconds since the application started.
pub(crate) type Micros = u64;

pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) group: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) started: Micros,
    pub(crate) ended: Option<Micros>,
    pub(crate) status: JobStatus,
    pub(crate) error: Option<String>,
    pub(crate) stages: BTreeSet<StageId>,
    /// The tasks of its stages that are no longer remembered.
    forgotten: Tally,
}

/// A persisted RDD.
pub(crate) struct Cached {
    pub(crate) label: Label,
    pub(crate) bytes: BTreeMap<(u32, ExecutorId), u64>,
}

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) header: Header,
    pub(crate) now: Micros,
    pub(crate) has_ended: bool,
    pub(crate) jobs: BTreeMap<JobId, Job>,
    pub(crate) stages: BTreeMap<StageId, Stage>,
    pub(crate) executors: BTreeMap<ExecutorId, Executor>,
    pub(crate) running: HashMap<TaskId, Attempt>,
    pub(crate) cache: BTreeMap<RddId, Cached>,
    pub(crate) findings: Findings,
    /// Those of all tasks and all jobs that there have been.
    pub(crate) tally: Tally,
    pub(crate) ended_jobs: BTreeMap<JobStatus, u64>,
    retention: Retention,
}

impl Model {
    pub(crate) fn new(header: Header) -> Self {
        Self { header, ..Self::default() }
    }

    pub(crate) fn pass_time(&mut self, now: Micros) {
        if !self.has_ended {
            self.now = self.now.max(now);
        }
    }

    pub(crate) fn apply(&mut self, at: Micros, event: Event) {
        self.pass_time(at);
        match event {
            Event::ExecutorJoined { executor, host, slots, memory } => {
                self.executors.insert(executor, Executor::new(host, slots, memory, at));
            }
            Event::ExecutorLost { executor, reason } => self.lose(executor, reason),
            Event::ExecutorExcluded { executor } => {
                self.executors.entry(executor).and_modify(|executor| executor.exclusions += 1);
            }
            Event::JobStarted { job: id, name, group, description } => {
                let (status, (ended, error, stages, forgotten)) =
                    (JobStatus::Running, Default::default());
                let job = Job {
                    name,
                    group,
                    description,
                    started: at,
                    ended,
                    status,
                    error,
                    stages,
                    forgotten,
                };
                self.jobs.insert(id, job);
            }
            Event::StagePlanned { stage, job, name, tasks, graph } => {
                self.stage(stage, job, name, graph).tally.tasks = tasks.into();
            }
            Event::StageStarted { stage, attempt, job, name, tasks, graph, .. } => {
                self.note_persisted(&graph);
                self.stage(stage, job, name, graph).start(at, attempt, tasks);
            }
            Event::StageSkipped { stage, job, name, graph } => {
                self.stage(stage, job, name, graph).state = StageState::Skipped;
                self.retire_stage(stage);
            }
            Event::TaskStarted { task, executor } => self.start_task(at, task, executor),
            Event::TaskProgressed { task, records } => {
                self.running.entry(task.id).and_modify(|task| task.amounts.records = records);
            }
            Event::TaskEnded { task, metrics, outcome, is_killed, notes, .. } => {
                let Some(mut attempt) = self.running.remove(&task.id) else { return };
                attempt.end(at, &metrics, outcome.is_ok(), is_killed);
                self.tally.end(&attempt);
                if let Some(executor) = self.executors.get_mut(&attempt.executor) {
                    executor.end_task(&attempt, metrics.executor_memory_bytes);
                }
                if let Some(stage) = self.stages.get_mut(&attempt.stage) {
                    stage.end_task(attempt, outcome.err(), notes);
                }
            }
            Event::PartitionCached { rdd, partition, executor, bytes } => {
                self.cache
                    .entry(rdd)
                    .and_modify(|rdd| _ = rdd.bytes.insert((partition, executor), bytes));
            }
            Event::PartitionEvicted { rdd, partition, executor } => {
                self.cache
                    .entry(rdd)
                    .and_modify(|rdd| _ = rdd.bytes.remove(&(partition, executor)));
            }
            Event::OutputFreed { rdd } => _ = self.cache.remove(&rdd),
            Event::StageEnded { stage } => self.end_stage(at, stage),
            Event::JobEnded { job, status, error } => self.end_job(at, job, status, error),
            Event::ApplicationEnded => self.has_ended = true,
            _ => {}
        }
    }

    /// The stage, as one of this job's, with the latest word on its operators.
    fn stage(&mut self, id: StageId, job: JobId, name: String, graph: Arc<Graph>) -> &mut Stage {
        self.jobs.entry(job).and_modify(|job| _ = job.stages.insert(id));
        let stage = self.stages.entry(id).or_default();
        (stage.job, stage.name, stage.graph) = (job, name, graph);
        stage
    }

    fn note_persisted(&mut self, graph: &Graph) {
        for vertex in graph.operators.iter().filter(|vertex| vertex.caching != Caching::Never) {
            let label = || vertex.steps.last().map_or(&vertex.label, |step| &step.label).clone();
            self.cache
                .entry(vertex.rdd)
                .or_insert_with(|| Cached { label: label(), bytes: BTreeMap::new() });
        }
    }

    fn start_task(&mut self, at: Micros, task: Task, executor: ExecutorId) {
        let lane = self.executors.get_mut(&executor).map_or(0, Executor::start_task);
        self.stages.entry(task.stage).and_modify(|stage| stage.tally.running += 1);
        self.tally.running += 1;
        self.running.insert(task.id, Attempt::new(task, (executor, lane), at));
    }

    fn end_stage(&mut self, at: Micros, id: StageId) {
        let slots = self.slots();
        let Some(stage) = self.stages.get_mut(&id) else { return };
        stage.end(at);
        self.findings.review(id, stage, slots);
        self.retire_stage(id);
    }

    fn end_job(&mut self, at: Micros, id: JobId, status: JobStatus, error: Option<String>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        (job.ended, job.status, job.error) = (Some(at), status, error);
        *self.ended_jobs.entry(status).or_default() += 1;
        for stage_id in job.stages.clone() {
            match self.stages.get_mut(&stage_id) {
                Some(stage) if stage.state == StageState::Waiting => {
                    stage.state = StageState::NeverRun;
                    self.retire_stage(stage_id);
                }
                Some(stage)
                    if stage.state == StageState::Stopped
                        && status == JobStatus::Failed
                        && stage.tally.failed > 0 =>
                {
                    stage.state = StageState::Failed;
                }
                _ => {}
            }
        }
        self.retire_job(id);
    }

    fn lose(&mut self, id: ExecutorId, reason: String) {
        let Some(executor) = self.executors.get_mut(&id) else { return };
        executor.loss = Some(reason);
        self.cache.values_mut().for_each(|rdd| rdd.bytes.retain(|&(_, holder), _| holder != id));
        self.retire_executor(id);
    }

    pub(crate) fn live_executors(&self) -> impl Iterator<Item = (&ExecutorId, &Executor)> {
        self.executors.iter().filter(|(_, executor)| executor.loss.is_none())
    }

    pub(crate) fn slots(&self) -> u64 {
        self.live_executors().map(|(_, executor)| u64::from(executor.slots)).sum()
    }

    pub(crate) fn stages_of<'a>(
        &'a self,
        job: &'a Job,
    ) -> impl DoubleEndedIterator<Item = (StageId, &'a Stage)> {
        job.stages.iter().filter_map(|id| Some((*id, self.stages.get(id)?)))
    }

    pub(crate) fn tally_of(&self, job: &Job) -> Tally {
        self.stages_of(job).fold(job.forgotten, |sum, (_, stage)| sum + stage.tally)
    }

    /// Those that a stage has read, counting its running tasks.
    pub(crate) fn records_of(&self, id: StageId, stage: &Stage) -> u64 {
        let running = self.running.values().filter(|task| task.stage == id);
        running
            .fold(stage.tally.amounts.records, |sum, task| sum.saturating_add(task.amounts.records))
    }
}
