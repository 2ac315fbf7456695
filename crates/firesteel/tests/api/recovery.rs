//! Executors die and freeze, tasks fail and straggle, and the answer is that of a clean run.

use std::time::Duration;

use firesteel::status::Event;
use firesteel::{ErrorKind, Rdd, TaskContext, capture};
use serde::{Deserialize, Serialize};

use crate::faults::*;
use crate::{CLUSTER, context, eventually};

#[test]
fn a_lost_executor_is_replaced_and_only_its_maps_run_again() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let slow = sc.range(0..8, 8).map(|n| (std::thread::sleep(Duration::from_millis(20)), n).1);
    let events = sc.events();
    assert_eq!(Once::new(&folder).killing(&slow.repartition(4), 3).sum().unwrap(), 28);
    let story = Story::of(&events);
    assert!(matches!(story.maps[..], [8, 1..8]) && story.restarts == 0, "{story:?}");
    assert_eq!(story.losses, ["its process ended (signal: 9 (SIGKILL))"]);
    eventually(|| sc.status_tracker().executors().len() == 2);
}

#[test]
fn a_task_that_keeps_killing_its_executor_fails_with_the_signal_and_the_partition() {
    let sc = context(CLUSTER);
    let fatal =
        sc.range(0..2, 2).filter(|n| *n == 1).for_each(|_| kill_own_executor()).unwrap_err();
    assert_eq!(fatal.kind(), ErrorKind::ProcessLost);
    let text = fatal.to_string();
    assert!(
        ["SIGKILL", "partition 1", "in 4 attempts"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert_eq!(sc.range(0..9, 3).count().unwrap(), 9);
}

#[test]
fn a_frozen_executor_is_lost_by_its_heartbeats() {
    let sc = context_with(CLUSTER, &[("spark.network.timeout", "2s")]);
    let (folder, events) = (tempfile::tempdir().unwrap(), sc.events());
    let once = Once::new(&folder);
    let freezing = sc.range(0..100, 4).repartition(4).map(capture!(
        [once] | n | {
            once.is_first("freeze").then(|| signal("STOP", std::process::id()));
            n
        }
    ));
    assert_eq!(freezing.sum().unwrap(), 4950);
    assert!(Story::of(&events).losses.contains(&"it sent no heartbeat for 2s".to_owned()));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Visit {
    user: i64,
    page: String,
}

/// Each of these would come out differently on a rerun if a shuffle's order or batches varied.
#[test]
fn repartition_sample_zip_and_numbering_after_a_shuffle_repeat_exactly() {
    type Step = fn(&Rdd<Visit>) -> Rdd<Visit>;
    let steps: [Step; 5] = [
        |visits| visits.repartition(6),
        |visits| visits.sample(false, 0.5, 7).repartition(6),
        |visits| visits.zip(visits).map(|(visit, _)| visit).repartition(6),
        |visits| {
            visits.zip_with_index().map(|(visit, index)| Visit { user: index as i64, ..visit })
        },
        |visits| visits.sort_by(|visit| visit.page.clone()),
    ];
    let sc = context(CLUSTER);
    for step in steps {
        eventually(|| sc.status_tracker().executors().len() == 2);
        let visit = |n| Visit { user: n % 977, page: "p".repeat(n as usize % 90) };
        let visits = sc.range(0..60_000, 6).map(visit).key_by(|visit| visit.user).group_by_key();
        let shuffled = step(&visits.flat_map(|(_, visits)| visits.into_vec()));
        let (clean, folder, events) =
            (shuffled.collect().unwrap(), tempfile::tempdir().unwrap(), sc.events());
        assert!(Once::new(&folder).killing(&shuffled, 4).collect().unwrap() == clean);
        let story = Story::of(&events);
        assert!(
            story.losses.len() == 1 && story.restarts == 0 && !story.maps.is_empty(),
            "{story:?}"
        );
    }
}

#[test]
fn a_lost_cached_partition_is_computed_again_and_the_others_are_not() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let cached = sc.range(0..2, 2).map(|n| (n, std::process::id())).cache();
    let before = cached.collect().unwrap();
    let after = Once::new(&folder).killing(&cached, 1).collect().unwrap();
    assert!(after[0] == before[0] && after[1].0 == 1 && after[1].1 != before[1].1);
}

#[test]
fn a_lost_local_checkpoint_fails_and_says_which() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let numbers = sc.range(0..100, 2).map(|n| n + 1);
    numbers.local_checkpoint().unwrap();
    assert_eq!(numbers.count().unwrap(), 100);
    let error = Once::new(&folder).killing(&numbers, 1).count().unwrap_err().to_string();
    assert!(
        error.contains("partition 1 of the local checkpoint of map at ")
            && error.contains("was lost"),
        "{error}"
    );
}

#[test]
fn a_result_that_is_lost_on_its_way_is_computed_again() {
    let scratch = tempfile::tempdir().unwrap();
    let local_dir = scratch.path().to_str().unwrap().to_owned();
    let sc =
        context_with(CLUSTER, &[("spark.executor.memory", "1m"), ("spark.local.dir", &local_dir)]);
    let events = sc.events();
    let large = sc.range(0..1_000_000, 1).map(capture!(
        [local_dir] | n | {
            if n == 999_999 && TaskContext::current().is_some_and(|task| task.attempt() == 0) {
                Damage::Delete.apply(local_dir.as_ref()).unwrap();
            }
            n
        }
    ));
    assert!(large.collect().unwrap() == Vec::from_iter(0..1_000_000));
    assert!(Story::of(&events).failures[0].contains("a task's result"));
}

#[test]
fn one_attempt_commits_each_partition_when_others_write_and_then_fail_or_die() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let (once, output) = (Once::new(&folder), folder.path().join("out"));
    let faulty = sc.range(0..400_000, 4).map(capture!(
        [once] | n | {
            match n {
                99_999 if once.is_first("panic") => panic!("after nearly all is written"),
                299_999 if once.is_first("kill") => kill_own_executor(),
                _ => {}
            }
            n
        }
    ));
    faulty.save_as_text_file(&output).unwrap();
    assert!(once.has_happened("panic") && once.has_happened("kill"));
    assert_eq!(output.read_dir().unwrap().count(), 5);
    assert!(
        sc.text_file(&output).map(|line| line.parse::<i64>().unwrap()).collect().unwrap()
            == Vec::from_iter(0..400_000)
    );
}

