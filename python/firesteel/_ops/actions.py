"""Actions that fold records or bring them to the driver.

Each partition is folded from left to right, and then the results in the order of their partitions,
so an action gives the same answer every time.
"""

from __future__ import annotations

import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native
from firesteel._ops.narrow import fixed_seed, summarize

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")


def collect(self: RDD[T]) -> list[T]:
    """All records, in order. They must fit in `spark.driver.maxResultSize`.

    >>> sc.range(3).collect()
    [0, 1, 2]
    """
    return self._collect()


def collectWithJobGroup(
    self: RDD[T], groupId: str, description: str, interruptOnCancel: bool = False
) -> list[T]:
    """`SparkContext.setJobGroup`, and then `collect`."""
    self.ctx.setJobGroup(groupId, description, interruptOnCancel)
    return self._collect()


def toLocalIterator(self: RDD[T], prefetchPartitions: bool = False) -> Iterator[T]:
    """All records, in order, with a job for each partition as the iterator reaches it.

    With `prefetchPartitions`, the next partition is computed while this one is being read.

    >>> next(sc.range(5, 9).toLocalIterator())
    5
    """
    native, site = self._job()
    return itertools.chain.from_iterable(native.local_batches(site, bool(prefetchPartitions)))


def take(self: RDD[T], num: int) -> list[T]:
    """The first `num` records. No function runs for records beyond them in their partition.

    >>> sc.range(10**12).take(3)
    [0, 1, 2]
    """
    native, site = self._job()
    return native.take(site, max(num, 0))


def first(self: RDD[T]) -> T:
    """The first record.

    >>> sc.range(5, 9).first()
    5
    """
    for record in take(self, 1):
        return record
    raise ValueError("RDD is empty")


def isEmpty(self: RDD[Any]) -> bool:
    """Whether there are no records. It computes as little as it can.

    >>> sc.parallelize([], 2).isEmpty()
    True
    """
    return not take(self.map(id), 1)


def takeSample(self: RDD[T], withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
    """Exactly `num` records in random order, or all of them if there are no more to be had.

    >>> sc.range(100, numSlices=4).takeSample(False, 5, 1)
    [61, 29, 93, 92, 55]
    """
    if num < 0:
        raise ValueError("Sample size cannot be negative.")
    if num > 2**62:
        raise ValueError("Sample size cannot be greater than 2**62.")

    def gather(sample: object) -> list[T]:
        return collect(self if sample is None else self._step("sample", sample))

    return _native.take_sample(count(self), num, bool(withReplacement), fixed_seed(seed), gather)


def count(self: RDD[Any]) -> int:
    """The number of records.

    >>> sc.range(9).count()
    9
    """
    if self._plan.step is not None:
        return sum(collect(self._step("count", None)))
    native, site = self._job()
    return native.count(site)


def _drain(rdd: RDD[Any]) -> None:
    # Counting keeps what the function returns from being turned into a batch.
    native, site = rdd._step("count", None)._job()
    native.drain(site)


def foreach(self: RDD[T], f: Callable[[T], object]) -> None:
    """Calls a function with each record, in the workers. See `Accumulator` for an example."""
    _drain(self.map(f))


def _run_to_end(f: Callable[[Iterator[T]], object], records: Iterator[T]) -> Iterable[object]:
    # A generator function does nothing until it is iterated.
    result = f(records)
    return result if isinstance(result, Iterable) else ()


def foreachPartition(self: RDD[T], f: Callable[[Iterator[T]], object]) -> None:
    """Calls a function with an iterator over each partition, in the workers.

    >>> batches = sc.accumulator(0)
    >>> sc.range(9, numSlices=3).foreachPartition(lambda records: batches.add(1))
    >>> batches.value
    3
    """
    _drain(self.mapPartitions(partial(_run_to_end, f)))


def _fold(f: Callable[[U, T], U], zero: U, records: Iterable[T]) -> U:
    try:
        return functools.reduce(f, records, zero)
    except StopIteration as error:
        raise RuntimeError("a function raised StopIteration") from error


def _reduce(f: Callable[[T, T], T], records: Iterable[T]) -> list[T]:
    records = iter(records)
    return [_fold(f, first, records) for first in itertools.islice(records, 1)]


def only_result(
    rdd: RDD[T],
    reduce_some: Callable[[Iterable[T]], list[T]],
    depth: int = 1,
    empty: str = "Can not reduce() empty RDD",
) -> T:
    """Applies a function that turns records into one or none, to partitions and then to results."""
    if depth < 1:
        raise ValueError(f"a tree's depth must be 1 or more, not {depth}")
    partials = rdd.mapPartitions(reduce_some)
    for level in _native.tree_levels(rdd.getNumPartitions(), depth):
        partials = _funnel(partials, level).mapPartitions(reduce_some)
    for result in reduce_some(collect(partials)):
        return result
    raise ValueError(empty)


def _funnel(rdd: RDD[T], partitions: int) -> RDD[T]:
    return rdd._derive(lambda site, feed: feed.rdd(site).funnel(site, partitions), is_shuffle=True)


def reduce(self: RDD[T], f: Callable[[T, T], T]) -> T:
    """Reduces the records with an associative function.

    >>> sc.range(1, 5).reduce(lambda a, b: a * b)
    24
    """
    return only_result(self, partial(_reduce, f))


def treeReduce(self: RDD[T], f: Callable[[T, T], T], depth: int = 2) -> T:
    """Like `reduce`, but executors merge the partitions' results in up to `depth` levels.

    >>> sc.range(100, numSlices=20).treeReduce(max)
    99
    """
    return only_result(self, partial(_reduce, f), depth, "Cannot reduce empty RDD.")


def aggregate(
    self: RDD[T], zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]
) -> U:
    """Adds each partition's records to a copy of `zeroValue`, and merges the results into another.

    >>> sc.parallelize(["fire", "steel"]).aggregate(0, lambda n, word: n + len(word), int.__add__)
    9
    """
    partials = collect(summarize(self, partial(_fold, seqOp, zeroValue)))
    return _fold(combOp, copy.deepcopy(zeroValue), partials)


def fold(self: RDD[T], zeroValue: T, op: Callable[[T, T], T]) -> T:
    """Like `aggregate`, with one function.

    >>> sc.range(1, 5).fold(1, lambda a, b: a * b)
    24
    """
    return aggregate(self, zeroValue, op, op)


def treeAggregate(
    self: RDD[T],
    zeroValue: U,
    seqOp: Callable[[U, T], U],
    combOp: Callable[[U, U], U],
    depth: int = 2,
) -> U:
    """Like `aggregate`, with the results merged as in `treeReduce` and no last `zeroValue`.

    >>> sc.range(100, numSlices=20).treeAggregate(0, max, max)
    99
    """
    if self.getNumPartitions() == 0:
        return copy.deepcopy(zeroValue)
    return treeReduce(summarize(self, partial(_fold, seqOp, zeroValue)), combOp, depth)
