"""Running statistics."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Iterable
from typing import Any


class StatCounter:
    """The count, mean, spread and extremes of some numbers, or of numpy arrays item by item.

    >>> stats = StatCounter([1, 2, 3])
    >>> stats.count(), stats.mean(), stats.sampleVariance()
    (3, 2.0, 1.0)
    """

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        # The sum of squared distances from the mean, which loses less to rounding than squares do.
        self.m2: Any = 0.0
        self.minValue: Any = math.inf
        self.maxValue: Any = -math.inf
        if values is not None:
            self._add_all(values)

    def _add_all(self, values: Iterable[Any]) -> None:
        count, mean, scatter = self.n, self.mu, self.m2
        for value in values:
            count += 1
            gap = value - mean
            mean = mean + gap / count
            scatter = scatter + gap * (value - mean)
            if type(mean) is not float or not self.minValue <= value <= self.maxValue:
                self._widen(value, value)
        self.n, self.mu, self.m2 = count, mean, scatter

    def _widen(self, least: Any, greatest: Any) -> None:
        if any(hasattr(value, "ndim") for value in (least, self.minValue)):
            numpy = sys.modules["numpy"]
            self.minValue = numpy.minimum(self.minValue, least)
            self.maxValue = numpy.maximum(self.maxValue, greatest)
        elif math.isnan(least):
            self.minValue = self.maxValue = math.nan
        else:
            self.minValue = min(self.minValue, float(least))
            self.maxValue = max(self.maxValue, float(greatest))

    def merge(self, value: Any) -> StatCounter:
        """Adds one value."""
        self._add_all([value])
        return self

    def mergeStats(self, other: StatCounter) -> StatCounter:
        """Adds all the values of another counter."""
        if not isinstance(other, StatCounter):
            raise TypeError(f"cannot merge a {type(other).__name__} into a StatCounter")
        if other.n > 0:
            count, gap = self.n + other.n, other.mu - self.mu
            self.m2 = self.m2 + other.m2 + gap * gap * self.n * other.n / count
            self.mu = (self.mu * self.n + other.mu * other.n) / count if self.n else other.mu
            self.n = count
            self._widen(other.minValue, other.maxValue)
        return self

    def copy(self) -> StatCounter:
        """An independent copy."""
        return copy.deepcopy(self)

    def count(self) -> int:
        """How many values there are."""
        return self.n

    def sum(self) -> Any:
        """Their sum, as the count times the mean."""
        return self.n * self.mu

    def mean(self) -> Any:
        """Their mean; NaN if there are none."""
        return self.mu if self.n > 0 else math.nan

    def min(self) -> Any:
        """The least."""
        return self.minValue

    def max(self) -> Any:
        """The greatest."""
        return self.maxValue

    def variance(self) -> Any:
        """The variance of the values as a whole population."""
        return self.m2 / self.n if self.n > 0 else math.nan

    def sampleVariance(self) -> Any:
        """The variance of a population that they are a sample of."""
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        """The square root of `variance`."""
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        """The square root of `sampleVariance`."""
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """All figures. As in PySpark, the default gives the spread of a sample."""
        variance = self.variance() if sample else self.sampleVariance()
        return {
            "count": self.count(),
            "mean": self.mean(),
            "sum": self.sum(),
            "min": self.min(),
            "max": self.max(),
            "stdev": _root(variance),
            "variance": variance,
        }

    def __repr__(self) -> str:
        figures = (
            f"mean: {self.mean()}, stdev: {self.stdev()}, max: {self.max()}, min: {self.min()}"
        )
        return f"(count: {self.n}, {figures})"


def _root(value: Any) -> Any:
    return value**0.5 if hasattr(value, "ndim") else math.sqrt(value)
