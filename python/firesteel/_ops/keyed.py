"""Operators that bring equal keys together.

All keep an order: a key's values come as they were in the input, and the keys of a partition as
they were first seen.
"""

from __future__ import annotations

import copy
import operator
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native
from firesteel._native import portable_hash
from firesteel._pickling import capture
from firesteel._plan import Trace
from firesteel.resultiterable import ResultIterable

if TYPE_CHECKING:
    from firesteel.rdd import RDD

K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")
D = TypeVar("D", bound=dict[Any, Any])

PartitionFunction = Callable[[Any], int]


def partition_count(rdd: RDD[Any], asked: int | None) -> int | None:
    """Checks a number of partitions now. None stands for the default, which is worked out later."""
    return None if asked is None else rdd.ctx._application.partition_count(asked)


def target(
    rdd: RDD[Any], count: int | None, function: PartitionFunction
) -> tuple[int | None, _native.Pickled | None]:
    """How the engine is to partition the result of a keyed operator."""
    return partition_count(rdd, count), None if function is portable_hash else capture(function)


def partitionBy(
    self: RDD[tuple[K, V]],
    numPartitions: int | None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """Moves each pair to partition `partitionFunc(key) % numPartitions`, unless all are there.

    >>> sc.range(4).keyBy(int).partitionBy(2).keys().glom().collect()
    [[0, 2], [1, 3]]
    """
    if self._plan.partition_function == partitionFunc and self.partitioner == (
        numPartitions,
        partitionFunc,
    ):
        return self
    layout = target(self, numPartitions, partitionFunc)
    return self._derive(
        lambda site, feed: feed.pairs(site).partition_by(layout),
        is_shuffle=True,
        partition_function=partitionFunc,
    )


def _plus(a: Any, b: Any) -> Any:
    return a + b


def _is_plus(function: object) -> bool:
    """Whether a function only adds its arguments, which the engine does itself for numbers."""
    if not isinstance(function, FunctionType):
        return function is operator.add or function is operator.iadd
    code, model = function.__code__, _plus.__code__
    return (code.co_code, code.co_argcount, len(code.co_varnames)) == (model.co_code, 2, 2)


def combineByKey(
    self: RDD[tuple[K, V]],
    createCombiner: Callable[[V], U] | None,
    mergeValue: Callable[[U, V], U],
    mergeCombiners: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, U]]:
    """Folds each key's values within each partition, from the first on, and merges the folds.

    >>> pairs = sc.parallelize([("a", 1), ("a", 2)])
    >>> pairs.combineByKey(str, lambda text, n: text + str(n), str.__add__).collect()
    [('a', '12')]
    """
    layout = target(self, numPartitions, partitionFunc)
    first = capture((createCombiner, mergeValue, _is_plus(mergeValue)))
    merge = capture((None, mergeCombiners, _is_plus(mergeCombiners)))
    combined = self._derive(
        lambda site, feed: feed.pairs(site, for_fold=True).combine(layout, first, merge),
        is_shuffle=True,
        partition_function=partitionFunc,
    )
    plan = combined._plan
    plan.trace = Trace(first, (("fold", plan.site),), (plan.trace,))
    return combined


def reduceByKey(
    self: RDD[tuple[K, V]],
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """Reduces each key's values with an associative function, first within each partition.

    >>> sc.parallelize([("a", 1), ("a", 2)]).reduceByKey(max).collect()
    [('a', 2)]
    """
    return combineByKey(self, None, func, func, numPartitions, partitionFunc)


def _add_to_zero(zero: U, add: Callable[[U, V], U], value: V) -> U:
    return add(copy.deepcopy(zero), value)


def aggregateByKey(
    self: RDD[tuple[K, V]],
    zeroValue: U,
    seqFunc: Callable[[U, V], U],
    combFunc: Callable[[U, U], U],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, U]]:
    """Like `combineByKey`, starting each key in each partition from a copy of `zeroValue`.

    >>> pairs = sc.parallelize([("a", 1), ("a", 2)])
    >>> pairs.aggregateByKey(set(), lambda seen, n: seen | {n}, set.union).collect()
    [('a', {1, 2})]
    """
    start = partial(_add_to_zero, zeroValue, seqFunc)
    return combineByKey(self, start, seqFunc, combFunc, numPartitions, partitionFunc)


