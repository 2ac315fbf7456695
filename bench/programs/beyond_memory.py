"""Runs one job over more data than its memory budget, and prints one line of JSON.

docs/benchmarks.md defines each job and its digest.
"""

import json
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from operator import add
from typing import Any

from pyspark import SparkConf, SparkContext, StorageLevel

PARTITIONS = 8


def checksum(records: Iterable[str]) -> Iterator[tuple[int, int]]:
    count = crc = 0
    for record in records:
        count, crc = count + 1, zlib.crc32(record.encode(), crc)
    yield count, crc


def totals(pairs: Any) -> list[int]:
    return list(pairs.reduce(lambda a, b: (a[0] + b[0], a[1] + b[1])))


def skewed(line: str) -> tuple[str, str]:
    return "hot" if ord(line[0]) % 2 else line[:3], line


def sort(lines: Any) -> list[int]:
    keys = lines.map(lambda line: (line[:10], line[10:])).sortByKey(numPartitions=PARTITIONS).keys()
    return totals(keys.coalesce(1).mapPartitions(checksum))


def reduce(lines: Any) -> list[int]:
    counts = lines.map(lambda line: (line, 1)).reduceByKey(add, PARTITIONS)
    return totals(counts.map(lambda kv: (1, kv[1])))


def group(lines: Any) -> list[int]:
    groups = lines.map(skewed).groupByKey(PARTITIONS)
    return totals(groups.values().flatMap(checksum))


def join(lines: Any) -> list[int]:
    pairs = lines.map(skewed)
    names = pairs.keys().distinct(PARTITIONS).map(lambda key: (key, len(key)))
    return totals(pairs.join(names, PARTITIONS).map(lambda kv: (1, len(kv[1][0]) + kv[1][1])))


def cache(lines: Any) -> list[int]:
    kept = lines.persist(StorageLevel.MEMORY_AND_DISK)
    return [kept.count(), kept.map(len).sum()]


def main() -> None:
    name, path, master, memory = sys.argv[1:]
    job = {job.__name__: job for job in (sort, reduce, group, join, cache)}[name]
    with SparkContext(master, name, conf=SparkConf().set("spark.executor.memory", memory)) as sc:
        start = time.perf_counter()
        digest = job(sc.textFile(path, PARTITIONS))
        seconds = time.perf_counter() - start
    print(json.dumps({"name": name, "job_seconds": seconds, "digest": digest}))


if __name__ == "__main__":
    main()
