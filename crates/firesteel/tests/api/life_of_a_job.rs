use firesteel::status::StageKind::{Result as ResultStage, ShuffleMap};
use firesteel::status::{Event, ResultRoute, TaskMetrics};
use firesteel::{Context, ErrorKind, Partitioner, Rdd, TaskContext, Text, capture};

use crate::{CLUSTER, context, eventually, on_both_masters, stages};

fn word_counts(sc: &Context) -> Rdd<(Text, u64)> {
    sc.parallelize(["to be or", "not to be", "be"].map(Text::from), 3)
        .flat_map(|line| line.split_whitespace())
        .map(|word| (word, 1))
        .shuffle_into(2)
        .reduce_by_key(|a, b| a + b)
}

fn ended_tasks(events: impl Iterator<Item = Event>) -> Vec<(ResultRoute, TaskMetrics)> {
    let ended = |event| match event {
        Event::TaskEnded { outcome: Ok(route), metrics, .. } => Some((route, metrics)),
        _ => None,
    };
    events.filter_map(ended).collect()
}

#[test]
fn adding_one_is_one_stage_of_three_result_tasks_and_nothing_runs_before_the_action() {
    on_both_masters(|sc| {
        let (events, all_events) = (sc.events(), sc.events());
        let added = sc.parallelize([1, 2, 3, 4, 5], 3).map(|x| x + 1);
        assert_eq!(events.try_iter().count(), 0);

        assert_eq!(added.collect().unwrap(), [2, 3, 4, 5, 6]);
        assert_eq!(stages(&events), [Some((ResultStage, 3))]);
        let routes: Vec<_> = ended_tasks(all_events.try_iter()).into_iter().map(|t| t.0).collect();
        assert_eq!(routes, [ResultRoute::Direct; 3]);
    });
}

#[test]
fn no_transformation_runs_a_task() {
    let sc = context("local[2]");
    let events = sc.events();
    let pairs = sc.range(0..9, 2).zip_with_index().sort_by_key().cache();
    let _ = pairs.join(&pairs).sample(false, 0.5, 1).repartition(3).keys().distinct();
    assert_eq!(events.try_iter().count(), 0);
}

#[test]
fn word_count_has_two_stages_and_a_second_action_skips_the_first() {
    on_both_masters(|sc| {
        let (events, counts) = (sc.events(), word_counts(sc));
        let expected = [("be", 3), ("not", 1), ("or", 1), ("to", 2)].map(|(w, n)| (w.into(), n));
        assert_eq!(counts.take_ordered(9).unwrap(), expected);
        assert_eq!(stages(&events), [Some((ShuffleMap, 3)), Some((ResultStage, 2))]);

        assert_eq!(counts.count().unwrap(), 4);
        assert_eq!(stages(&events), [None, Some((ResultStage, 2))]);
    });
}

#[test]
fn a_large_result_takes_the_indirect_route() {
    on_both_masters(|sc| {
        let events = sc.events();
        let strings = sc.parallelize([10, 3_000_000], 2).map(|length| "x".repeat(length));
        let lengths: Vec<_> = strings.collect().unwrap().iter().map(String::len).collect();
        assert_eq!(lengths, [10, 3_000_000]);

        let mut tasks = ended_tasks(events.try_iter());
        tasks.sort_by_key(|(_, metrics)| metrics.output_bytes);
        assert_eq!([tasks[0].0, tasks[1].0], [ResultRoute::Direct, ResultRoute::Indirect]);
    });
}

#[test]
fn executors_are_other_processes_that_fetch_from_each_other() {
    let sc = context(CLUSTER);
    let events = sc.events();
    let processes = sc.range(0..2, 2).map(|_| std::process::id()).collect().unwrap();
    assert!(processes[0] != processes[1] && !processes.contains(&std::process::id()));

    // Large enough that an answer cannot carry all the pieces at once.
    let spread = sc.range(0..2_000_000, 2).repartition(2);
    assert_eq!(spread.sum().unwrap(), 1_999_999_000_000);
    let tasks = ended_tasks(events.try_iter());
    let (read, remote) = tasks.iter().fold((0, 0), |(read, remote), (_, metrics)| {
        (read + metrics.shuffle_read_bytes, remote + metrics.remote_read_bytes)
    });
    assert!(0 < remote && remote < read, "{remote} of {read} bytes were remote");
}

#[test]
fn every_task_reports_its_times() {
    on_both_masters(|sc| {
        let events = sc.events();
        word_counts(sc).count().unwrap();
        let tasks = ended_tasks(events.try_iter());
        assert_eq!(tasks.len(), 5);
        assert!(tasks.iter().all(|(_, m)| !m.run_time.is_zero() && !m.run_cpu_time.is_zero()));
        assert!(tasks.iter().any(|(_, m)| !m.deserialize_time.is_zero()));
    });
}

