"""Transformations that call a function on the records of each partition."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")


def map(self: RDD[T], f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
    """Applies a function to each record.

    >>> sc.range(3).map(str).collect()
    ['0', '1', '2']
    """
    return self._step("map", f, preservesPartitioning)


def flatMap(
    self: RDD[T], f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Replaces each record with all that a function makes of it.

    >>> sc.parallelize(["to be", "or"]).flatMap(str.split).collect()
    ['to', 'be', 'or']
    """
    return self._step("flat_map", f, preservesPartitioning)


def filter(self: RDD[T], f: Callable[[T], object]) -> RDD[T]:
    """Keeps the records that pass a test.

    >>> sc.range(5).filter(lambda n: n % 2).collect()
    [1, 3]
    """
    return self._step("filter", f, keeps_keys=True)


def without_index(
    f: Callable[[Iterator[T]], Iterable[U]], index: int, records: Iterator[T]
) -> Iterable[U]:
    """Calls a function of a partition's records alone."""
    return f(records)


def mapPartitions(
    self: RDD[T], f: Callable[[Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Replaces each partition with all that a function makes of an iterator over it.

    >>> sc.range(4, numSlices=2).mapPartitions(lambda numbers: [sum(numbers)]).collect()
    [1, 5]
    """
    return self._step("partitions", partial(without_index, f), preservesPartitioning)


def mapPartitionsWithIndex(
    self: RDD[T], f: Callable[[int, Iterator[T]], Iterable[U]], preservesPartitioning: bool = False
) -> RDD[U]:
    """Like `mapPartitions`, with each partition's index first.

    >>> sc.range(4, numSlices=2).mapPartitionsWithIndex(lambda i, rows: rows if i else []).collect()
    [2, 3]
    """
    return self._step("partitions", f, preservesPartitioning)


def _as_one(f: Callable[[Iterator[T]], U], index: int, records: Iterator[T]) -> list[U]:
    return [f(records)]


def summarize(rdd: RDD[T], f: Callable[[Iterator[T]], U]) -> RDD[U]:
    """One record for each partition: what a function makes of it."""
    return rdd._step("partitions", partial(_as_one, f))


def glom(self: RDD[T]) -> RDD[list[T]]:
    """Each partition as one list.

    >>> sc.range(4, numSlices=2).glom().collect()
    [[0, 1], [2, 3]]
    """
    return summarize(self, list)


def keyBy(self: RDD[T], f: Callable[[T], K]) -> RDD[tuple[K, T]]:
    """Pairs each record with a key that a function makes of it.

    >>> sc.parallelize(["flint"]).keyBy(len).collect()
    [(5, 'flint')]
    """
    return self._step("key_by", f)


def keys(self: RDD[tuple[K, Any]]) -> RDD[K]:
    """The first of each pair.

    >>> sc.parallelize([("a", 1)]).keys().collect()
    ['a']
    """
    return self._step("item", 0)


def values(self: RDD[tuple[Any, T]]) -> RDD[T]:
    """The second of each pair.

    >>> sc.parallelize([("a", 1)]).values().collect()
    [1]
    """
    return self._step("item", 1)


def mapValues(self: RDD[tuple[K, T]], f: Callable[[T], U]) -> RDD[tuple[K, U]]:
    """Applies a function to each value. Keys stay in their partitions, and are known to.

    >>> sc.parallelize([("a", "flint")]).mapValues(len).collect()
    [('a', 5)]
    """
    return self._step("map_values", f, keeps_keys=True)


def flatMapValues(self: RDD[tuple[K, T]], f: Callable[[T], Iterable[U]]) -> RDD[tuple[K, U]]:
    """Pairs each key with all that a function makes of its value.

    >>> sc.parallelize([("a", 2)]).flatMapValues(range).collect()
    [('a', 0), ('a', 1)]
    """
    return self._step("flat_map_values", f, keeps_keys=True)


def fixed_seed(seed: int | None) -> int:
    """The user's seed, or one drawn now, so that every action sees the same sample."""
    return _native.random_seed() if seed is None else operator.index(seed)


def sample(self: RDD[T], withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
    """Keeps each record with the probability `fraction`, or with replacement that often on average.

    >>> sc.range(100, numSlices=4).sample(False, 0.1, 81).take(4)
    [4, 26, 39, 41]
    """
    sampling = _native.sampling(bool(withReplacement), fraction)
    return self._step("sample", (fixed_seed(seed), sampling), keeps_keys=True)


def sampleByKey(
    self: RDD[tuple[K, T]],
    withReplacement: bool,
    fractions: Mapping[K, float],
    seed: int | None = None,
) -> RDD[tuple[K, T]]:
    """Like `sample`, with a fraction for each key. A key with none raises `KeyError`.

    >>> sc.parallelize([("a", 1), ("b", 2)]).sampleByKey(False, {"a": 0, "b": 1}).collect()
    [('b', 2)]
    """
    for fraction in fractions.values():
        _native.sampling(bool(withReplacement), fraction)
    return self._step(
        "sample_by_key", (fixed_seed(seed), bool(withReplacement), fractions), keeps_keys=True
    )


def randomSplit(self: RDD[T], weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
    """Puts each record in one of several RDDs, with odds in proportion to `weights`.

    >>> train, test = sc.range(100).randomSplit([8, 2])
    >>> train.count() + test.count()
    100
    """
    seed, parts = fixed_seed(seed), []
    for sampling in _native.split_samplings(list(weights)):
        parts.append(self._step("sample", (seed, sampling), keeps_keys=True))
    return parts
