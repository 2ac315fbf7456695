"""Sorts, and actions that pick by order. All are stable: equal records keep their order."""

from __future__ import annotations

import builtins
import heapq
import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel._native import portable_hash
from firesteel._ops.actions import only_result
from firesteel._ops.keyed import PartitionFunction, partition_count

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
K = TypeVar("K")

SortKey = Callable[[T], Any] | None


def _by_key_of_key(keyfunc: Callable[[K], Any], pair: tuple[K, T]) -> tuple[Any, tuple[K, T]]:
    key, value = pair
    return keyfunc(key), (key, value)


def sortByKey(
    self: RDD[tuple[K, T]],
    ascending: bool | None = True,
    numPartitions: int | None = None,
    keyfunc: SortKey[K] = None,
) -> RDD[tuple[K, T]]:
    """Sorts by key, or by `keyfunc(key)`, into partitions of about the same size.

    >>> sc.parallelize([("b", 1), ("a", 2)]).sortByKey().collect()
    [('a', 2), ('b', 1)]
    """
    if keyfunc is not None:
        return sortByKey(
            self.map(partial(_by_key_of_key, keyfunc)), ascending, numPartitions
        ).values()
    count = partition_count(self, numPartitions)
    return self._derive(
        lambda site, feed: feed.pairs(site).sort(count, not ascending), is_shuffle=True
    )


def sortBy(
    self: RDD[T],
    keyfunc: Callable[[T], Any],
    ascending: bool = True,
    numPartitions: int | None = None,
) -> RDD[T]:
    """Sorts by a key that a function makes of each record.

    >>> sc.range(-2, 2).sortBy(abs).collect()
    [0, -1, 1, -2]
    """
    return sortByKey(self.keyBy(keyfunc), ascending, numPartitions).values()


def repartitionAndSortWithinPartitions(
    self: RDD[tuple[K, T]],
    numPartitions: int | None = None,
    partitionFunc: PartitionFunction = portable_hash,
    ascending: bool = True,
    keyfunc: SortKey[K] = None,
) -> RDD[tuple[K, T]]:
    """Like `partitionBy`, and sorts each partition by key, or by `keyfunc(key)`.

    >>> sc.range(3, -1, -1).keyBy(int).repartitionAndSortWithinPartitions(2).keys().glom().collect()
    [[0, 2], [1, 3]]
    """
    placed: RDD[Any] = self.partitionBy(numPartitions, partitionFunc)
    if keyfunc is not None:
        placed = placed.map(partial(_by_key_of_key, keyfunc), preservesPartitioning=True)
    ordered = placed._derive(
        lambda site, feed: feed.pairs(site).sort_locally(not ascending),
        is_shuffle=False,
        partition_function=partitionFunc,
    )
    return ordered if keyfunc is None else ordered._step("item", 1, keeps_keys=True)


def _pick(rdd: RDD[T], pick: Callable[..., list[T]], count: int, key: SortKey[T]) -> list[T]:
    if count < 0:
        raise ValueError(f"cannot take {count} records")
    return pick(count, rdd.mapPartitions(partial(pick, count, key=key)).collect(), key=key)


def takeOrdered(self: RDD[T], num: int, key: SortKey[T] = None) -> list[T]:
    """The `num` least records, in order.

    >>> sc.parallelize([3, 1, 2]).takeOrdered(2)
    [1, 2]
    """
    return _pick(self, heapq.nsmallest, num, key)


def top(self: RDD[T], num: int, key: SortKey[T] = None) -> list[T]:
    """The `num` greatest records, greatest first.

    >>> sc.parallelize([3, 1, 2]).top(2)
    [3, 2]
    """
    return _pick(self, heapq.nlargest, num, key)


def _extreme(pick: Callable[..., T], key: SortKey[T], records: Iterable[T]) -> list[T]:
    records = iter(records)
    return [
        pick(itertools.chain([first], records), key=key) for first in itertools.islice(records, 1)
    ]


def min(self: RDD[T], key: SortKey[T] = None) -> T:
    """The least record.

    >>> sc.parallelize(["steel", "fire"]).min(key=len)
    'fire'
    """
    return only_result(self, partial(_extreme, builtins.min, key))


def max(self: RDD[T], key: SortKey[T] = None) -> T:
    """The greatest record.

    >>> sc.parallelize([3, 1, 2]).max()
    3
    """
    return only_result(self, partial(_extreme, builtins.max, key))
