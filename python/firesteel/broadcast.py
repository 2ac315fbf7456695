"""Values that each executor is sent once."""

from __future__ import annotations

import mmap
import pickle
import weakref
from functools import cached_property
from typing import IO, Any, Generic, NamedTuple, TypeVar

from firesteel import _native, _pickling, _task

T = TypeVar("T")

# A smaller value is unpickled for each task. A larger one is kept, and checked for changes.
_KEPT_BYTES = 128 << 10
# The memory of a larger array stays out of the pickle. Tasks map it from one file of their
# executor, copy-on-write, so it is held once however many workers there are.
_MAPPED_BYTES = 1 << 20
_ALIGNMENT = 64


class _Identity(NamedTuple):
    application: int
    number: int
    # The broadcast that holds the arrays' memory, and the start and length of each array in it.
    arrays_number: int | None
    arrays: tuple[tuple[int, int], ...]


# The driver's broadcasts, by application and id.
_live: weakref.WeakValueDictionary[_Identity, Broadcast[Any]] = weakref.WeakValueDictionary()


class Broadcast(Generic[T]):
    """A snapshot of a value, for tasks to read. What one task changes in it, no other task sees.

    >>> names = sc.broadcast({1: "one", 2: "two"})
    >>> sc.parallelize([2, 1]).map(lambda n: names.value[n]).collect()
    ['two', 'one']
    """

    def __init__(self, application: _native.Application, value: T) -> None:
        parts: list[bytes | memoryview] = []
        arrays: list[tuple[int, int]] = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            memory = buffer.raw()
            if len(memory) >= _MAPPED_BYTES:
                end = sum(arrays[-1]) if arrays else 0
                parts.extend([bytes(-end % _ALIGNMENT), memory])
                arrays.append((end + -end % _ALIGNMENT, len(memory)))
            return len(memory) < _MAPPED_BYTES

        pickled = _pickling.dumps(value, "a broadcast value", in_band)
        # In the driver: the pickle, and the arrays' memory if there is any. In a task: nothing.
        self._shared = [application.broadcast(each) for each in ([pickled], parts) if each]
        arrays_number = self._shared[1].id() if arrays else None
        self._identity = _Identity(
            application.number(), self._shared[0].id(), arrays_number, tuple(arrays)
        )
        self._is_destroyed = self._is_unpersisted = False
        _live[self._identity] = self

    @cached_property
    def value(self) -> T:
        """The value."""
        self._check_alive()
        read = [shared.read() for shared in self._shared]
        value: T = _load(self._identity, read[0], read[-1]) if read else _read(self._identity)
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Frees the executors' copies. They are fetched again if a later job needs them."""
        for shared in self._in_driver():
            shared.unpersist()
        self._is_unpersisted = True

    def destroy(self, blocking: bool = False) -> None:
        """Frees all copies. Later jobs that need the value fail."""
        for shared in self._in_driver():
            shared.destroy()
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

    def _in_driver(self) -> list[_native.Broadcast]:
        if not self._shared:
            raise RuntimeError("a broadcast can only be unpersisted or destroyed in the driver")
        return self._shared

    def _check_alive(self) -> None:
        if self._is_destroyed:
            raise RuntimeError(f"broadcast {self._identity.number} has been destroyed")

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_alive()
        for shared in self._shared:
            _pickling.note_broadcast(shared)
        self._is_unpersisted = False
        return _handle, (self._identity,)


def worth_keeping(application: int) -> list[int]:
    """The broadcasts that workers may go on holding."""
    live = [reference() for reference in _live.valuerefs()]
    in_use = [each._identity for each in live if each and not each._is_unpersisted]
    return [identity.number for identity in in_use if identity.application == application]


def _handle(identity: _Identity) -> Broadcast[Any]:
    if (own := _live.get(identity)) is not None:
        return own
    handle: Broadcast[Any] = Broadcast.__new__(Broadcast)
    handle._shared, handle._identity, handle._is_destroyed = [], identity, False
    return handle


def _load(identity: _Identity, pickled: bytes | bytearray, memory: bytearray | mmap.mmap) -> Any:
    views = [memoryview(memory)[start : start + length] for start, length in identity.arrays]
    return _native.call_without_gc(lambda: pickle.loads(pickled, buffers=views))


def _read(identity: _Identity) -> Any:
    task = _task.current
    if task is None:
        raise RuntimeError(f"broadcast {identity.number} no longer exists")
    task.check_application(identity.application, "a broadcast")
    if identity.number not in task.broadcasts:
        task.broadcasts[identity.number] = _unchanged_value(task.native, identity)
    return task.broadcasts[identity.number]


def _unchanged_value(task: _native.Task, identity: _Identity) -> Any:
    kept, number = _task.kept_broadcasts, identity.number
    if number in kept and _native.fingerprint(kept[number][0]) == kept[number][1]:
        return kept[number][0]
    kept.pop(number, None)
    pickled = task.broadcast(number)
    memory: bytearray | mmap.mmap = bytearray()
    if identity.arrays_number is not None:
        with open(task.broadcast_file(identity.arrays_number), "rb") as file:
            memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    value = _load(identity, pickled, memory)
    if len(pickled) >= _KEPT_BYTES:
        kept[number] = value, _native.fingerprint(value)
    return value
