"""Statistics, exact and within a time limit."""

from __future__ import annotations

import bisect
import builtins
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel._ops.narrow import summarize
from firesteel.statcounter import StatCounter

if TYPE_CHECKING:
    from firesteel.rdd import RDD


class BoundedFloat(float):
    """An estimate, which lies from `low` to `high` with some `confidence`.

    >>> estimate = BoundedFloat(100.0, 0.95, 95.0, 105.0)
    >>> estimate, estimate.high
    (100.0, 105.0)
    """

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> BoundedFloat:
        """Makes one."""
        estimate = super().__new__(cls, mean)
        estimate.confidence, estimate.low, estimate.high = confidence, low, high
        return estimate

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedFloat, (float(self), self.confidence, self.low, self.high)


def sum(self: RDD[Any]) -> Any:
    """The sum of the records.

    >>> sc.range(5).sum()
    10
    """
    return functools.reduce(operator.add, summarize(self, builtins.sum).collect(), 0)


def stats(self: RDD[Any]) -> StatCounter:
    """The count, mean, spread and extremes of the records, in one pass.

    >>> sc.parallelize([1, 3]).stats()
    (count: 2, mean: 2.0, stdev: 1.0, max: 3.0, min: 1.0)
    """
    partials = summarize(self, StatCounter).collect()
    return functools.reduce(StatCounter.mergeStats, partials, StatCounter())


def mean(self: RDD[Any]) -> Any:
    """The mean of `stats`."""
    return stats(self).mean()


def variance(self: RDD[Any]) -> Any:
    """The variance of `stats`, with the records as a whole population."""
    return stats(self).variance()


def stdev(self: RDD[Any]) -> Any:
    """The square root of `variance`."""
    return stats(self).stdev()


def sampleVariance(self: RDD[Any]) -> Any:
    """The variance of `stats`, with the records as a sample."""
    return stats(self).sampleVariance()


def sampleStdev(self: RDD[Any]) -> Any:
    """The square root of `sampleVariance`."""
    return stats(self).sampleStdev()


def _is_comparable(value: object) -> bool:
    return value is not None and value == value


def _extremes(records: Iterator[Any]) -> list[Any]:
    extremes: list[Any] = []
    while batch := list(itertools.islice(records, 1024)):
        extremes = [min(extremes + batch), max(extremes + batch)]
    return extremes


def _even_edges(rdd: RDD[Any], buckets: int) -> list[Any]:
    if buckets < 1:
        raise ValueError(f"a histogram needs 1 bucket or more, not {buckets}")
    extremes = rdd.mapPartitions(_extremes).collect()
    if not extremes:
        raise ValueError("Can not reduce() empty RDD")
    least, greatest = min(extremes), max(extremes)
    if least == greatest or buckets == 1:
        return [least, greatest]
    width = (greatest - least) / buckets
    if math.isinf(width):
        raise ValueError("cannot spread buckets evenly up to an infinite value")
    if int(width) * buckets == greatest - least:
        width = int(width)
    return [least + i * width for i in range(buckets)] + [greatest]


def _count_buckets(edges: Sequence[Any], records: Iterable[Any]) -> list[int]:
    counts = [0] * (len(edges) - 1)
    least, greatest, last = edges[0], edges[-1], len(counts)
    for value in records:
        if least <= value <= greatest:
            counts[bisect.bisect_right(edges, value, 1, last) - 1] += 1
    return counts


def histogram(self: RDD[Any], buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
    """The edges of some buckets, and how many records lie from each edge up to the next.

    `buckets` is the edges, or a number of even buckets from the least record to the greatest. The
    last bucket includes its upper edge. None and NaN are left out.

    >>> sc.range(11).histogram(2)
    ([0, 5, 10], [5, 6])
    """
    values = self.filter(_is_comparable)
    edges: Sequence[Any]
    if isinstance(buckets, int):
        edges = _even_edges(values, buckets)
    elif not isinstance(buckets, list | tuple):
        raise TypeError(f"buckets must be a number, a list or a tuple, not {buckets!r}")
    elif (
        len(buckets) < 2
        or not all(map(_is_comparable, buckets))
        or not all(map(operator.lt, buckets, buckets[1:]))
    ):
        raise ValueError(f"a histogram needs two or more rising edges, not {buckets!r}")
    else:
        edges = buckets
    partials = summarize(values, partial(_count_buckets, edges)).collect()
    return edges, [builtins.sum(counts[i] for counts in partials) for i in range(len(edges) - 1)]


def _count_only(records: Iterable[object]) -> tuple[int, int]:
    return builtins.sum(1 for _ in records), 0


def _count_and_sum(records: Iterable[Any]) -> tuple[int, float]:
    count, total = 0, 0.0
    for value in records:
        count, total = count + 1, total + float(value)
    return count, total


def _estimates(
    rdd: RDD[Any],
    totals: Callable[[Iterable[Any]], tuple[int, float]],
    timeout: int,
    confidence: float,
) -> list[BoundedFloat]:
    native, site = summarize(rdd, totals)._job()
    estimates = native.estimates(site, timeout / 1000, confidence)
    return [BoundedFloat(guess, confidence, low, high) for guess, low, high in estimates]


def countApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> int:
    """The number of records, estimated from the partitions that finish in `timeout` milliseconds.

    >>> sc.range(9).countApprox(60_000)
    9
    """
    return round(_estimates(self, _count_only, timeout, confidence)[0])


def sumApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    """The sum, estimated as in `countApprox`.

    >>> sc.range(5).sumApprox(60_000)
    10.0
    """
    return _estimates(self, _count_and_sum, timeout, confidence)[1]


def meanApprox(self: RDD[Any], timeout: int, confidence: float = 0.95) -> BoundedFloat:
    """The mean, estimated as in `countApprox`.

    >>> sc.range(5).meanApprox(60_000)
    2.0
    """
    return _estimates(self, _count_and_sum, timeout, confidence)[2]


def countApproxDistinct(self: RDD[Any], relativeSD: float = 0.05) -> int:
    """About how many distinct records there are, within a relative standard deviation.

    >>> 90_000 < sc.range(100_000).countApproxDistinct() < 110_000
    True
    """
    native, site = self._job()
    return native.count_distinct_roughly(site, relativeSD)
