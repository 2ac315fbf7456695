//! Runs one task: deserializes its binary, times it, catches its panics and routes its output.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::panics::{catch_panic, take_over_reports};
use super::{BlockWriter, ExecutorLink, TaskEnv};
use crate::blocks::{BlockName, Owner};
use crate::protocol::{StageDescription, TaskOutput, TaskReport};
use crate::{BlockId, Error, Eviction, Loader, Result, StageKind, Task, TaskCode};

/// A stage in a process that runs its tasks. The first of them deserializes the task binary.
pub(crate) struct LoadedStage {
    pub(crate) description: Arc<StageDescription>,
    code: OnceLock<Result<Arc<dyn TaskCode>>>,
}

impl LoadedStage {
    pub(crate) fn new(description: Arc<StageDescription>) -> Self {
        Self { description, code: OnceLock::new() }
    }

    fn code(&self, load: Loader) -> Result<Arc<dyn TaskCode>> {
        let binary = || postcard::from_bytes(&self.description.binary).map_err(Error::internal);
        self.code.get_or_init(|| load(binary()?)).clone()
    }
}

pub(crate) fn run_task(
    task: Task,
    stage: &LoadedStage,
    load: Loader,
    link: Arc<dyn ExecutorLink>,
) -> TaskReport {
    take_over_reports();
    let env = TaskEnv::begin(task, stage.description.clone(), link);
    let mut stopwatch = Stopwatch::start();
    let code = catch_panic(|| stage.code(load));
    let (deserialize_time, deserialize_cpu_time) = stopwatch.lap();
    let outcome = code.and_then(|code| catch_panic(|| run(&env, code)));
    let (run_time, run_cpu_time) = stopwatch.lap();
    env.end();

    let times = crate::TaskMetrics {
        deserialize_time,
        deserialize_cpu_time,
        run_time,
        run_cpu_time,
        ..*env.metrics()
    };
    let report = env.check_failure().and(outcome).unwrap_or_else(TaskReport::failed);
    TaskReport { metrics: times, ..report }
}

fn run(env: &TaskEnv, code: Arc<dyn TaskCode>) -> Result<TaskReport> {
    let (Task { id: task, partition, .. }, stage) = (env.task(), env.stage());
    let name = BlockName::Output { partition, task };
    let mut writer = match stage.kind {
        StageKind::ShuffleMap => BlockWriter::new(env),
        StageKind::Result => BlockWriter::for_result(env),
    };
    code.run(env, &mut writer)?;
    env.check_failure()?;
    let updates = env.collect_updates(0)?;
    env.metrics().output_bytes = writer.length();

    let output = if stage.kind == StageKind::ShuffleMap {
        let fingerprint = writer.fingerprint();
        writer.store(BlockId { owner: Owner::Rdd(stage.root), name }, Eviction::Spill)?;
        TaskOutput::Shuffle(fingerprint)
    } else if let Some(pieces) = writer.small_pieces() {
        TaskOutput::Direct(pieces?)
    } else {
        let block = BlockId { owner: Owner::Result(task), name };
        writer.store(block, Eviction::Spill)?;
        TaskOutput::Indirect(block)
    };
    Ok(TaskReport { output: Ok(output), updates, metrics: *env.metrics(), notes: env.take_notes() })
}

struct Stopwatch {
    wall: Instant,
    cpu: Duration,
}

impl Stopwatch {
    fn start() -> Self {
        let cpu = clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        Self { wall: Instant::now(), cpu }
    }

    /// The wall and CPU time since the last lap.
    fn lap(&mut self) -> (Duration, Duration) {
        let before = std::mem::replace(self, Self::start());
        (self.wall - before.wall, self.cpu.saturating_sub(before.cpu))
    }
}
