//! The scheduler's events per second, on a simulated cluster that loses executors as it works.
//!
//!     cargo bench -p firesteel-scheduler

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use firesteel_scheduler::*;

const EXECUTORS: u32 = 10_000;
const SLOTS: u32 = 4;
/// Each of the job's two stages has this many tasks.
const TASKS: u32 = 500_000;
/// An executor is lost and replaced after every so many reports of tasks.
const LOSS_INTERVAL: u64 = 50_000;

#[derive(Clone, Debug)]
struct Rdd(RddId, Option<Rc<Rdd>>);

impl Lineage for Rdd {
    fn id(&self) -> RddId {
        self.0
    }

    fn partitions(&self) -> u32 {
        TASKS
    }

    fn dependencies(&self) -> Vec<Dependency<Self>> {
        self.1.iter().map(|writer| Dependency::Shuffle(Self::clone(writer))).collect()
    }
}

struct Simulation {
    scheduler: Scheduler<Rdd>,
    rng: Rng,
    now: Duration,
    /// When each running task will report.
    ends: BinaryHeap<Reverse<(Duration, TaskId)>>,
    results: Vec<u8>,
    outcome: Option<Result<(), JobFailure>>,
    events: u64,
    time_in_scheduler: Duration,
}

impl Simulation {
    fn tell(&mut self, event: Event<Rdd>) {
        let start = Instant::now();
        let actions = self.scheduler.handle(self.now, event);
        self.time_in_scheduler += start.elapsed();
        self.events += 1;
        for action in actions {
            match action {
                Action::LaunchTask { task, .. } => {
                    let run_time = Duration::from_micros(self.rng.u64(100_000..2_000_000));
                    self.ends.push(Reverse((self.now + run_time, task.id)));
                }
                Action::AcceptTask { kind: StageKind::Result, index, .. } => {
                    self.results[index as usize] += 1;
                }
                Action::EndJob(_, outcome) => self.outcome = Some(outcome),
                _ => {}
            }
        }
    }
}

fn main() {
    let mut simulation = Simulation {
        scheduler: Scheduler::new(Policy::default()),
        rng: Rng::with_seed(1),
        now: Duration::ZERO,
        ends: BinaryHeap::new(),
        results: vec![0; TASKS as usize],
        outcome: None,
        events: 0,
        time_in_scheduler: Duration::ZERO,
    };
    let join = |id| Event::ExecutorJoined { executor: ExecutorId(id), slots: SLOTS };
    (0..EXECUTORS).for_each(|id| simulation.tell(join(id)));
    let (root, options) =
        (Rdd(RddId(1), Some(Rc::new(Rdd(RddId(0), None)))), JobOptions::default());
    simulation.tell(Event::JobSubmitted {
        job: JobId(0),
        root,
        partitions: (0..TASKS).collect(),
        options,
    });

    let (mut reports, mut losses) = (0, 0);
    while let Some(Reverse((time, task))) = simulation.ends.pop() {
        simulation.now = time;
        let outcome = match simulation.rng.u32(..1000) {
            0 => TaskOutcome::Failed,
            _ => TaskOutcome::Succeeded { fingerprint: 0 },
        };
        simulation.tell(Event::TaskEnded { task, outcome });
        reports += 1;
        if reports % LOSS_INTERVAL == 0 {
            let victim = ExecutorId(simulation.rng.u32(..EXECUTORS));
            simulation.tell(Event::ExecutorLost(victim, Loss::Crashed));
            simulation.tell(join(EXECUTORS + losses));
            losses += 1;
        }
    }
    assert_eq!(simulation.outcome, Some(Ok(())));
    assert!(simulation.results.iter().all(|&count| count == 1) && simulation.scheduler.is_idle());
    let (events, seconds) = (simulation.events, simulation.time_in_scheduler.as_secs_f64());
    println!(
        "{events} events, {losses} executors lost: {:.0} events a second",
        events as f64 / seconds
    );
}
