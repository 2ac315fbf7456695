"""Seeded random pipelines. As a script, it prints their results for whatever `pyspark` is."""

import random
import sys
import zlib
from operator import add

KEYS = [
    lambda n: n,
    lambda n: f"key number {n}" * (1 + n % 2),
    lambda n: (n % 7, str(n)),
    lambda n: n if n % 3 else float(n),
]


def blend(a, b):
    """Depends on the order of its arguments and on how they are bracketed, and stays short."""
    return zlib.crc32(repr((a, b)).encode())


def number(value):
    return zlib.crc32(repr(value).encode())


def by_number(key):
    return number(int(key) if isinstance(key, float) else key)


def random_pipeline(seed):
    """Some pairs, a number of partitions, and steps: each a method's name and a number."""
    rng = random.Random(seed)
    make_key = rng.choice(KEYS)
    length, keys = rng.choice([(12, 5), (40, 30), (3000, 2000), (3000, 25)])
    pairs = [(make_key(rng.randrange(keys)), rng.choice([n, n / 7])) for n in range(length)]
    other = [(make_key(rng.randrange(30)), n) for n in range(12)]
    steps = [(rng.choice(list(STEPS)), rng.randrange(1, 5)) for _ in range(rng.randrange(1, 6))]
    return pairs, other, rng.randrange(1, 5), steps


def joining(method):
    def step(rdd, other, n):
        joined = getattr(rdd, method)(other, n).mapValues(
            lambda sides: number([list(s) if hasattr(s, "data") else s for s in sides])
        )
        return in_one_order(joined)

    return step


def in_one_order(rdd):
    """Undoes a hash partitioner's choice of partitions, which the model does not know."""
    return rdd.sortBy(lambda pair: by_number(pair[0])).coalesce(1)


STEPS = {
    "mapValues": lambda rdd, other, n: rdd.mapValues(lambda v: v / n),
    "filter": lambda rdd, other, n: rdd.filter(lambda pair: number(pair) % (n + 1)),
    "flatMapValues": lambda rdd, other, n: rdd.flatMapValues(lambda v: [v] * (number(v) % 3)),
    "mapPartitions": lambda rdd, other, n: rdd.mapPartitions(lambda pairs: list(pairs)[::-1]),
    "union": lambda rdd, other, n: rdd.union(other),
    "cache": lambda rdd, other, n: rdd.cache(),
    "zipWithIndex": lambda rdd, other, n: rdd.zipWithIndex().map(lambda p: (p[0][0], p[1])),
    "sortByKey": lambda rdd, other, n: rdd.sortByKey(n % 2 == 0, n).coalesce(1),
    "partitionBy": lambda rdd, other, n: rdd.partitionBy(n, by_number),
    "sum": lambda rdd, other, n: rdd.reduceByKey(add, n, by_number),
    "reduceByKey": lambda rdd, other, n: rdd.reduceByKey(blend, n, by_number),
    "aggregateByKey": lambda rdd, other, n: rdd.aggregateByKey(n, blend, add, n, by_number),
    "groupByKey": lambda rdd, other, n: rdd.groupByKey(n, by_number).mapValues(
        lambda vs: number(list(vs))
    ),
    "subtractByKey": lambda rdd, other, n: in_one_order(rdd.subtractByKey(other, n)),
    **{
        m: joining(m)
        for m in ("join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin", "cogroup")
    },
}


def run_pipeline(sc, seed):
    """The result's partitions. `sc` may be a real context or the model."""
    pairs, other, partitions, steps = random_pipeline(seed)
    rdd, other = sc.parallelize(pairs, partitions), sc.parallelize(other, 2)
    for name, n in steps:
        # The last `map` forgets the partitioner, which the model does not track.
        rdd = STEPS[name](rdd, other, n).map(tuple)
    return rdd.glom().collect()


def samples(sc, seed):
    numbers = sc.parallelize(list(range(50 + seed)), 1 + seed % 4)
    return [
        numbers.sample(seed % 2 == 0, seed % 30 + 0.3, -seed).collect(),
        numbers.takeSample(seed % 2 == 0, seed, 2**40 + seed),
        numbers.randomSplit([1, 2, 3], seed)[1].collect(),
        numbers.map(lambda n: (str(n % 9), n)).groupByKey(3).mapValues(list).glom().collect(),
    ]


if __name__ == "__main__":
    from pyspark import SparkContext

    with SparkContext("local[2]") as context:
        for seed in range(int(sys.argv[1])):
            print(seed, number(run_pipeline(context, seed)), number(samples(context, seed)))