#[test]
fn blocks_go_to_disk_when_memory_is_short_and_are_removed_when_nothing_needs_them() {
    let scratch = tempfile::tempdir().unwrap();
    let sc = Context::builder()
        .master("local[2]")
        .set("spark.executor.memory", "1m")
        .set("spark.local.dir", scratch.path().to_str().unwrap())
        .build()
        .unwrap();
    let files = || {
        scratch
            .path()
            .read_dir()
            .unwrap()
            .flat_map(|d| d.unwrap().path().read_dir().unwrap())
            .count()
    };

    let spread = sc.range(0..1_000_000, 2).repartition(5);
    assert_eq!(spread.count().unwrap(), 1_000_000);
    assert_eq!(files(), 2, "each map task writes one file");
    drop(spread);
    eventually(|| files() == 0);
    sc.stop();
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn jobs_may_be_submitted_from_several_threads() {
    on_both_masters(|sc| {
        let shared = sc.range(0..1000, 4).map(|n| (n % 10, n)).reduce_by_key(|a, b| a + b);
        std::thread::scope(|threads| {
            for offset in 0..8 {
                let shared = &shared;
                threads.spawn(move || {
                    let shifted = shared.map(capture!([offset] | (_, sum) | sum + offset));
                    assert_eq!(shifted.sum().unwrap(), 499_500 + 10 * offset);
                });
            }
        });
    });
}

#[test]
fn an_rdd_that_is_partitioned_rightly_is_not_shuffled_again() {
    let sc = context("local[2]");
    let by_parity = Partitioner::custom(2, |key: &i64| *key as usize % 2);
    for partitioner in [Partitioner::hash(2), Partitioner::range([5]), by_parity] {
        let placed = sc.range(0..9, 3).map(|n| (n, n)).partition_by(partitioner.clone());
        placed.count().unwrap();
        let events = sc.events();
        let kept = placed.map_values(|n| n + 1).map_partitions_preserving(|_, pairs| pairs);
        let joined =
            kept.union(&placed).reduce_by_key(i64::max).join(&placed.partition_by(partitioner));
        assert_eq!(joined.lookup(&3).unwrap(), [(4, 3)]);
        assert!(!stages(&events).iter().flatten().any(|(kind, _)| *kind == ShuffleMap));
    }
}

#[test]
fn take_computes_no_more_than_it_must() {
    let sc = context("local[2]");
    let calls = sc.accumulator::<u64>();
    let counted = sc.range(0..1000, 4).map(capture!(
        [calls] | n | {
            calls.add(1);
            n
        }
    ));
    assert_eq!(counted.take(3).unwrap(), [0, 1, 2]);
    assert_eq!(calls.value(), 3);
    assert_eq!(sc.range(0..1, 1).flat_map(|_| 0u64..).take(2).unwrap(), [0, 1]);
}

#[test]
fn cancelling_interrupts_a_task_that_yields_nothing() {
    on_both_masters(|sc| {
        std::thread::scope(|threads| {
            let endless = threads.spawn(|| {
                sc.add_job_tag("doomed").unwrap();
                sc.range(0..i64::MAX, 8).filter(|_| false).count()
            });
            eventually(|| sc.status_tracker().stages().iter().any(|stage| stage.active_tasks > 0));
            sc.cancel_job_group("another");
            sc.cancel_jobs_with_tag("doomed");
            assert_eq!(endless.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
        });
        assert_eq!(sc.range(0..9, 9).count().unwrap(), 9);
    });
}

#[test]
fn a_task_is_retried_as_often_as_the_master_allows() {
    let flaky = |sc: Context| {
        let attempt = || TaskContext::current().map_or(0, |task| task.attempt());
        sc.range(0..1, 1)
            .try_map(move |_| if attempt() < 2 { Err("not yet".into()) } else { Ok(attempt()) })
            .collect()
    };
    assert_eq!(flaky(context("local[1,3]")).unwrap(), [2]);
    assert!(flaky(context("local[1, 2]")).unwrap_err().to_string().contains("in 2 attempts"));
}

#[test]
fn barrier_tasks_exchange_messages_and_never_hang() {
    on_both_masters(|sc| {
        let gathered = sc.range(0..2, 2).barrier_map_partitions(|task, _| {
            task.barrier()?;
            Ok([task.all_gather(&task.partition())?])
        });
        assert_eq!(gathered.collect().unwrap(), [[0, 1], [0, 1]]);

        let lopsided = sc.range(0..2, 2).barrier_map_partitions(|task, items| {
            (task.partition() == 0).then(|| task.barrier()).transpose()?;
            Ok(items)
        });
        assert!(lopsided.count().unwrap_err().message().contains("never reached"));

        let too_wide = sc.range(0..9, 9).barrier_map_partitions(|_, items| Ok(items));
        assert!(too_wide.count().unwrap_err().message().contains("needs 9 slots"));
    });
}

#[test]
fn an_approximate_count_returns_at_its_deadline_with_what_has_finished() {
    let sc = context("local[2]");
    let stuck = sc.range(0..40, 4).flat_map(|n| 0..if n == 39 { u64::MAX } else { 1 });
    eventually(|| {
        stuck.count_approx(std::time::Duration::from_millis(200), 0.9).unwrap().mean == 40.0
    });
}
