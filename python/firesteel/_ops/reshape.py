"""Transformations of how records are spread over partitions, and of their places."""

from __future__ import annotations

import builtins
import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")


def union(self: RDD[T], other: RDD[U]) -> RDD[T | U]:
    """The records of this RDD and then those of `other`. `+` does the same.

    >>> (sc.range(2) + sc.range(1)).collect()
    [0, 1, 0]
    """
    if not hasattr(other, "_plan"):
        raise TypeError(f"cannot join an RDD with a {type(other).__name__}")
    both: list[RDD[T | U]] = [self, other]
    return self.ctx.union(both)


def coalesce(self: RDD[T], numPartitions: int, shuffle: bool = False) -> RDD[T]:
    """Joins neighbouring partitions until there are at most so many. With `shuffle`, repartitions.

    >>> sc.range(4, numSlices=4).coalesce(2).glom().collect()
    [[0, 1], [2, 3]]
    """
    count = self.ctx._application.partition_count(numPartitions)
    if shuffle:
        return self._derive(
            lambda site, feed: feed.rdd(site).repartition(site, count), is_shuffle=True
        )
    return self._derive(lambda site, feed: feed.rdd(site).coalesce(site, count), is_shuffle=False)


def repartition(self: RDD[T], numPartitions: int) -> RDD[T]:
    """Deals the records out evenly over so many partitions, by a shuffle.

    >>> sc.range(4, numSlices=1).repartition(2).glom().collect()
    [[0, 2], [1, 3]]
    """
    return self.coalesce(numPartitions, shuffle=True)


def cartesian(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    """Every pair of a record of this RDD and a record of `other`.

    >>> sc.range(2).cartesian(sc.parallelize("a")).collect()
    [(0, 'a'), (1, 'a')]
    """
    return self._derive(
        lambda site, a, b: a.rdd(site).cartesian(site, b.rdd(site)), other, is_shuffle=False
    )


def zip(self: RDD[T], other: RDD[U]) -> RDD[tuple[T, U]]:
    """Pairs the records in the same places. Each partition must have the same length in both.

    >>> sc.range(2).zip(sc.parallelize("ab")).collect()
    [(0, 'a'), (1, 'b')]
    """
    zipped = self._derive(
        lambda site, a, b: a.rdd(site).zip(site, b.rdd(site)), other, is_shuffle=False
    )
    # Different numbers of partitions are reported at the call.
    zipped.getNumPartitions()
    return zipped


def zipWithIndex(self: RDD[T]) -> RDD[tuple[T, int]]:
    """Pairs each record with its place in the whole RDD.

    >>> sc.parallelize("ab").zipWithIndex().collect()
    [('a', 0), ('b', 1)]
    """
    return self._derive(lambda site, feed: feed.rdd(site).zip_with_index(site), is_shuffle=True)


def _number(stride: int, index: int, records: Iterator[T]) -> Iterator[tuple[T, int]]:
    return builtins.zip(records, itertools.count(index, stride), strict=False)


def zipWithUniqueId(self: RDD[T]) -> RDD[tuple[T, int]]:
    """Pairs each record with a number that no other has. Unlike an index, that takes no shuffle.

    >>> sc.parallelize("abcd", 2).zipWithUniqueId().values().collect()
    [0, 2, 1, 3]
    """
    return self.mapPartitionsWithIndex(partial(_number, self.getNumPartitions()))


def pipe(
    self: RDD[object], command: str, env: Mapping[str, str] | None = None, checkCode: bool = False
) -> RDD[str]:
    """Sends each partition through a command, a line per record, and gives the lines it prints.

    The command is split into words as a shell would, but no shell runs it. `env` is its whole
    environment. Only with `checkCode` does an exit status other than 0 fail the job.

    >>> sc.range(9, 11).pipe("sed 's/^/#/'").collect()
    ['#9', '#10']
    """
    import shlex

    options = shlex.split(command), list((env or {}).items()), checkCode
    lines = self._step("text", None)
    return lines._derive(lambda site, feed: feed.rdd(site).pipe(site, *options), is_shuffle=False)
