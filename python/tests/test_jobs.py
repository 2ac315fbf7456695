"""The life of a job, and the processes that it runs in."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from operator import add

import pytest
from firesteel import BarrierTaskContext, InheritableThread, JobError, SparkContext, TaskContext
from helpers import MASTERS, eventually, processes_with, stage_sizes, write_script


def test_adding_one_is_one_stage_of_three_tasks_and_nothing_runs_before_the_action(either_sc):
    added = either_sc.parallelize([1, 2, 3, 4, 5], 3).map(lambda x: x + 1)
    added.zipWithIndex().sortByKey().join(added.keyBy(int)).cache().getNumPartitions()
    assert either_sc.statusTracker().getJobIdsForGroup() == []
    assert added.collect() == [2, 3, 4, 5, 6]
    assert stage_sizes(either_sc) == [3]


def test_prefetching_computes_one_partition_ahead_and_holds_back_its_error(either_sc, tmp_path):
    def visit(n):
        (tmp_path / str(n)).touch()
        return 6 // (2 - n)

    numbers = either_sc.range(4, numSlices=4).map(visit).toLocalIterator(prefetchPartitions=True)
    assert next(numbers) == 3
    eventually((tmp_path / "1").exists)
    assert len(either_sc.statusTracker().getJobIdsForGroup()) == 2
    assert next(numbers) == 6
    with pytest.raises(ZeroDivisionError):
        next(numbers)
    assert not (tmp_path / "3").exists()


def test_dropping_an_iterator_cancels_its_prefetch(either_sc):
    slow = either_sc.range(2, numSlices=2).map(lambda n: time.sleep(600 * n) or n)
    numbers = slow.toLocalIterator(prefetchPartitions=True)
    assert next(numbers) == 0 and either_sc.statusTracker().getActiveJobsIds() == [1]
    del numbers
    eventually(lambda: either_sc.statusTracker().getActiveJobsIds() == [])


def test_word_count_has_two_stages_and_a_second_action_skips_the_first(either_sc):
    words = either_sc.parallelize(["to be or", "not to be", "be"], 3).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(add, 2)
    assert counts.takeOrdered(9) == [("be", 3), ("not", 1), ("or", 1), ("to", 2)]
    assert stage_sizes(either_sc) == [3, 2]
    assert counts.count() == 4
    assert stage_sizes(either_sc) == [0, 2]


def test_large_inputs_results_and_shuffles_arrive_whole(either_sc):
    records = [str(n) * 2000 for n in range(2000)]
    assert sorted(either_sc.parallelize(records, 3).repartition(2).collect()) == sorted(records)


def test_each_slot_is_a_process_that_is_used_again(either_sc):
    slots = either_sc.defaultParallelism

    def while_all_are_running(_):
        BarrierTaskContext.get().barrier()
        return [os.getpid()]

    rdd = either_sc.range(slots, numSlices=slots).barrier().mapPartitions(while_all_are_running)
    workers = set(rdd.collect())
    assert len(workers) == slots and os.getpid() not in workers
    assert set(either_sc.range(30, numSlices=30).map(lambda _: os.getpid()).collect()) <= workers


def test_jobs_may_be_submitted_from_several_threads(either_sc):
    shared = either_sc.range(1000, numSlices=4).keyBy(lambda n: n % 10).reduceByKey(add)
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda k: shared.values().map(lambda n: n + k).sum(), range(16))
    assert list(totals) == [499_500 + 10 * k for k in range(16)]


def test_cancelling_ends_a_sleeping_task_and_only_its_own_group(sc):
    errors = []

    def sleep():
        with pytest.raises(JobError, match="cancelled") as caught:
            sc.range(1, numSlices=1).foreach(lambda _: time.sleep(1000))
        errors.append(caught.value)

    sc.setJobGroup("doomed", "sleeps")
    thread = InheritableThread(sleep)
    thread.start()
    sc.setJobGroup("spared", "counts")
    eventually(lambda: sc.statusTracker().getExecutorInfos()[0].numRunningTasks == 1)
    sc.cancelJobGroup("spared")
    assert sc.range(9).count() == 9 and thread.is_alive()
    sc.cancelJobGroup("doomed")
    thread.join()
    assert len(errors) == 1
    assert sc.range(2, numSlices=2).barrier().mapPartitions(list).collect() == [0, 1]


def test_properties_belong_to_their_thread_and_reach_tasks(sc):
    sc.setLocalProperty("tenant", "acme")
    seen = sc.range(1).map(lambda _: TaskContext.get().getLocalProperty("tenant"))
    assert seen.collect() == ["acme"]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(seen.collect).result() == [None]
    assert TaskContext.get() is None
    assert sc.range(2, numSlices=2).map(lambda _: TaskContext.get()).collect()[1].partitionId() == 1


def test_a_partition_can_be_read_from_a_thread_of_the_task(sc):
    def in_thread(records):
        totals = []
        thread = threading.Thread(target=lambda: totals.append(sum(records)))
        thread.start()
        thread.join()
        return totals

    assert sc.range(5000, numSlices=1).map(abs).mapPartitions(in_thread).collect() == [12_497_500]


def test_a_barrier_stage_needs_a_slot_for_each_task(sc):
    with pytest.raises(JobError, match="needs 3 slots"):
        sc.range(3, numSlices=3).barrier().mapPartitions(list).count()
    with pytest.raises(RuntimeError, match="not a barrier stage"):
        sc.range(1).foreach(lambda _: BarrierTaskContext.get())


def test_there_is_one_context_at_a_time_and_a_stopped_one_says_so(sc):
    numbers = sc.range(3)
    with pytest.raises(ValueError, match="multiple SparkContexts"):
        SparkContext("local")
    assert SparkContext.getOrCreate() is sc
    sc.stop()
    sc.stop()
    for use in (numbers.count, lambda: sc.parallelize([1]), lambda: sc.broadcast(1)):
        with pytest.raises(RuntimeError, match="has been stopped"):
            use()
    with SparkContext("local") as second:
        assert second.range(3).count() == 3


ENDLESS = """
    import subprocess, sys
    from pyspark import SparkContext, SparkFiles

    def hang(records):
        print("running", flush=True)
        subprocess.run(["sleep", "1000"])

    sc = SparkContext(sys.argv[1])
    sc.addFile(__file__)
    try:
        shuffled = sc.range(500_000, numSlices=2).repartition(2)
        shuffled.mapPartitions(hang).saveAsTextFile(sys.argv[2])
    except KeyboardInterrupt:
        print("interrupted, and then", sc.range(9).count())
