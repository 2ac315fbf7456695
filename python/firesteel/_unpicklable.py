"""Finds the variable that keeps a value from being pickled, once that has failed."""

import contextlib
import dis
import functools
import os
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType

from firesteel._own_code import is_ours

_MAX_DEPTH = 50

# A part of an object, and the words that lead to it from the object.
_Part = tuple[str, object]


def path_to_culprit(value: object, can_pickle: Callable[[object], bool], is_code: bool) -> str:
    """Words such as `parse (etl.py:7) uses config.client.lock`.

    For code they start at the first function, and leave out how this package has wrapped that.
    """
    words, seen = "" if is_code else "value", {id(value): value}
    for _ in range(_MAX_DEPTH):
        if isinstance(value, FunctionType) and not is_ours(value.__code__.co_filename):
            place = (
                f"{os.path.basename(value.__code__.co_filename)}:{value.__code__.co_firstlineno}"
            )
            words += f" ({place})" if words else f"{value.__name__} ({place})"
        # A part that leads back to where we have been fails for the sake of that.
        suspects = [
            part for part in _parts(value) if id(part[1]) not in seen and not can_pickle(part[1])
        ]
        if not suspects:
            break
        owner, is_object = value, not isinstance(value, list | tuple | functools.partial)
        step, value = min(suspects, key=lambda part: _leads_back(part[1], seen))
        seen[id(value)] = value
        if step.isidentifier():
            words += f" uses {step}" if words else step
        elif words or is_object:
            words = (words or type(owner).__name__) + step
    return words


def _leads_back(value: object, seen: dict[int, object]) -> bool:
    return any(id(part) in seen for _, part in _parts(value))


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _variables(function: FunctionType) -> Iterator[_Part]:
    code, defaults = function.__code__, function.__defaults__ or ()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            yield name, cell.cell_contents
    for name in _global_names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]
    yield from zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
    yield from (function.__kwdefaults__ or {}).items()


def _parts(value: object) -> Iterator[_Part]:
    if isinstance(value, FunctionType):
        yield from _variables(value)
    elif isinstance(value, MethodType):
        yield from [("self", value.__self__), ("", value.__func__)]
    elif isinstance(value, functools.partial):
        yield from [(".func", value.func), (".args", value.args), *value.keywords.items()]
    elif isinstance(value, dict):
        yield from ((f"[{key!r:.40}]", item) for key, item in value.items())
    elif isinstance(value, list | tuple):
        yield from ((f"[{place}]", item) for place, item in enumerate(value))
    # Our own objects, such as an RDD, refuse as a whole.
    elif not type(value).__module__.startswith("firesteel"):
        names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
        yield from ((f".{name}", getattr(value, name, None)) for name in names)
        yield ".__class__", type(value)
