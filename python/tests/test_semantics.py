"""What PySpark programs depend on, and the traps that firesteel removes."""

import math
import os
import pickle
import sys
import tarfile
import zipfile
from operator import add
from random import random

import numpy as np
import pytest
from firesteel import SparkFiles, StorageLevel, TaskContext
from helpers import stage_sizes
from numpy.random import rand


def sizes(rdd):
    return rdd.glom().map(len).collect()


def counted(sc, length=20):
    computed = sc.accumulator(0)
    return sc.range(length, numSlices=4).map(lambda n: computed.add(1) or n), computed


def test_lists_and_ranges_are_sliced_as_pyspark_slices_them(sc):
    assert sizes(sc.parallelize(range(10), 4)) == [2, 3, 2, 3]
    assert sizes(sc.parallelize(list(range(11)), 4)) == [2, 4, 2, 3]
    assert sizes(sc.parallelize(list(range(5000)), 4)) == [1024, 1024, 1024, 1928]
    assert sizes(sc.parallelize([], 3)) == [0, 0, 0]
    assert sc.parallelize(range(2**70, 2**70 + 3)).collect() == [2**70, 2**70 + 1, 2**70 + 2]
    assert sizes(sc.range(10, numSlices=10).coalesce(3)) == [3, 3, 4]
    assert sizes(sc.range(20).repartition(4)) == [5, 6, 5, 4]


def test_default_partition_counts(make_context):
    sc = make_context("local[2]")
    three, five = (sc.range(9, numSlices=n).keyBy(int) for n in (3, 5))
    placed = three.partitionBy(3)
    for count, rdds in {
        3: [
            three.groupByKey(),
            three.distinct(),
            three.sortByKey(),
            three.coalesce(10),
            placed.join(placed),
            placed + placed,
        ],
        8: [three.join(five), three.subtract(five), three + five, placed.cogroup(five)],
        15: [three.cartesian(five)],
    }.items():
        assert [rdd.getNumPartitions() for rdd in rdds] == [count] * len(rdds)
    for _ in range(20):
        three = (three + three.join(five).mapValues(sum)).distinct()
    assert three.getNumPartitions() == 200

    sc = make_context("local[2]", {"spark.default.parallelism": 7})
    assert sc.range(9, numSlices=3).distinct().getNumPartitions() == 7


def test_an_rdd_that_is_partitioned_rightly_is_not_shuffled_again(sc):
    def by_tens(key):
        return key // 10

    placed = sc.range(30).keyBy(int).partitionBy(3, by_tens)
    assert placed.partitionBy(3, by_tens) is placed and placed.map(tuple).partitioner is None
    assert placed.mapValues(str).filter(bool).partitioner == (3, by_tens)
    placed.count()
    joined = placed.reduceByKey(add, 3, by_tens).join(placed.mapValues(str))
    assert joined.lookup(12) == [(12, "12")]
    assert stage_sizes(sc) == [0, 1]
    assert sc.parallelize([("a", 1), ("b", 2)]).partitionBy(9).lookup("b") == [2]


def test_when_functions_are_captured(sc):
    k = 1
    plain, cached = (sc.parallelize([1]).map(lambda x: x * k) for _ in range(2))
    cached.cache()
    shuffled, united = plain.keyBy(bool).reduceByKey(add).values(), plain + sc.emptyRDD()
    k = 2
    assert [rdd.collect() for rdd in (plain, cached, shuffled, united)] == [[2], [1], [1], [1]]
    k = 3
    assert (plain.collect(), plain.sum()) == ([3], 3)


def test_each_task_has_its_own_globals_which_its_functions_share(sc):
    seen = []
    first = sc.range(8, numSlices=4).map(lambda n: seen.append(n))
    assert first.map(lambda _: len(seen)).collect() == [1, 2] * 4 and seen == []


def test_zero_values_are_copied(sc):
    numbers, zero = sc.parallelize([1, 2, 3], 4), []
    assert (numbers.fold(10, add), numbers.treeAggregate(10, add, add)) == (56, 46)
    assert numbers.map(lambda n: [n]).fold(zero, list.__iadd__) == [1, 2, 3] and zero == []
    grown = numbers.keyBy(int).aggregateByKey(zero, lambda a, n: a.__iadd__([n]), add, 1)
    assert grown.values().collect() == [[1], [2], [3]]


def test_folds_keep_their_order(sc):
    letters = sc.parallelize("abcdefghijklmnopqrst", 20)
    assert letters.reduce(add) == letters.treeReduce(add, 3) == "abcdefghijklmnopqrst"
    assert [sc.parallelize([0.1] * 10, n).reduce(add) for n in (1, 2)] == [0.9999999999999999, 1.0]


