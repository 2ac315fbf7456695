"""Real kills under the Python front. The engine's own cases are in the Rust tests."""

import os
import random
import signal
import time

import pytest
from firesteel import TaskContext

CLUSTER = "local-cluster[2,1,1024]"


def killing(rdd, partition, marker):
    """The same records, but the first task to start on a partition kills its executor."""

    def kill(index, records):
        if index == partition and not marker.exists():
            marker.touch()
            with open(f"/proc/{os.getppid()}/stat") as fork_server:
                os.kill(int(fork_server.read().rpartition(")")[2].split()[1]), signal.SIGKILL)
            time.sleep(60)
        return records

    return rdd.mapPartitionsWithIndex(kill)


def scattered(sc):
    """Each number once, in other partitions on every run. Both executors run some of the maps."""
    slowly = sc.range(40_000, numSlices=8).mapPartitions(lambda ns: time.sleep(0.05) or ns)
    return slowly.flatMap(lambda n: [n] + [None] * random.randrange(3)).repartition(8)


def test_randomness_before_a_repartition_loses_and_doubles_nothing(make_context, tmp_path):
    rdd = killing(scattered(make_context(CLUSTER)), 6, tmp_path / "killed")
    assert sorted(n for n in rdd.collect() if n is not None) == list(range(40_000))
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize(
    "action",
    [
        lambda rdd: rdd.foreach(id),
        lambda rdd: list(rdd.toLocalIterator()),
        lambda rdd: list(rdd.toLocalIterator(prefetchPartitions=True)),
    ],
)
def test_an_action_that_has_shown_results_fails_and_says_why(make_context, tmp_path, action):
    with pytest.raises(RuntimeError, match="already been handed to your code"):
        action(killing(scattered(make_context(CLUSTER)), 6, tmp_path / "killed"))


@pytest.mark.parametrize(
    "record",
    [lambda n: n, lambda n: (str(n), n / 3), lambda n: {"n": [n]}, lambda n: n if n % 999 else "x"],
)
def test_a_rerun_of_repeatable_functions_needs_no_rollback(make_context, tmp_path, record):
    slowly = make_context(CLUSTER).range(40_000, numSlices=8)
    slowly = slowly.mapPartitions(lambda ns: time.sleep(0.05) or ns)
    rdd = slowly.map(record).repartition(8).sample(False, 0.9, 1).repartition(8)
    clean = rdd.collect()
    assert list(killing(rdd, 6, tmp_path / "killed").toLocalIterator()) == clean


def test_accumulators_count_recovered_and_retried_work_once(make_context, tmp_path):
    sc = make_context(CLUSTER)
    before, after = sc.accumulator(0), sc.accumulator(0)

    def flaky(n):
        after.add(1)
        assert n % 500 < 499 or TaskContext.get().attemptNumber() > 0
        return n

    cached = sc.range(4000, numSlices=8).map(lambda n: before.add(1) or n).cache()
    assert killing(cached.map(flaky).repartition(8), 6, tmp_path / "killed").count() == 4000
    assert (before.value, after.value) == (4000, 4000)


def test_a_worker_that_dies_after_caching_loses_no_updates(sc):
    seen = sc.accumulator(0)

    def crash(records):
        if TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), signal.SIGSEGV)
        return records

    cached = sc.range(100, numSlices=2).map(lambda n: seen.add(1) or n).cache()
    assert cached.mapPartitions(crash).count() == seen.value == 100


def test_a_fork_server_that_is_killed_is_replaced(sc):
    os.kill(sc.range(1).map(lambda _: os.getppid()).first(), signal.SIGKILL)
    assert sc.range(100, numSlices=4).map(abs).sum() == 4950


def test_a_fetch_failure_that_a_function_catches_is_still_one(make_context, tmp_path):
    sc = make_context("local[1]", {"spark.local.dir": str(tmp_path)})
    shuffled = sc.range(400_000, numSlices=2).repartition(1)
    shuffled.count()

    def forgiving(records):
        try:
            yield sum(1 for _ in records)
        except Exception:
            yield -1

    for path in tmp_path.glob("*/*"):
        path.write_bytes(b"")
    assert shuffled.mapPartitions(forgiving).collect() == [400_000]
    assert sc.statusTracker().getStageInfo(3).currentAttemptId == 1


def test_an_accumulator_that_cannot_merge_fails_its_job_alone(sc):
    total = sc.accumulator(0)
    total.value = "text"
    with pytest.raises(TypeError):
        sc.range(4).foreach(total.add)
    assert sc.range(4).count() == 4