"""


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_driver_that_is_killed_or_interrupted(tmp_path, master, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [
        sys.executable,
        "-m",
        "firesteel",
        write_script(tmp_path, ENDLESS),
        master,
        scratch / "out",
    ]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(scratch), "PYTHONUNBUFFERED": ""},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        assert [driver.stdout.readline() for _ in range(2)] == ["running\n"] * 2
        assert len(os.listdir(scratch)) >= 3 and len(processes_with(f"TMPDIR={scratch}")) >= 4
        # To the whole group, as a terminal sends Ctrl-C.
        os.killpg(driver.pid, ending)
        assert driver.stdout.read() == (
            "interrupted, and then 9\n" if ending == signal.SIGINT else ""
        )
    eventually(lambda: not processes_with(f"TMPDIR={scratch}") and not os.listdir(scratch))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_the_program_forks_does_not_disturb_the_context(either_sc):
    spread = either_sc.range(200_000).repartition(2)
    spread.count()
    if (child := os.fork()) == 0:
        either_sc.stop()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert spread.count() == 200_000


def test_a_barrier_task_is_told_where_its_peers_run(either_sc):
    def addresses(_):
        return [[info.address for info in BarrierTaskContext.get().getTaskInfos()]]

    everywhere = either_sc.range(2, numSlices=2).barrier().mapPartitions(addresses).collect()
    assert everywhere == [["127.0.0.1:0"] * 2] * 2


def test_a_command_is_piped_bytes_as_they_are_with_one_line_end_each(sc):
    dumped = sc.parallelize([b"\xff\n\n", "", "a\n"], 1).pipe("/usr/bin/od -An -tx1")
    assert dumped.collect() == [" ff 0a 0a 61 0a"]
