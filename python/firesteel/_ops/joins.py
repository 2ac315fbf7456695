"""Transformations that match the keys of two RDDs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native
from firesteel._native import portable_hash
from firesteel._ops.keyed import target, with_ones
from firesteel._plan import Feed, Site
from firesteel.resultiterable import ResultIterable

if TYPE_CHECKING:
    from firesteel.rdd import RDD

K = TypeVar("K")
V = TypeVar("V")
W = TypeVar("W")


def _match(left: RDD[Any], right: RDD[Any], count: int | None, kind: str | None) -> RDD[Any]:
    """A join of some kind, or with none a cogroup."""
    function: Callable[[Any], Any] = left._plan.partition_function or portable_hash
    if function != right._plan.partition_function:
        function = portable_hash
    layout = target(left, count, function)

    def build(site: Site, left: Feed, right: Feed) -> _native.Rdd:
        ours, theirs = left.pairs(site), right.pairs(site)
        return ours.cogroup(layout, theirs) if kind is None else ours.join(layout, theirs, kind)

    return left._derive(build, right, is_shuffle=True, partition_function=function)


def join(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, W]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, W]]]:
    """Pairs each value with each value that its key has in `other`.

    >>> sc.parallelize([(1, "a"), (2, "b")]).join(sc.parallelize([(1, "x")])).collect()
    [(1, ('a', 'x'))]
    """
    return _match(self, other, numPartitions, "inner")


def leftOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, W]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V, W | None]]]:
    """Like `join`, and keeps the pairs whose key is not in `other`.

    >>> sc.parallelize([(2, "b")]).leftOuterJoin(sc.parallelize([(1, "x")])).collect()
    [(2, ('b', None))]
    """
    return _match(self, other, numPartitions, "left")


def rightOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, W]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, W]]]:
    """Like `join`, and keeps the pairs of `other` whose key is not in this RDD.

    >>> sc.parallelize([(2, "b")]).rightOuterJoin(sc.parallelize([(1, "x")])).collect()
    [(1, (None, 'x'))]
    """
    return _match(self, other, numPartitions, "right")


def fullOuterJoin(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, W]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[V | None, W | None]]]:
    """Like `join`, and keeps the unmatched pairs of both RDDs.

    >>> sc.parallelize([(2, "b")]).fullOuterJoin(sc.parallelize([(1, "x")])).collect()
    [(1, (None, 'x')), (2, ('b', None))]
    """
    return _match(self, other, numPartitions, "full")


def _both_iterable(sides: tuple[list[V], list[W]]) -> tuple[ResultIterable[V], ResultIterable[W]]:
    return ResultIterable(sides[0]), ResultIterable(sides[1])


def cogroup(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, W]], numPartitions: int | None = None
) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[W]]]]:
    """Each key of either RDD, with all its values in this one and all in `other`.

    >>> both = sc.parallelize([(1, "a"), (1, "b")]).cogroup(sc.parallelize([(1, "x")]))
    >>> both.mapValues(lambda sides: [list(side) for side in sides]).collect()
    [(1, [['a', 'b'], ['x']])]
    """
    return _match(self, other, numPartitions, None).mapValues(_both_iterable)


def _tag(side: int, value: V) -> tuple[int, V]:
    return side, value


def _by_side(count: int, tagged: Iterable[tuple[int, Any]]) -> tuple[ResultIterable[Any], ...]:
    sides: list[list[Any]] = [[] for _ in range(count)]
    for side, value in tagged:
        sides[side].append(value)
    return tuple(map(ResultIterable, sides))


def groupWith(
    self: RDD[tuple[K, Any]], other: RDD[tuple[K, Any]], *others: RDD[tuple[K, Any]]
) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
    """Like `cogroup`, of any number of RDDs.

    >>> rdd = sc.parallelize([(1, "a")])
    >>> rdd.groupWith(rdd + rdd, rdd).mapValues(lambda sides: list(map(len, sides))).collect()
    [(1, [1, 2, 1])]
    """
    if not others:
        return cogroup(self, other)
    tagged = []
    for side, rdd in enumerate((self, other, *others)):
        tagged.append(rdd.mapValues(partial(_tag, side)))
    return self.ctx.union(tagged).groupByKey().mapValues(partial(_by_side, len(tagged)))


def _no_value(value: object) -> None:
    return None


def subtractByKey(
    self: RDD[tuple[K, V]], other: RDD[tuple[K, Any]], numPartitions: int | None = None
) -> RDD[tuple[K, V]]:
    """The pairs whose key is not in `other`.

    >>> sc.parallelize([(1, "a"), (2, "b")]).subtractByKey(sc.parallelize([(1, "x")])).collect()
    [(2, 'b')]
    """
    return _match(self, other.mapValues(_no_value), numPartitions, "subtract")


def subtract(self: RDD[K], other: RDD[K], numPartitions: int | None = None) -> RDD[K]:
    """The records that are not in `other`, as often as they are in this RDD.

    >>> sc.parallelize([1, 1, 2]).subtract(sc.parallelize([2])).collect()
    [1, 1]
    """
    return _match(with_ones(self), with_ones(other), numPartitions, "subtract").keys()


def intersection(self: RDD[K], other: RDD[K]) -> RDD[K]:
    """The records that are in both RDDs, each once.

    >>> sc.parallelize([1, 2, 2]).intersection(sc.parallelize([2, 3])).collect()
    [2]
    """
    return _match(with_ones(self), with_ones(other), None, "intersect").keys()
