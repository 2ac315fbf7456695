"""Totals that tasks add to and the driver reads."""

from __future__ import annotations

import pickle
import threading
import weakref
from typing import Any, Generic, TypeVar

from firesteel import _native, _pickling, _task

T = TypeVar("T")


class AccumulatorParam(Generic[T]):
    """Says how to accumulate values of some type. Subclass it.

    >>> class Longest(AccumulatorParam):
    ...     def zero(self, value): return ""
    ...     def addInPlace(self, a, b): return max(a, b, key=len)
    >>> longest = sc.accumulator("", Longest())
    >>> sc.parallelize(["fire", "steel"]).foreach(longest.add)
    >>> longest.value
    'steel'
    """

    def zero(self, value: T) -> T:
        """The value that each task starts from, shaped like the accumulator's initial `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The total of two values. It may change the first."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    """Accumulates with `+=`."""

    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        """The zero that it was made with."""
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        """The sum."""
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total that tasks add to. A task that is retried or recovered counts once.

    >>> total = sc.accumulator(0)
    >>> sc.range(5).foreach(total.add)
    >>> total.value
    10
    """

    def __init__(
        self, application: _native.Application, value: T, accum_param: AccumulatorParam[T]
    ) -> None:
        self.accum_param = accum_param
        self._value = value
        self._lock = threading.Lock()
        # Weak, because the collector cannot see a cycle through the engine.
        merge = weakref.WeakMethod(self._merge)
        self._native: _native.Accumulator | None = application.accumulator(
            lambda update: (merge() or bool)(update)
        )
        self._application, self.aid = application.number(), self._native.id

    def _merge(self, update: bytes) -> None:
        with self._lock:
            self.add(pickle.loads(update))

    def _check_in_driver(self) -> None:
        if self._native is None:
            raise RuntimeError("an accumulator's value can only be used in the driver")

    @property
    def value(self) -> T:
        """The total so far. Only the driver can read or set it."""
        self._check_in_driver()
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._check_in_driver()
        self._value = value

    def add(self, term: T) -> None:
        """Adds to the total."""
        self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> Accumulator[T]:
        self.add(term)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        zero = self.accum_param.zero(self._value)
        return _in_task, (self._application, self.aid, zero, self.accum_param)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


def _in_task(application: int, aid: int, zero: T, param: AccumulatorParam[T]) -> Accumulator[T]:
    share: Accumulator[T] = Accumulator.__new__(Accumulator)
    share._application, share.aid, share._native = application, aid, None
    share._value, share.accum_param = zero, param
    if (task := _task.current) is None:
        return share
    task.check_application(application, "an accumulator")
    shared: Accumulator[T] = task.accumulators.setdefault((aid, task.native.update_scope()), share)
    if shared is share:
        task.native.collect_later(
            aid, lambda: _pickling.dumps(share._value, "an accumulator's value")
        )
    return shared