#[test]
fn a_save_in_which_no_attempt_can_commit_leaves_nothing() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let failing = sc.range(0..4, 4).map(|n| 12 / (3 - n));
    assert!(failing.save_as_text_file(folder.path().join("out")).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

/// The first attempt writes its rows and then dawdles, while its copy writes other rows.
#[test]
fn of_two_attempts_that_write_at_once_readers_see_one_whole() {
    let sc = context_with(
        CLUSTER,
        &[("spark.speculation", "true"), ("spark.speculation.quantile", "0.5")],
    );
    let attempts = sc.range(0..200_000, 2).map(|n| {
        let task = TaskContext::current().unwrap();
        while n == 199_999 && task.attempt() == 0 && !task.is_cancelled() {
            std::thread::sleep(Duration::from_millis(5));
        }
        (n / 100_000, task.attempt())
    });
    let counts = attempts.repartition(3).count_by_value().unwrap();
    assert!(counts.len() == 2 && counts[&(0, 0)] == 100_000 && counts[&(1, 1)] == 100_000);

    let folder = tempfile::tempdir().unwrap();
    attempts.values().save_as_text_file(folder.path().join("out")).unwrap();
    assert_eq!(
        std::fs::read_to_string(folder.path().join("out/part-00001")).unwrap(),
        "1\n".repeat(100_000)
    );
}

#[test]
fn an_executor_on_which_every_task_fails_is_excluded() {
    let sc = context(CLUSTER);
    let broken = sc.range(0..1, 1).map(|_| std::process::id()).first().unwrap().unwrap();
    let (folder, events) = (tempfile::tempdir().unwrap(), sc.events());
    let failed = folder.path().to_owned();
    let picky = sc.range(0..20, 20).map(capture!(
        [broken, failed] | n | {
            if std::process::id() == broken {
                std::fs::write(failed.join(n.to_string()), "").unwrap();
                panic!("this executor is broken");
            }
            // Otherwise the sound executor could take every task before the other has failed thrice.
            eventually(|| failed.read_dir().unwrap().count() >= 3);
            n
        }
    ));
    assert_eq!(picky.sum().unwrap(), 190);
    assert_eq!(
        events.try_iter().filter(|event| matches!(event, Event::ExecutorExcluded { .. })).count(),
        1
    );
    assert_eq!(picky.sum().unwrap(), 190);
    assert!(Story::of(&events).failures.is_empty());
}

#[test]
fn a_barrier_map_stage_that_loses_a_task_runs_again_as_a_whole() {
    let (sc, folder) = (context(CLUSTER), tempfile::tempdir().unwrap());
    let once = Once::new(&folder);
    let attempts = sc.range(0..2, 2).barrier_map_partitions(capture!(
        [once] | task,
        _ | {
            task.barrier()?;
            if task.partition() == 1 && once.is_first("kill") {
                kill_own_executor();
            }
            Ok(task.all_gather(&task.attempt())?)
        }
    ));
    assert_eq!(attempts.repartition(1).collect().unwrap(), [1; 4]);
}

#[test]
fn under_fair_scheduling_a_short_job_passes_an_endless_one() {
    let sc = context_with("local[2]", &[("spark.scheduler.mode", "FAIR")]);
    let endless =
        sc.range(0..1_000_000, 1_000_000).map(|_| std::thread::sleep(Duration::from_millis(5)));
    let running = std::thread::spawn(move || endless.count());
    eventually(|| sc.status_tracker().stages().iter().any(|stage| stage.active_tasks == 2));
    assert_eq!(sc.range(0..9, 3).count().unwrap(), 9);
    sc.cancel_all_jobs();
    assert_eq!(running.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}
