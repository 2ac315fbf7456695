"""Pickles functions for tasks, and the records that the engine cannot encode by itself."""

import functools
import io
import pickle
import random
import sys
import threading
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import _DYNAMIC_CLASS_TRACKER_BY_ID, _get_or_create_tracker_id

from firesteel import _native
from firesteel._plain_classes import is_named_tuple, is_only_attributes

# The length of cloudpickle's id for a class that it pickles by value.
_ID_LENGTH = 32
_CODE = (type, FunctionType, CodeType)

InBand = Callable[[pickle.PickleBuffer], bool]


class _State(threading.local):
    def __init__(self) -> None:
        self.broadcasts: list[_native.Broadcast] = []
        self.records: _RecordPickler | None = None


_state = _State()
_classes: dict[str, type] = {}
_defined: set[bytes] = set()
_in_worker = False


def _global_generator(module: str, name: str) -> object:
    __import__(module)
    return getattr(sys.modules[module], name)


class _FunctionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, in_band: InBand | None = None) -> None:
        # cloudpickle's table is a ChainMap, which takes longer to miss than an object to pickle.
        own, registered = cloudpickle.Pickler.dispatch_table.maps
        self.dispatch_table = registered | own
        self._last_plain: type | None = None
        super().__init__(file, buffer_callback=in_band)

    def reducer_override(self, obj: object) -> Any:
        # This is called for each object of a broadcast, of which there may be millions.
        if type(obj) is self._last_plain:
            return NotImplemented
        if not isinstance(obj, _CODE) and type(obj).__name__ not in ("Random", "RandomState"):
            self._last_plain = type(obj)
            return NotImplemented
        if type(obj) is CodeType:
            # cloudpickle blanks the file's name, without which a traceback shows no source.
            make, parts = self.dispatch_table[CodeType](obj)[:2]
            return make, tuple(obj.co_filename if p == "<dynamic-code>" else p for p in parts)
        # After `from random import random`, a copy of the driver's generator would travel with the
        # function, and every task would draw the same numbers.
        if obj is getattr(random.random, "__self__", None):
            return _global_generator, ("random", "_inst")
        if obj is getattr(sys.modules.get("numpy.random.mtrand"), "_rand", self):
            return _global_generator, ("numpy.random.mtrand", "_rand")
        return super().reducer_override(obj)


def dumps(value: object, what: str, in_band: InBand | None = None) -> bytes:
    """Pickles a value for tasks. `what` names it in the error. `in_band` may take buffers out."""
    file = io.BytesIO()
    try:
        pickler = _FunctionPickler(file, in_band)
        _native.call_without_gc(lambda: pickler.dump(value))
    except Exception as error:
        from firesteel._failures import hide_our_frames
        from firesteel._unpicklable import path_to_culprit

        hide_our_frames()
        message = f"cannot send {what} to the executors: {type(error).__name__}: {error}"
        path = path_to_culprit(value, _can_pickle, what == "a function")
        message += f"\n  where: {path}" if path else ""
        advice = (
            "make that object in the task, as with mapPartitions, or use only what you need of it"
        )
        raise pickle.PicklingError(f"{message}\n  try:   {advice}") from None
    return file.getvalue()


def _can_pickle(value: object) -> bool:
    try:
        _FunctionPickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def capture(functions: object) -> _native.Pickled:
    """Pickles functions as they and their globals are now."""
    _state.broadcasts = []
    try:
        return _native.Pickled(dumps(functions, "a function"), _state.broadcasts)
    finally:
        _state.broadcasts = []


def note_broadcast(broadcast: _native.Broadcast) -> None:
    """Ties a broadcast's life to the functions that are being captured."""
    _state.broadcasts.append(broadcast)


class _RecordPickler(_FunctionPickler):
    """Leaves classes that are pickled by value out of each record, and notes them instead."""

    def __init__(self) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file)
        self.definitions: dict[type, bytes | None] = {}
        self.used: list[bytes] = []

    def reducer_override(self, obj: object) -> Any:
        if not isinstance(obj, type):
            return super().reducer_override(obj)
        if obj not in self.definitions:
            self.definitions[obj] = self._define(obj)
        definition = self.definitions[obj]
        if definition is None:
            return NotImplemented
        self.used.append(definition)
        return _class_by_id, (definition[:_ID_LENGTH].decode(),)

    def _define(self, kind: type) -> bytes | None:
        if super().reducer_override(kind) is NotImplemented:
            return None
        class_id: str = _get_or_create_tracker_id(kind)
        return class_id.encode() + dumps(kind, f"the class {kind.__qualname__}")


def dump_record(record: object) -> tuple[bytes, list[bytes]]:
    """A record's pickle, and the definitions of the classes that it only names."""
    pickler = _state.records = _state.records or _RecordPickler()
    try:
        pickler.dump(record)
        return pickler.file.getvalue(), pickler.used
    finally:
        pickler.clear_memo()
        pickler.file.seek(0)
        pickler.file.truncate()
        pickler.used = []


@functools.lru_cache(maxsize=256)
def describe_named_tuple(kind: Any) -> tuple[str, bytes, list[bytes]] | None:
    """The fields of a class of plain named tuples, and what `dump_record` makes of the class."""
    is_plain = is_named_tuple(kind) and kind._fields
    return (" ".join(kind._fields), *dump_record(kind)) if is_plain else None


@functools.lru_cache(maxsize=256)
def describe_instances(kind: type, *names: str) -> tuple[bytes, list[bytes]] | None:
    """What `dump_record` makes of a class and some attributes' names, if those are all there is."""
    is_plain = is_only_attributes(kind) and kind not in cloudpickle.Pickler.dispatch_table
    return dump_record((kind, names)) if is_plain else None


def define_class(definition: bytes) -> None:
    """Makes a class known to the records that name it."""
    class_id = definition[:_ID_LENGTH].decode()
    # Loading a definition resets the class. A worker must follow the driver's changes to it, but
    # the driver's own class must not be overwritten with a worker's copy.
    known = None if _in_worker else _DYNAMIC_CLASS_TRACKER_BY_ID.get(class_id)
    if known is not None:
        _classes[class_id] = known
    elif definition not in _defined:
        _classes[class_id] = pickle.loads(definition[_ID_LENGTH:])
        _defined.add(definition)


def _class_by_id(class_id: str) -> type:
    # Pickle files name this function, so it must stay where it is.
    return _classes[class_id]


def forget_classes(*, in_worker: bool) -> None:
    """Has classes pickled and loaded afresh, since they may have changed."""
    global _in_worker
    _in_worker = in_worker
    _state.records = None
    _defined.clear()
    describe_named_tuple.cache_clear()
    describe_instances.cache_clear()
