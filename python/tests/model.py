"""A plain in-memory model of the RDD methods that the random pipelines use."""

import functools
import itertools


def slices(items, count):
    return [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]


def flatten(lists):
    return list(itertools.chain.from_iterable(lists))


def group(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


class Values(list):
    data = None


class Model:
    def __init__(self, partitions=()):
        self.partitions = [list(partition) for partition in partitions]

    def parallelize(self, items, count):
        size = max(1, min(len(items) // count, 1024))
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        return Model(map(flatten, slices(batches, count)))

    def collect(self):
        return flatten(self.partitions)

    def cache(self):
        return self

    def mapPartitions(self, f):
        return Model(map(f, self.partitions))

    def glom(self):
        return self.mapPartitions(lambda records: [records])

    def map(self, f):
        return self.mapPartitions(lambda records: map(f, records))

    def filter(self, f):
        return self.mapPartitions(lambda records: filter(f, records))

    def flatMapValues(self, f):
        return self.mapPartitions(lambda pairs: [(k, w) for k, v in pairs for w in f(v)])

    def mapValues(self, f):
        return self.flatMapValues(lambda value: [f(value)])

    def union(self, other):
        return Model(self.partitions + other.partitions)

    def coalesce(self, count):
        return Model(map(flatten, slices(self.partitions, count)))

    def zipWithIndex(self):
        indices = itertools.count()
        return self.map(lambda record: (record, next(indices)))

    def sortBy(self, key, ascending=True):
        return Model([sorted(self.collect(), key=key, reverse=not ascending)])

    def sortByKey(self, ascending, count):
        return self.sortBy(lambda pair: pair[0], ascending)

    def partitionBy(self, count, f):
        placed = group((f(pair[0]) % count, pair) for pair in self.collect())
        return Model(placed.get(index, []) for index in range(count))

    def _group_locally(self):
        return self.mapPartitions(lambda pairs: group(pairs).items())

    def groupByKey(self, count, f):
        return self.partitionBy(count, f)._group_locally()

    def _combine(self, first, merge, count, f):
        partial = self._group_locally().mapValues(first)
        return partial.groupByKey(count, f).mapValues(
            lambda states: functools.reduce(merge, states)
        )

    def reduceByKey(self, op, count, f):
        return self._combine(lambda values: functools.reduce(op, values), op, count, f)

    def aggregateByKey(self, zero, add, merge, count, f):
        return self._combine(lambda values: functools.reduce(add, values, zero), merge, count, f)

    def cogroup(self, other, count):
        left, right = group(self.collect()), group(other.collect())
        return Model(
            [
                [
                    (key, (Values(left.get(key, [])), Values(right.get(key, []))))
                    for key in left | right
                ]
            ]
        )

    def _join(self, other, no_left, no_right):
        both = self.cogroup(other, 1)
        return both.flatMapValues(
            lambda sides: itertools.product(sides[0] or no_left, sides[1] or no_right)
        )

    def join(self, other, count):
        return self._join(other, [], [])

    def leftOuterJoin(self, other, count):
        return self._join(other, [], [None])

    def rightOuterJoin(self, other, count):
        return self._join(other, [None], [])

    def fullOuterJoin(self, other, count):
        return self._join(other, [None], [None])

    def subtractByKey(self, other, count):
        return self.cogroup(other, 1).flatMapValues(lambda sides: [] if sides[1] else sides[0])
