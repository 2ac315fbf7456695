"""Values that each executor is sent once."""

from __future__ import annotations

import pickle
import weakref
from functools import cached_property
from typing import IO, Any, Generic, TypeVar

from firesteel import _native, _pickling, _task

T = TypeVar("T")

# A smaller value is unpickled for each task. A larger one is kept, and checked for changes.
_KEPT_BYTES = 128 << 10

# The driver's broadcasts, by application and id.
_live: weakref.WeakValueDictionary[tuple[int, int], Broadcast[Any]] = weakref.WeakValueDictionary()


class Broadcast(Generic[T]):
    """A snapshot of a value, for tasks to read. What one task changes in it, no other task sees.

    >>> names = sc.broadcast({1: "one", 2: "two"})
    >>> sc.parallelize([2, 1]).map(lambda n: names.value[n]).collect()
    ['two', 'one']
    """

    def __init__(self, application: _native.Application, value: T) -> None:
        pickled = _pickling.dumps(value, "a broadcast value")
        self._native: _native.Broadcast | None = _native.Broadcast(application, pickled)
        self._identity = application.number(), self._native.id()
        self._is_destroyed = self._is_unpersisted = False
        _live[self._identity] = self

    @cached_property
    def value(self) -> T:
        """The value."""
        self._check_alive()
        value: T = pickle.loads(self._native.pickled()) if self._native else _read(*self._identity)
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Frees the executors' copies. They are fetched again if a later job needs them."""
        self._in_driver().unpersist()
        self._is_unpersisted = True

    def destroy(self, blocking: bool = False) -> None:
        """Frees all copies. Later jobs that need the value fail."""
        self._in_driver().destroy()
        self._is_destroyed = self._is_unpersisted = True

    def dump(self, value: T, f: IO[bytes]) -> None:
        """Pickles a value into a file, and closes that."""
        with f:
            f.write(_pickling.dumps(value, "a broadcast value"))

    def load(self, file: IO[bytes]) -> T:
        """The value that `dump` wrote to a file."""
        value: T = pickle.load(file)
        return value

    def load_from_path(self, path: str) -> T:
        """The value that `dump` wrote to the file at a path."""
        with open(path, "rb") as file:
            return self.load(file)

    def _in_driver(self) -> _native.Broadcast:
        if self._native is None:
            raise RuntimeError("a broadcast can only be unpersisted or destroyed in the driver")
        return self._native

    def _check_alive(self) -> None:
        if self._is_destroyed:
            raise RuntimeError(f"broadcast {self._identity[1]} has been destroyed")

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_alive()
        if self._native is not None:
            _pickling.note_broadcast(self._native)
            self._is_unpersisted = False
        return _handle, self._identity


def worth_keeping(application: int) -> list[int]:
    """The broadcasts that workers may go on holding."""
    live = [reference() for reference in _live.valuerefs()]
    in_use = [
        broadcast._identity for broadcast in live if broadcast and not broadcast._is_unpersisted
    ]
    return [number for owner, number in in_use if owner == application]


def _handle(application: int, number: int) -> Broadcast[Any]:
    if (own := _live.get((application, number))) is not None:
        return own
    handle: Broadcast[Any] = Broadcast.__new__(Broadcast)
    handle._native, handle._identity, handle._is_destroyed = None, (application, number), False
    return handle


def _read(application: int, number: int) -> Any:
    task = _task.current
    if task is None:
        raise RuntimeError(f"broadcast {number} no longer exists")
    task.check_application(application, "a broadcast")
    if number not in task.broadcasts:
        task.broadcasts[number] = _unchanged_value(task.native, number)
    return task.broadcasts[number]


def _unchanged_value(task: _native.Task, number: int) -> Any:
    kept = _task.kept_broadcasts
    if number in kept and _native.fingerprint(kept[number][0]) == kept[number][1]:
        return kept[number][0]
    kept.pop(number, None)
    pickled = task.broadcast(number)
    value = pickle.loads(pickled)
    if len(pickled) >= _KEPT_BYTES:
        kept[number] = value, _native.fingerprint(value)
    return value
