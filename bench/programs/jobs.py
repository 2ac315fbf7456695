"""Run one workload through PySpark's public RDD API and print one line of JSON.

docs/benchmarks.md defines each workload and its digest.
"""

import itertools
import json
import math
import zlib
from collections.abc import Iterable
from operator import add

from harness import main
from pyspark import SparkContext

PARTITIONS = 8
ITERATIONS = 10

Digest = list[int]


def milli(x: float) -> int:
    return math.floor(x * 1000 + 0.5)


def startup(sc: SparkContext, data: str, out: str) -> Digest:
    return list(sc.parallelize([1, 2, 3, 4, 5], 3).map(lambda x: x + 1).collect())


def wordcount(sc: SparkContext, data: str, out: str) -> Digest:
    counts = (
        sc.textFile(f"{data}/text.txt", PARTITIONS)
        .flatMap(lambda line: line.split(" "))
        .map(lambda word: (word, 1))
        .reduceByKey(add, PARTITIONS)
    )
    top = counts.takeOrdered(20, key=lambda wc: (-wc[1], wc[0]))
    listing = "".join(f"{word} {count}\n" for word, count in top)
    return [counts.count(), sum(count for _, count in top), zlib.crc32(listing.encode())]


def grep(sc: SparkContext, data: str, out: str) -> Digest:
    return [sc.textFile(f"{data}/text.txt", PARTITIONS).filter(lambda line: "qu" in line).count()]


def sort(sc: SparkContext, data: str, out: str) -> None:
    (
        sc.textFile(f"{data}/records.txt", PARTITIONS)
        .map(lambda line: (line[:10], line[10:]))
        .sortByKey(numPartitions=PARTITIONS)
        .map(lambda kv: kv[0] + kv[1])
        .saveAsTextFile(out)
    )


def join(sc: SparkContext, data: str, out: str) -> Digest:
    orders = (
        sc.textFile(f"{data}/orders.csv", PARTITIONS)
        .map(lambda line: line.split(","))
        .map(lambda f: (int(f[1]), int(f[2])))
    )
    customers = (
        sc.textFile(f"{data}/customers.csv", PARTITIONS)
        .map(lambda line: line.split(","))
        .map(lambda f: (int(f[0]), f[1]))
    )
    revenue = (
        orders.join(customers, PARTITIONS)
        .map(lambda kv: (kv[1][1], kv[1][0]))
        .reduceByKey(add, PARTITIONS)
        .collect()
    )
    return [cents for _, cents in sorted(revenue)]


def count_sessions(visits: Iterable[tuple[int, str]]) -> int:
    times = [ts for ts, _ in sorted(visits, key=lambda visit: visit[0])]
    return 1 + sum(1 for a, b in itertools.pairwise(times) if b - a > 1800)


def sessions(sc: SparkContext, data: str, out: str) -> Digest:
    users, total = (
        sc.textFile(f"{data}/events.jsonl", PARTITIONS)
        .map(json.loads)
        .map(lambda e: (e["user"], (e["ts"], e["url"])))
        .groupByKey(PARTITIONS)
        .map(lambda kv: (1, count_sessions(kv[1])))
        .reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    )
    return [users, total]


def contributions(entry: tuple[list[int], float]) -> list[tuple[int, float]]:
    targets, rank = entry
    share = rank / len(targets)
    return [(target, share) for target in targets]


def pagerank(sc: SparkContext, data: str, out: str) -> Digest:
    links = (
        sc.textFile(f"{data}/edges.txt", PARTITIONS)
        .map(lambda line: line.split(" "))
        .map(lambda f: (int(f[0]), int(f[1])))
        .groupByKey(PARTITIONS)
        .mapValues(list)
        .cache()
    )
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(ITERATIONS):
        ranks = (
            links.join(ranks, PARTITIONS)
            .values()
            .flatMap(contributions)
            .reduceByKey(add, PARTITIONS)
            .mapValues(lambda total: 0.15 + 0.85 * total)
        )
    result = ranks.collect()
    best, best_rank = max(result, key=lambda kv: (kv[1], -kv[0]))
    return [len(result), milli(sum(rank for _, rank in result)), best, milli(best_rank)]


def kmeans(sc: SparkContext, data: str, out: str) -> Digest:
    import numpy as np

    points = (
        sc.textFile(f"{data}/points.txt", PARTITIONS)
        .map(lambda line: np.array([float(x) for x in line.split(" ")]))
        .cache()
    )
    centres = np.array(points.take(8))
    for _ in range(ITERATIONS):
        shared = sc.broadcast(centres)
        sums = (
            points.map(lambda p: (int(((shared.value - p) ** 2).sum(axis=1).argmin()), (p, 1)))  # noqa: B023
            .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]), PARTITIONS)
            .collectAsMap()
        )
        shared.unpersist()
        centres = np.array([sums[k][0] / sums[k][1] if k in sums else centres[k] for k in range(8)])
    return [sums[k][1] if k in sums else 0 for k in range(8)] + [milli(np.abs(centres).sum())]


def tiny_jobs(sc: SparkContext, data: str, out: str) -> Digest:
    return [sum(sc.parallelize(range(i + 2), 2).map(lambda x: x + 1).count() for i in range(200))]


def many_tasks(sc: SparkContext, data: str, out: str) -> Digest:
    return [sc.parallelize(range(2000), 2000).map(lambda x: x + 1).reduce(add)]


def wide_shuffle(sc: SparkContext, data: str, out: str) -> Digest:
    keys, total = (
        sc.parallelize(range(160_000), 400)
        .map(lambda x: (x % 40_000, x))
        .reduceByKey(add, 400)
        .map(lambda kv: (1, kv[0] * kv[1]))
        .reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    )
    return [keys, total]


if __name__ == "__main__":
    data_workloads = [wordcount, grep, sort, join, sessions, pagerank, kmeans]
    main([*data_workloads, startup, tiny_jobs, many_tasks, wide_shuffle])
