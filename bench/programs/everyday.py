"""Ten PySpark programs in the styles that people write, each of which returns a digest.

The last three are built on things that run only in CPython.
"""

import csv
import datetime
import hashlib
import json
import math
import re
import zlib
from collections import Counter, namedtuple
from collections.abc import Iterable, Iterator
from operator import add, itemgetter
from typing import Any

from harness import main
from pyspark import SparkContext

PARTITIONS = 8
Request = namedtuple("Request", "host day method path status size")
STOP_WORDS = {"je", "dwiv", "ydx", "sqp", "jrqo", "kzwf"}
LOG_LINE = re.compile(r'^(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d{3}) (\S+)')


def crc(rows: Iterable[Any]) -> int:
    return zlib.crc32(repr(sorted(rows)).encode())


def parse_request(line: str) -> Request | None:
    parts = line.split()
    if len(parts) < 10:
        return None
    size = 0 if parts[9] == "-" else int(parts[9])
    day = parts[3].lstrip("[").split(":")[0]
    return Request(parts[0], day, parts[5].strip('"'), parts[6], int(parts[8]), size)


def access_log(sc: SparkContext, data: str, out: str, file: str = "access.log") -> list[int]:
    """Bytes and hits by day and section, through a parser that returns named tuples."""
    requests = sc.textFile(f"{data}/{file}", PARTITIONS).map(parse_request)
    traffic = (
        requests.filter(lambda r: r is not None and r.status < 400 and r.method == "GET")
        .map(lambda r: ((r.day, r.path.split("/")[1]), (r.size, 1)))
        .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
        .collect()
    )
    return [len(traffic), crc(traffic)]


def odd_log(sc: SparkContext, data: str, out: str) -> list[int]:
    """`access_log`, where one line in a hundred needs CPython."""
    return access_log(sc, data, out, "odd-access.log")


def bigrams(sc: SparkContext, data: str, out: str) -> list[int]:
    """The commonest pairs of adjacent words."""
    top = (
        sc.textFile(f"{data}/prose.txt", PARTITIONS)
        .map(lambda line: line.strip().lower().split())
        .flatMap(lambda words: [(words[i] + " " + words[i + 1], 1) for i in range(len(words) - 1)])
        .reduceByKey(lambda x, y: x + y)
        .filter(lambda pair: pair[1] > 1)
        .takeOrdered(50, key=lambda pair: (-pair[1], pair[0]))
    )
    return [crc(top)]


def postings(entry: tuple[str, int]) -> Iterator[tuple[str, int]]:
    line, number = entry
    for token in line.split():
        word = token.strip(".,!?").lower()
        if len(word) > 2 and word not in STOP_WORDS:
            yield word, number


