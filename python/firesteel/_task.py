"""The task that this worker is running. The engine calls `begin` and `end` around each."""

import contextlib
import pickle
import sys
from collections.abc import Sequence
from typing import Any

from firesteel import _environment, _native, _pickling


class Running:
    """What the package keeps for one task."""

    def __init__(self, native: _native.Task, environment: _environment.Environment) -> None:
        self.native = native
        self.environment = environment
        self.is_barrier = False
        # By id, so that the task's functions share them. Accumulators are by scope too, since the
        # updates of a cached partition are counted with it.
        self.accumulators: dict[tuple[int, int], Any] = {}
        self.broadcasts: dict[int, Any] = {}
        # Those of each operator. They share broadcasts and the state of modules.
        self.functions: list[Sequence[object]] = []

    def check_application(self, number: int, what: str) -> None:
        """Refuses an id from another context, which would name something else in this one."""
        if number != self.native.application():
            raise ValueError(f"{what} of another SparkContext cannot be used")


current: Running | None = None
# The large broadcasts that this worker has loaded: each one's value and its fingerprint.
kept_broadcasts: dict[int, tuple[Any, int]] = {}
_adopted: tuple[bytes, _environment.Environment] | None = None


def begin(native: _native.Task) -> None:
    """Prepares the worker for a task."""
    global current, _adopted
    pickled = native.environment()
    if _adopted is None or _adopted[0] != pickled:
        environment = _environment.adopt(pickle.loads(pickled), native)
        for unused in kept_broadcasts.keys() - environment.broadcasts:
            del kept_broadcasts[unused]
        _adopted = pickled, environment
    _pickling.forget_classes(in_worker=True)
    current = Running(native, _adopted[1])


def note_functions(functions: Sequence[object]) -> str:
    """Notes those of one more operator of the task. Returns `firesteel.python.native`."""
    if current is None:
        return "false"
    current.functions.append(functions)
    return current.environment.native_mode


def end() -> None:
    """Cleans up after a task."""
    global current
    current = None
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