def foldByKey(
    self: RDD[tuple[K, V]],
    zeroValue: V,
    func: Callable[[V, V], V],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, V]]:
    """Like `aggregateByKey`, with one function.

    >>> sc.parallelize([("a", -1)]).foldByKey(0, max).collect()
    [('a', 0)]
    """
    return aggregateByKey(self, zeroValue, func, func, numPartitions, partitionFunc)


def groupByKey(
    self: RDD[tuple[K, V]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, ResultIterable[V]]]:
    """Each key with all its values. Where a reduction will do, that shuffles far less.

    >>> sc.parallelize([("a", 1), ("a", 2)]).groupByKey().mapValues(list).collect()
    [('a', [1, 2])]
    """
    layout = target(self, numPartitions, partitionFunc)
    groups = self._derive(
        lambda site, feed: feed.pairs(site).group(layout),
        is_shuffle=True,
        partition_function=partitionFunc,
    )
    return groups.mapValues(ResultIterable)


def groupBy(
    self: RDD[V],
    f: Callable[[V], K],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
) -> RDD[tuple[K, ResultIterable[V]]]:
    """Groups the records by a key that a function makes of each.

    >>> sc.range(5).groupBy(lambda n: n % 2).mapValues(list).collect()
    [(0, [0, 2, 4]), (1, [1, 3])]
    """
    return groupByKey(self.keyBy(f), numPartitions, partitionFunc)


def with_ones(rdd: RDD[K]) -> RDD[tuple[K, int]]:
    """Each record as a key, with the value 1."""
    return rdd._step("with_one", None)


def distinct(self: RDD[K], numPartitions: int | None = None) -> RDD[K]:
    """Each record once.

    >>> sc.parallelize([7, 7.0, 7]).distinct().collect()
    [7]
    """
    return reduceByKey(with_ones(self), operator.add, numPartitions).keys()


def _collect_into(rdd: RDD[Any], target: D) -> D:
    native, site = rdd._job()
    native.collect_into(site, target)
    return target


def collectAsMap(self: RDD[tuple[K, V]]) -> dict[K, V]:
    """The pairs as a dict. Of a key's values, the last stays.

    >>> sc.parallelize([("a", 1), ("a", 2)]).collectAsMap()
    {'a': 2}
    """
    return _collect_into(self, {})


def reduceByKeyLocally(self: RDD[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
    """Like `reduceByKey`, with the result as a dict in the driver.

    >>> sc.parallelize([("a", 1), ("a", 2)]).reduceByKeyLocally(max)
    {'a': 2}
    """
    return collectAsMap(reduceByKey(self, func, 1))


def countByValue(self: RDD[K]) -> defaultdict[K, int]:
    """How often each record occurs.

    >>> dict(sc.parallelize("aba").countByValue())
    {'a': 2, 'b': 1}
    """
    return _collect_into(reduceByKey(with_ones(self), operator.add, 1), defaultdict(int))


def countByKey(self: RDD[tuple[K, Any]]) -> defaultdict[K, int]:
    """How many pairs each key has.

    >>> dict(sc.parallelize([("a", 5), ("a", 7)]).countByKey())
    {'a': 2}
    """
    return countByValue(self.keys())


def _has_key(key: object, pair: tuple[object, object]) -> object:
    return pair[0] == key


def lookup(self: RDD[tuple[K, V]], key: K) -> list[V]:
    """The values of one key. If the RDD has a partitioner, only one partition is computed.

    >>> sc.parallelize([("a", 1), ("b", 2)]).lookup("b")
    [2]
    """
    partitions = None
    if self.partitioner is not None:
        native, site = self._job()
        partitions = native.partition_of(site, key)
    return self.filter(partial(_has_key, key)).values()._collect(partitions)