def test_seeded_samples_are_pysparks(sc):
    hundred, ten = sc.range(100, numSlices=4), sc.range(10, numSlices=2)
    assert hundred.sample(False, 0.1, 81).collect() == [4, 26, 39, 41, 42, 52, 63, 76, 80, 86, 97]
    assert ten.sample(True, 1.0, 7).collect() == [1, 2, 3, 3, 4, 6, 6, 7, 9, 9]
    assert ten.randomSplit([1, 1], 3)[0].collect() == [1, 3]
    unseeded = hundred.sample(False, 0.5)
    assert unseeded.collect() == unseeded.collect() and ten.sample(False, 2.0).count() == 10


def test_imported_random_functions_differ_between_tasks(either_sc):
    draws = either_sc.range(6, numSlices=6).flatMap(lambda _: [random(), rand()])
    assert len(set(draws.collect())) == 12


def test_no_function_runs_ahead_of_demand(sc):
    numbers, computed = counted(sc, 4000)
    assert numbers.take(1) == [0] and computed.value == 1
    risky = sc.range(3, -1, -1, 1).map(lambda n: 6 // n)
    assert risky.take(3) == (risky + risky).map(int).take(3) == [2, 3, 6]
    later = (sc.range(2) + risky).toLocalIterator()
    assert [next(later), next(later)] == [0, 1]
    with pytest.raises(ZeroDivisionError):
        next(later)


def test_sorting_numbering_and_checkpoints_compute_their_input_once(either_sc, tmp_path):
    either_sc.setCheckpointDir(tmp_path)
    for derive in (
        lambda r: r.sortBy(abs),
        lambda r: r.zipWithIndex(),
        lambda r: r.checkpoint() or r,
        lambda r: r.localCheckpoint() or r,
    ):
        numbers, computed = counted(either_sc)
        derived = derive(numbers)
        assert (derived.count(), derived.count(), computed.value) == (20, 20, 20)


def test_a_checkpoint_after_an_earlier_action_is_written(sc, tmp_path):
    sc.setCheckpointDir(tmp_path)
    squares = sc.range(5).map(lambda n: n * n).cache()
    squares.collect()
    squares.checkpoint()
    squares.first()
    assert sc.pickleFile(squares.getCheckpointFile()).collect() == [0, 1, 4, 9, 16]
    assert b"ParallelCollectionRDD" not in squares.toDebugString()


@pytest.mark.parametrize("level", [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY])
def test_the_cache_serves_children_made_before_the_call(either_sc, level):
    numbers, computed = counted(either_sc)
    children = [numbers.map(str), numbers + numbers, numbers.distinct(), numbers.coalesce(1)]
    assert [child.getNumPartitions() for child in children] == [4, 8, 4, 1]
    numbers.persist(level)
    assert [child.count() for child in children] == [20, 40, 20, 20] and computed.value == 20
    assert numbers.unpersist().count() == 20 and computed.value == 40


def test_shuffles_can_be_cleaned_and_then_run_again(sc):
    distinct = sc.range(9, numSlices=3).distinct()
    distinct.count()
    distinct.cleanShuffleDependencies()
    assert distinct.count() == 9 and stage_sizes(sc) == [3, 3]


def test_accumulators_drop_failed_attempts_and_hide_their_value_from_tasks(make_context):
    sc = make_context("local[2, 2]")
    total = sc.accumulator(5)
    sc.range(10).foreach(lambda n: total.add(n) or 1 / TaskContext.get().attemptNumber())
    assert total.value == 50
    with pytest.raises(RuntimeError, match="only be used in the driver"):
        sc.range(1).foreach(lambda _: total.value)


@pytest.mark.parametrize("padding", [0, 100_000])
def test_what_a_task_changes_in_a_broadcast_no_other_task_sees(either_sc, padding):
    class Model:
        def __init__(self):
            self.words, self.weights = ["a"], np.zeros((padding + 1, 2)).T
            self.totals = dict.fromkeys(range(padding + 1), 0.5)

    def read_and_change(n):
        model = shared.value
        before = len(model.words), model.weights[1, 0], model.totals[0]
        if n % 3 == 0:
            model.words.append("b")
        elif n % 3 == 1:
            model.weights[1, 0] += 1
        else:
            model.totals[0] += 1
            model.totals[0] += 1
        return before

    original = Model()
    shared = either_sc.broadcast(original)
    original.words.append("too late")
    seen = either_sc.range(12, numSlices=12).map(read_and_change)
    assert seen.collect() == [(1, 0, 0.5)] * 12 and shared.value.words == ["a"]
    shared.unpersist()
    cached = seen.map(len).cache()
    assert seen.count() == 12
    shared.destroy()
    with pytest.raises(pickle.PicklingError, match="destroyed"):
        seen.count()
    with pytest.raises(ValueError, match="destroyed"):
        cached.count()


def test_a_large_broadcast_that_is_only_read_is_loaded_once_by_each_worker(make_context):
    class Stamped:
        def __reduce__(self):
            return os.urandom, (8,)

    sc = make_context("local[1]")
    shared = sc.broadcast([Stamped(), {str(n): [n] for n in range(50_000)}])
    assert len(set(sc.range(5, numSlices=5).map(lambda _: shared.value[0]).collect())) == 1


def test_tasks_follow_the_drivers_path_directory_and_environment(either_sc, tmp_path, monkeypatch):
    def look(_):
        import made_late

        return made_late.ANSWER, os.getcwd(), os.environ.get("SET_LATE")

    either_sc.range(9).count()
    (tmp_path / "made_late.py").write_text("ANSWER = 42")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SET_LATE", "yes")
    assert set(either_sc.range(6, numSlices=6).map(look).collect()) == {(42, str(tmp_path), "yes")}
    monkeypatch.delenv("SET_LATE")
    assert (
        either_sc.range(6, numSlices=6).map(look).map(lambda seen: seen[2]).collect() == [None] * 6
    )


def test_added_files_modules_and_archives_reach_tasks(either_sc, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "data.txt").write_text("flint")
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        archive.writestr("zipped_module.py", "ANSWER = 7")
    with tarfile.open(tmp_path / "pack.tgz", "w:gz") as archive:
        archive.add(tmp_path / "data.txt", "inner/data.txt")
    either_sc.addFile(tmp_path / "data.txt")
    either_sc.addPyFile(tmp_path / "code.zip")
    either_sc.addArchive(f"{tmp_path}/pack.tgz#pack")

    def read(name):
        with open(SparkFiles.get(name)) as file:
            return file.read(), __import__("zipped_module").ANSWER

    assert (
        either_sc.parallelize(["data.txt", "pack/inner/data.txt"]).map(read).collect()
        == [("flint", 7)] * 2
    )
    root = SparkFiles.getRootDirectory()
    either_sc.stop()
    assert not os.path.exists(root)


def test_text_keeps_its_bytes_in_and_out(sc, tmp_path):
    raw = b"\xef\xbb\xbfcaf\xe9\r\n\xff\xfe\x00\x80"
    (tmp_path / "raw").write_bytes(raw)
    assert sc.textFile(tmp_path / "raw", use_unicode=False).collect() == [
        b"caf\xe9",
        b"\xff\xfe\x00\x80",
    ]
    assert sc.wholeTextFiles(tmp_path / "raw", use_unicode=False).values().collect() == [raw]
    sc.parallelize([b"\xff", "é", (1, "a"), None], 1).saveAsTextFile(tmp_path / "out")
    assert (tmp_path / "out/part-00000").read_bytes() == b"\xff\n\xc3\xa9\n(1, 'a')\nNone\n"
    assert sc.textFile(tmp_path / "out", encoding="latin1").first() == "ÿ"

    with pytest.raises(UnicodeEncodeError):
        sc.parallelize(["\ud800"]).saveAsTextFile(tmp_path / "again")
    sc.emptyRDD().saveAsTextFile(tmp_path / "again")
    assert os.listdir(tmp_path / "again") == ["_SUCCESS"]
    assert sc.textFile(tmp_path / "again").getNumPartitions() == 0


def test_empty_rdds(sc):
    for empty, fold in ((sc.parallelize([], 2), 15), (sc.emptyRDD(), 5)):
        for action in (lambda r: r.reduce(add), lambda r: r.max(), lambda r: r.histogram(2)):
            with pytest.raises(ValueError, match=r"^Can not reduce\(\) empty RDD$"):
                action(empty)
        assert (empty.sum(), empty.fold(5, add), empty.top(1), empty.countByValue()) == (
            0,
            fold,
            [],
            {},
        )
        assert (
            empty.sortByKey().collect()
            == empty.takeSample(True, 3)
            == empty.join(empty).collect()
            == []
        )
        assert math.isnan(empty.mean()) and math.isnan(empty.stdev())


def test_statistics_of_arrays_and_histograms_of_awkward_values(sc):
    stats = sc.parallelize([np.array([1.0, 8.0]), np.array([3.0, 2.0])], 3).stats()
    assert [a.tolist() for a in (stats.mean(), stats.min(), stats.stdev())] == [
        [2, 5],
        [1, 2],
        [1, 3],
    ]
    assert sc.parallelize([None, math.nan, 1, 2, 4]).histogram(2) == ([1, 2.5, 4], [2, 1])
    assert sc.parallelize([3, 3]).histogram(5) == ([3, 3], [2])
    assert sc.parallelize("abcz").histogram(("a", "b", "c")) == (("a", "b", "c"), [1, 2])
