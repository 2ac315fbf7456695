"""Carries a task's exception to the driver, and makes exceptions of the engine's errors."""

import contextlib
import functools
import os
import pickle
import sys
import traceback
from typing import Any

import cloudpickle

from firesteel.errors import JobError

_BUILT_IN: dict[str, type[Exception]] = {
    "InvalidArgument": ValueError,
    "InvalidData": ValueError,
    "NotFound": FileNotFoundError,
    "AlreadyExists": FileExistsError,
    "Io": OSError,
}
_PACKAGE = os.path.dirname(__file__) + os.sep


def pack(error: BaseException) -> tuple[str, bytes]:
    """A summary of the exception, and all that `unpack` needs to raise it again.

    Its parts are pickled one by one. Many exceptions cannot be unpickled whole, because their
    `__init__` takes other arguments than their `args`.
    """
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_PACKAGE)]
    summary = "".join(report.format_exception_only()).strip()
    arguments = _built_in_base(type(error)).__reduce__(error)[1]
    parts = {
        "message": summary.partition(": ")[2],
        "summary": summary,
        "traceback": "".join(report.format()).strip(),
        "type": _dump(type(error)),
        "arguments": [_dump(argument) for argument in arguments],
        "attributes": {name: _dump(value) for name, value in vars(error).items()},
    }
    return summary.encode(errors="backslashreplace").decode(), pickle.dumps(parts)


def unpack(kind: str, text: str, place: str | None, payload: bytes | None) -> BaseException:
    """The exception to raise for one of the engine's errors."""
    if payload is None:
        return _build(_BUILT_IN.get(kind, RuntimeError), [text], {}, text)

    parts = pickle.loads(payload)
    where = f"\n  where: {place}" if place else ""
    details = f"{where}\n\nIn the task:\n{parts['traceback']}"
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
