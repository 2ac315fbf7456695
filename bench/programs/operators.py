"""Times every operator of PySpark's RDD API, and prints a line of JSON for each case.

docs/benchmarks.md describes the inputs. Arguments: FOLDER RUNS SIZES [OPERATORS], with commas.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from operator import add
from typing import Any

from kinds import KINDS
from pyspark import SparkConf, SparkContext, StorageLevel

PARTS = 4
Cases = dict[str, Callable[[], Any]]


def total(rdd: Any, weigh: Callable[[Any], int]) -> int:
    return int(rdd.map(weigh).sum())


def tenths(part: float, whole: int) -> int:
    """Random results need only be near enough."""
    return round(10 * part / whole)


def once(folder: str, n: int, sc: Any) -> Cases:
    numbers = sc.range(n, numSlices=PARTS).map(float).cache()
    numbers.count()
    return {
        "range": lambda: sc.range(n, numSlices=PARTS).count(),
        "textFile": lambda: total(sc.textFile(folder, PARTS), len),
        "wholeTextFiles": lambda: total(sc.wholeTextFiles(folder, PARTS).values(), len),
        "binaryFiles": lambda: total(sc.binaryFiles(folder, PARTS).values(), len),
        "binaryRecords": lambda: total(sc.binaryRecords(folder, 20), len),
        "barrier": lambda: sc.range(n, numSlices=2).barrier().mapPartitions(iter).count(),
        "sum": lambda: int(numbers.sum()),
        "stats": lambda: int(numbers.stats().stdev()),
        "histogram": lambda: numbers.histogram([0.0, 10.0, 1000.0, float(n)])[1][2],
        "sumApprox": lambda: int(numbers.sumApprox(600_000)),
        "meanApprox": lambda: tenths(numbers.meanApprox(600_000), n),
    }


def plain(sc: Any, rdd: Any, n: int, kind: str, path: Callable[[], str]) -> Cases:
    make, w = KINDS[kind]
    few = sc.range(n // 10, numSlices=PARTS).map(make).cache()
    ten, local, saved = sc.parallelize(few.take(10), 1), rdd.collect(), path()
    rdd.saveAsPickleFile(saved)
    few.count()

    def kept(keep: Callable[[Any], object]) -> int:
        copy = rdd.map(lambda r: r)
        keep(copy)
        copy.count()
        return total(copy, w)

    def counted(action: Callable[[Any], object]) -> int:
        counter = sc.accumulator(0)
        action(counter)
        return int(counter.value)

    def shared() -> int:
        table = sc.broadcast(local)
        return total(sc.range(PARTS, numSlices=PARTS), lambda _: len(table.value))

    return {
        "parallelize": lambda: total(sc.parallelize(local, PARTS), w),
        "pickleFile": lambda: total(sc.pickleFile(saved), w),
        "broadcast": shared,
        "map": lambda: total(rdd, w),
        "flatMap": lambda: total(rdd.flatMap(lambda r: [r, r]), w),
        "filter": lambda: rdd.filter(lambda r: w(r) % 2 == 0).count(),
        "mapPartitions": lambda: rdd.mapPartitions(lambda all: map(w, all)).sum(),
        "mapPartitionsWithIndex": lambda: rdd.mapPartitionsWithIndex(
            lambda _, rs: map(w, rs)
        ).sum(),
        "glom": lambda: total(rdd.glom(), len),
        "keyBy": lambda: rdd.keyBy(w).keys().sum(),
        "sample": lambda: tenths(rdd.sample(False, 0.5, 1).count(), n),
        "randomSplit": lambda: sum(part.count() for part in rdd.randomSplit([1, 1], 1)),
        "union": lambda: total(rdd.union(few), w),
        "coalesce": lambda: total(rdd.coalesce(2), w),
        "repartition": lambda: total(rdd.repartition(PARTS), w),
        "cartesian": lambda: total(few.cartesian(ten), lambda p: w(p[0]) + w(p[1])),
        "zip": lambda: total(rdd.zip(rdd), lambda p: w(p[0]) + w(p[1])),
        "zipWithIndex": lambda: rdd.zipWithIndex().values().sum(),
        "zipWithUniqueId": lambda: rdd.zipWithUniqueId().values().sum(),
        "pipe": lambda: rdd.pipe("/bin/cat").count(),
        "distinct": lambda: total(rdd.distinct(PARTS), w),
        "subtract": lambda: total(rdd.subtract(few, PARTS), w),
        "intersection": lambda: total(rdd.intersection(few), w),
        "sortBy": lambda: total(rdd.sortBy(lambda r: r, True, PARTS), w),
        "groupBy": lambda: total(rdd.groupBy(lambda r: w(r) % 1000, PARTS).values(), len),
        "collect": lambda: len(rdd.collect()),
        "toLocalIterator": lambda: sum(map(w, rdd.toLocalIterator())),
        "take": lambda: sum(map(w, rdd.take(n // 2))),
        "first": lambda: w(rdd.first()),
        "isEmpty": lambda: int(rdd.isEmpty()),
        "takeSample": lambda: len(rdd.takeSample(False, 100, 1)),
        "count": rdd.count,
        "runJob": lambda: sum(sc.runJob(rdd, lambda all: [sum(map(w, all))])),
        "foreach": lambda: counted(lambda counter: rdd.foreach(lambda _: counter.add(1))),
        "foreachPartition": lambda: counted(
            lambda counter: rdd.foreachPartition(lambda all: counter.add(sum(map(w, all))))
        ),
        "reduce": lambda: w(rdd.reduce(max)),
        "treeReduce": lambda: w(rdd.treeReduce(max)),
        "fold": lambda: w(rdd.fold(make(0), max)),
        "aggregate": lambda: rdd.aggregate(0, lambda s, r: s + w(r), add),
        "treeAggregate": lambda: rdd.treeAggregate(0, lambda s, r: s + w(r), add),
        "takeOrdered": lambda: sum(map(w, rdd.takeOrdered(100))),
        "top": lambda: sum(map(w, rdd.top(100))),
        "min": lambda: w(rdd.min()),
        "max": lambda: w(rdd.max()),
        "countByValue": lambda: len(rdd.countByValue()),
        "countApprox": lambda: rdd.countApprox(600_000),
        "countApproxDistinct": lambda: tenths(rdd.countApproxDistinct(0.01), n),
        "cache": lambda: kept(lambda copy: copy.cache()),
        "persist": lambda: kept(lambda copy: copy.persist(StorageLevel.DISK_ONLY)),
        "checkpoint": lambda: kept(lambda copy: copy.checkpoint()),
        "localCheckpoint": lambda: kept(lambda copy: copy.localCheckpoint()),
        "saveAsTextFile": lambda: rdd.saveAsTextFile(path()) or n,
        "saveAsPickleFile": lambda: rdd.saveAsPickleFile(path()) or n,
    }


def keyed(sc: Any, pairs: Any, n: int, kind: str) -> Cases:
    make, w = KINDS[kind]
    # Every key of the input but each tenth, and as many others.
    other = sc.range(n // 10, numSlices=PARTS).map(lambda k: (make(k if k % 10 < 9 else n + k), k))
    other.cache().count()
    halves = {make(k): 0.5 for k in range(n // 10)}

    def sizes(groups: Any) -> int:
        return total(groups.values(), lambda sides: sum(map(len, sides)))

    return {
        "keys": lambda: total(pairs.keys(), w),
        "values": lambda: total(pairs.values(), w),
        "mapValues": lambda: pairs.mapValues(w).values().sum(),
        "flatMapValues": lambda: total(pairs.flatMapValues(lambda r: [r, r]).values(), w),
        "sampleByKey": lambda: tenths(pairs.sampleByKey(False, halves, 1).count(), n),
        "partitionBy": lambda: total(pairs.partitionBy(PARTS).values(), w),
        "reduceByKey": lambda: total(pairs.reduceByKey(max, PARTS).values(), w),
        "foldByKey": lambda: total(pairs.foldByKey(make(0), max, PARTS).values(), w),
        "aggregateByKey": lambda: (
            pairs.aggregateByKey(0, lambda s, r: s + w(r), add, PARTS).values().sum()
        ),
        "combineByKey": lambda: (
            pairs.combineByKey(w, lambda s, r: s + w(r), add, PARTS).values().sum()
        ),
        "groupByKey": lambda: total(pairs.groupByKey(PARTS).values(), len),
        "reduceByKeyLocally": lambda: len(pairs.reduceByKeyLocally(max)),
        "countByKey": lambda: len(pairs.countByKey()),
        "collectAsMap": lambda: len(pairs.collectAsMap()),
        "lookup": lambda: len(pairs.lookup(make(1))),
        "join": lambda: total(pairs.join(other, PARTS).values(), lambda p: w(p[0]) + p[1]),
        "leftOuterJoin": lambda: total(
            pairs.leftOuterJoin(other, PARTS).values(), lambda p: p[1] or 0
        ),
        "rightOuterJoin": lambda: total(
            pairs.rightOuterJoin(other, PARTS).values(), lambda p: p[1]
        ),
        "fullOuterJoin": lambda: total(
            pairs.fullOuterJoin(other, PARTS).values(), lambda p: p[1] or 0
        ),
        "cogroup": lambda: sizes(pairs.cogroup(other, PARTS)),
        "groupWith": lambda: sizes(pairs.groupWith(other, other)),
        "subtractByKey": lambda: total(pairs.subtractByKey(other, PARTS).values(), w),
        "sortByKey": lambda: total(pairs.sortByKey(True, PARTS).values(), w),
        "repartitionAndSortWithinPartitions": lambda: total(
            pairs.repartitionAndSortWithinPartitions(PARTS).values(), w
        ),
    }


def run(cases: Cases, n: int, records: str, keys: str = "") -> None:
    wanted = sys.argv[4].split(",") if len(sys.argv) > 4 else cases
    for name in filter(cases.__contains__, wanted):
        for _ in range(int(sys.argv[2])):
            start = time.perf_counter()
            answer = cases[name]()
            case = {"operator": name, "records": records, "keys": keys, "size": n}
            print(json.dumps(case | {"seconds": time.perf_counter() - start, "answer": answer}))


def sweep(sc: Any, n: int, kind: str, scratch: str) -> None:
    make = KINDS[kind][0]
    ids = sc.range(n, numSlices=PARTS).map(lambda i: i * 2_654_435_761 % n)
    rdd = ids.map(make).cache()
    run(plain(sc, rdd, n, kind, lambda: f"{scratch}/{time.time_ns()}"), n, kind)
    rdd.unpersist()
    for keys, share in [("even", 0), ("skewed", n // 2)]:
        pairs = ids.map(lambda i, share=share: (make(0 if i < share else i % (n // 10)), make(i)))
        pairs.cache().count()
        run(keyed(sc, pairs, n, kind), n, kind, keys)
        pairs.unpersist()


if __name__ == "__main__":
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    conf = SparkConf().set("spark.driver.memory", "4g").set("spark.driver.host", "127.0.0.1")
    conf.set("spark.ui.enabled", "false").set("spark.ui.showConsoleProgress", "false")
    for size in map(int, sys.argv[3].split(",")):
        with SparkContext("local[2]", "sweep", conf=conf) as context:
            context.setLogLevel("ERROR")
            context.addPyFile(os.path.join(os.path.dirname(__file__), "kinds.py"))
            run(once(f"{sys.argv[1]}/{size}", size, context), size, "")
            for name in KINDS:
                with tempfile.TemporaryDirectory() as folder:
                    context.setCheckpointDir(folder)
                    sweep(context, size, name, folder)
