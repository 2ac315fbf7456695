"""Carries a task's exception to the driver, and makes exceptions of the engine's errors."""

import contextlib
import functools
import pickle
import sys
import traceback
from types import TracebackType
from typing import Any

import cloudpickle

from firesteel._own_code import is_ours
from firesteel.errors import JobError

_BUILT_IN: dict[str, type[Exception]] = {
    "InvalidArgument": ValueError,
    "InvalidData": ValueError,
    "NotFound": FileNotFoundError,
    "AlreadyExists": FileExistsError,
    "Io": OSError,
}


def _users_report(error: BaseException) -> traceback.TracebackException:
    report = traceback.TracebackException.from_exception(error)
    unvisited = [report]
    while unvisited:
        each = unvisited.pop()
        each.stack[:] = [frame for frame in each.stack if not is_ours(frame.filename)]
        unvisited += filter(None, [each.__cause__, each.__context__])
    return report


def _without_our_frames(frames: TracebackType | None) -> TracebackType | None:
    entries, kept = [], None
    while frames is not None:
        entries.append(frames)
        frames = frames.tb_next
    for entry in reversed(entries):
        if not is_ours(entry.tb_frame.f_code.co_filename):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def hide_our_frames() -> None:
    """Leaves this package's frames out if a job's error ends a program with no hook of its own."""

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        if isinstance(error, JobError | pickle.PicklingError):
            frames = error.__traceback__ = _without_our_frames(frames)
        sys.__excepthook__(kind, error, frames)

    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = hook


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def pack(error: BaseException) -> tuple[str, str, bytes]:
    """A summary of the exception, its traceback, and all that `unpack` needs to raise it again.

    Its parts are pickled one by one. Many exceptions cannot be unpickled whole, because their
    `__init__` takes other arguments than their `args`.
    """
    report = _users_report(error)
    summary = "".join(report.format_exception_only()).strip()
    # With no frames and no cause, it would only repeat the summary.
    trace = "".join(report.format()).strip() if len(report.stack) or report.__cause__ else ""
    arguments = _built_in_base(type(error)).__reduce__(error)[1]
    parts = {
        "message": summary.partition(": ")[2],
        "summary": summary,
        "type": _dump(type(error)),
        "arguments": [_dump(argument) for argument in arguments],
        "attributes": {name: _dump(value) for name, value in vars(error).items()},
    }
    return _printable(summary), _printable(trace), pickle.dumps(parts)


def unpack(kind: str, message: str, details: str, payload: bytes | None) -> BaseException:
    """The exception to raise for one of the engine's errors."""
    hide_our_frames()
    if payload is None:
        text = message + details
        return _build(_BUILT_IN.get(kind, RuntimeError), [text], {}, text)

    parts = pickle.loads(payload)
    # Some types cannot be unpickled here or subclassed, and `SystemExit` must not end the driver.
    with contextlib.suppress(Exception):
        original = _load(parts["type"])
        if issubclass(original, Exception):
            arguments = [_load(argument) for argument in parts["arguments"]]
            attributes = {name: _load(value) for name, value in parts["attributes"].items()}
            return _build(original, arguments, attributes, parts["message"] + details)
    return _build(RuntimeError, [parts["summary"]], {}, parts["summary"] + details)


def _dump(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception:
        return pickle.dumps(object.__repr__(value))


def _load(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except Exception as error:
        return f"<not unpickled: {error}>"


def _built_in_base(kind: type[BaseException]) -> type[BaseException]:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


def _build(
    original: Any, arguments: list[Any], attributes: dict[str, Any], text: str
) -> BaseException:
    real_py4j = getattr(sys.modules.get("py4j.protocol"), "Py4JJavaError", JobError)
    kind = _job_error_type(original, real_py4j)
    base = _built_in_base(original)
    error = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    vars(error).update(attributes, _job_error=(original, arguments, attributes, text))
    return error


@functools.lru_cache(maxsize=256)
def _job_error_type(original: type[Exception], real_py4j: type[Exception]) -> type[Exception]:
    """A subclass of `original` that looks just like it, and is a `JobError` too."""
    mixed_in: list[type[Exception]] = [JobError, real_py4j]
    bases = [original] if original is not Exception else []
    bases += [base for base in dict.fromkeys(mixed_in) if not issubclass(original, base)]
    members = {
        "__module__": original.__module__,
        "__qualname__": original.__qualname__,
        "__str__": lambda self: self._job_error[3],
        "__reduce__": lambda self: (_build, self._job_error),
    }
    return type(original.__name__, tuple(bases), members)