def inverted_index(sc: SparkContext, data: str, out: str) -> list[int]:
    """For each word the lines that hold it, through a generator."""
    index = (
        sc.textFile(f"{data}/prose.txt", PARTITIONS)
        .zipWithIndex()
        .flatMap(postings)
        .groupByKey()
        .mapValues(lambda lines: sorted(set(lines)))
    )
    return [index.map(lambda kv: len(kv[1]) + kv[1][len(kv[1]) // 2]).sum()]


def components(sc: SparkContext, data: str, out: str) -> list[int]:
    """Three steps of label propagation."""
    edges = (
        sc.textFile(f"{data}/edges.txt", PARTITIONS)
        .map(lambda line: tuple(map(int, line.split())))
        .filter(lambda edge: edge[0] != edge[1])
        .cache()
    )
    labels = edges.keys().distinct().map(lambda node: (node, node))
    for _ in range(3):
        offers = edges.join(labels, PARTITIONS).map(lambda x: (x[1][0], x[1][1]))
        labels = offers.union(labels).reduceByKey(min, PARTITIONS)
    return [labels.values().sum()]


def to_order(line: str) -> dict[str, Any]:
    order_id, customer, cents, day = line.split(",")
    return {"id": order_id, "customer": int(customer), "amount": int(cents) / 100, "day": int(day)}


def dict_records(sc: SparkContext, data: str, out: str) -> list[int]:
    """The mean order by region and month, from dicts and a broadcast table."""
    customers = sc.textFile(f"{data}/customers.csv", PARTITIONS).map(lambda line: line.split(","))
    regions = sc.broadcast(customers.map(lambda row: (int(row[0]), row[1])).collectAsMap())
    means = (
        sc.textFile(f"{data}/orders.csv", PARTITIONS)
        .map(to_order)
        .filter(lambda order: order["amount"] >= 10.0)
        .map(
            lambda order: (
                f"{regions.value.get(order['customer'], 'unknown')}-{order['day'] // 31 + 1:02d}",
                order["amount"],
            )
        )
        .aggregateByKey(
            (0.0, 0),
            lambda acc, amount: (acc[0] + amount, acc[1] + 1),
            lambda a, b: (a[0] + b[0], a[1] + b[1]),
        )
        .mapValues(lambda acc: round(acc[0] / acc[1], 2))
        .collect()
    )
    return [len(means), crc(means)]


def json_funnel(sc: SparkContext, data: str, out: str) -> list[int]:
    """Distinct visitors by page, in working hours."""

    def in_working_hours(event: dict[str, Any]) -> bool:
        hour = event["ts"] % 86400 // 3600
        return bool(9 <= hour < 18 and event.get("status", 200) == 200)

    visitors = (
        sc.textFile(f"{data}/events.jsonl", PARTITIONS)
        .map(lambda line: json.loads(line))
        .filter(in_working_hours)
        .map(itemgetter("url", "user"))
        .distinct()
        .map(lambda visit: (visit[0].replace("/page/", "p"), 1))
        .reduceByKey(add)
        .sortBy(lambda kv: (-kv[1], kv[0]))
        .map(lambda kv: "%s\t%d" % (kv[0], kv[1]))  # noqa: UP031
        .take(100)
    )
    return [crc(visitors)]


def distances(sc: SparkContext, data: str, out: str) -> list[int]:
    """A histogram of the points' distances from one, in plain loops."""
    origin = [0.5 * i for i in range(16)]

    def distance(point: list[float]) -> float:
        total = 0.0
        for a, b in zip(point, origin):  # noqa: B905
            total += (a - b) ** 2
        return math.sqrt(total)

    counts = (
        sc.textFile(f"{data}/points.txt", PARTITIONS)
        .map(lambda line: [float(x) for x in line.split(" ")])
        .filter(lambda point: max(point) - min(point) > 10)
        .map(lambda point: int(distance(point)))
        .countByValue()
    )
    return [crc(counts.items())]


def regex_log(sc: SparkContext, data: str, out: str) -> list[int]:
    """Errors by weekday, with `re` and `datetime`."""

    def weekday(match: Any) -> int:
        return datetime.datetime.strptime(match.group(2)[:11], "%d/%b/%Y").weekday()

    errors = (
        sc.textFile(f"{data}/access.log", PARTITIONS)
        .map(LOG_LINE.match)
        .filter(lambda match: match and int(match.group(5)) >= 400)
        .map(lambda match: (weekday(match), 1))
        .reduceByKey(add)
    )
    return [crc(errors.collect())]


def anonymize(sc: SparkContext, data: str, out: str) -> list[int]:
    """Spending by hashed customer, with `csv` and `hashlib`."""
    spending = (
        sc.textFile(f"{data}/orders.csv", PARTITIONS)
        .mapPartitions(csv.reader)
        .map(lambda row: (hashlib.sha1(row[1].encode()).hexdigest()[:3], int(row[2])))
        .reduceByKey(add)
    )
    return [crc(spending.collect())]


class Profile:
    def __init__(self) -> None:
        self.letters: Counter[str] = Counter()

    def add(self, words: list[str]) -> "Profile":
        self.letters.update(word[0] for word in words)
        return self

    def merge(self, other: "Profile") -> "Profile":
        self.letters += other.letters
        return self


def profiles(sc: SparkContext, data: str, out: str) -> list[int]:
    """Initial letters by length of line, in objects that change."""
    by_length = (
        sc.textFile(f"{data}/prose.txt", PARTITIONS)
        .map(str.split)
        .keyBy(len)
        .aggregateByKey(Profile(), Profile.add, Profile.merge)
        .mapValues(lambda profile: sorted(profile.letters.items()))
    )
    return [crc(by_length.collect())]


if __name__ == "__main__":
    translatable = [access_log, bigrams, inverted_index, components, dict_records, json_funnel]
    main([*translatable, distances, odd_log, regex_log, anonymize, profiles])
