"""What a user is told when something is wrong."""

import json
import os
import pickle
import signal
import sys
import threading

import pytest
from firesteel import JobError, StorageLevel, TaskContext
from firesteel.sql import SparkSession


def fail_with(error):
    def raise_it(_):
        raise error()

    return raise_it


def test_a_tasks_exception_keeps_its_type_its_arguments_and_the_users_traceback(either_sc):
    def look_up(record):
        return record["missing"]

    with pytest.raises(KeyError) as caught:
        either_sc.parallelize([{}], 1).map(look_up).keyBy(id).groupByKey().count()
    text = str(caught.value)
    assert isinstance(caught.value, JobError) and caught.value.args == ("missing",)
    assert "KeyError: 'missing'" in text and 'return record["missing"]' in text
    assert "partition 0" in text and "groupByKey at" in text and "_ops" not in text
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), KeyError)
    assert either_sc.range(3).count() == 3


def test_awkward_exceptions_arrive_too(sc):
    class Picky(Exception):
        def __init__(self, *, code):
            super().__init__(f"code {code}")
            self.code, self.lock = code, threading.Lock()

    with pytest.raises(Picky, match="code 7") as caught:
        sc.range(1).foreach(fail_with(lambda: Picky(code=7)))
    assert caught.value.code == 7
    with pytest.raises(FileNotFoundError) as caught:
        sc.parallelize(["/no/such"]).foreach(open)
    assert (caught.value.errno, caught.value.filename) == (2, "/no/such")
    with pytest.raises(json.JSONDecodeError) as caught:
        sc.parallelize(["[1,"]).foreach(json.loads)
    assert caught.value.pos == 3
    with pytest.raises(UnicodeDecodeError, match="0xff"):
        sc.parallelize([b"\xff"]).foreach(bytes.decode)
    with pytest.raises(Exception, match="plain"):
        sc.range(1).foreach(fail_with(lambda: Exception("plain \udc80")))
    with pytest.raises(RuntimeError, match="SystemExit: 3"):
        sc.range(1).foreach(lambda _: sys.exit(3))


@pytest.mark.parametrize(
    "action",
    [
        lambda rdd, f: rdd.map(f).collect(),
        lambda rdd, f: rdd.filter(f).glom().collect(),
        lambda rdd, f: rdd.flatMap(f).sum(),
        lambda rdd, f: rdd.mapPartitions(f).count(),
        lambda rdd, f: rdd.reduce(f),
        lambda rdd, f: rdd.repartition(9).reduce(f),
        lambda rdd, f: rdd.keyBy(bool).reduceByKey(f).collect(),
        lambda rdd, f: rdd.sortBy(f).collect(),
        lambda rdd, f: rdd.top(2, f),
        lambda rdd, f: rdd.max(f),
    ],
)
def test_stop_iteration_never_ends_a_partition_quietly(sc, action):
    with pytest.raises(RuntimeError, match="StopIteration"):
        action(sc.range(4, numSlices=1), lambda *_: next(iter(())))


def test_a_worker_that_dies_is_replaced_and_its_task_retried(either_sc):
    def die_at_first(n):
        if TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    assert either_sc.range(4, numSlices=4).map(die_at_first).collect() == [0, 1, 2, 3]
    with pytest.raises(JobError, match=r"(?s)SIGKILL.*partition 0.*4 attempts"):
        either_sc.range(1, numSlices=1).foreach(lambda _: os.kill(os.getpid(), signal.SIGKILL))


def test_an_input_error_cannot_be_swallowed_by_a_partition_function(sc, tmp_path):
    def swallow(lines):
        try:
            return list(lines)
        except Exception:
            return []

    (tmp_path / "latin.txt").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(ValueError, match=r"(?s)latin.txt is not valid UTF-8 at byte 8.*replace"):
        sc.textFile(tmp_path, 1).mapPartitions(swallow).count()
    with pytest.raises(ZeroDivisionError):
        sc.range(3).map(lambda n: 1 / n).pipe("cat").collect()


def test_what_cannot_be_pickled_is_refused_in_the_driver(sc):
    numbers, lock = sc.range(3), threading.Lock()
    for captured, words in [(sc, "SparkContext"), (numbers, "an RDD"), (lock, "lock")]:
        with pytest.raises(pickle.PicklingError, match=words):
            numbers.map(lambda _, captured=captured: captured).count()


def test_bad_settings_and_arguments_name_the_cause(make_context, tmp_path):
    with pytest.raises(ValueError, match="unknown master `yarn`"):
        make_context("yarn")
    with pytest.raises(ValueError, match=r"firesteel\.typo"):
        make_context("local", {"firesteel.typo": 1})
    sc = make_context("local")
    numbers, pairs = sc.range(4, numSlices=2), sc.parallelize([(1, 1)])
    missing = sc.textFile(tmp_path / "missing").keyBy(len).groupByKey().cache()
    for error, words, call in [
        (FileNotFoundError, "no file matches .*missing", missing.count),
        (FileExistsError, "already exists", lambda: numbers.saveAsTextFile(tmp_path)),
        (ValueError, "0 partitions", lambda: sc.parallelize([1], 0)),
        (ValueError, "-1 partitions", lambda: numbers.repartition(-1)),
        (ValueError, "0 partitions", lambda: pairs.reduceByKey(max, 0)),
        (ValueError, "2 partitions and the other 1", lambda: numbers.zip(pairs)),
        (ValueError, "differ in length", numbers.zip(sc.range(5, numSlices=2)).count),
        (ValueError, "checkpoint directory", numbers.checkpoint),
        (ValueError, "unpersist", lambda: pairs.cache().persist(StorageLevel.DISK_ONLY)),
        (ValueError, "SnappyCodec", lambda: numbers.saveAsTextFile(tmp_path / "x", "SnappyCodec")),
        (ValueError, "too many values", sc.parallelize([(1, 2, 3)]).mapValues(str).collect),
        (ValueError, "too many values", sc.parallelize([(1, 2, 3)]).join(pairs).collect),
        (TypeError, "non-iterable int", numbers.groupByKey().collect),
        (TypeError, "unhashable type: 'list'", sc.parallelize([([1], 1)]).groupByKey().collect),
        (TypeError, "'<' not supported", sc.parallelize([1, "a"]).sortBy(lambda x: x).collect),
        (TypeError, "'<' not supported", sc.parallelize([None] * 2).sortBy(lambda x: x).collect),
        (KeyError, "1", pairs.sampleByKey(False, {}).collect),
        (JobError, "`false` failed", numbers.pipe("false", checkCode=True).collect),
    ]:
        with pytest.raises(error, match=words):
            call()
    (tmp_path / "missing").write_text("now it is there")
    assert missing.count() == 1


def test_what_needs_a_jvm_is_refused_by_name(sc):
    spark = SparkSession(sc)
    for name, call in [
        ("RDD.toDF", sc.range(1).toDF),
        ("SparkContext.sequenceFile", lambda: sc.sequenceFile("x")),
        ("SparkSession.sql", lambda: spark.sql("select 1")),
        ("DataFrameReader.parquet", lambda: spark.read.parquet("x")),
        ("DataFrame.show", lambda: spark.read.text(__file__).show()),
    ]:
        with pytest.raises(NotImplementedError, match=f"{name} is not supported.*supports the RDD"):
            call()
