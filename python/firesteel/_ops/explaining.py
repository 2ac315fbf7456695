"""Tells which functions run natively."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from firesteel._plan import Feed, Trace

if TYPE_CHECKING:
    from firesteel.rdd import RDD


def explain(self: RDD[Any]) -> None:
    """Prints each operator with a function, and whether that runs natively or else why not.

    It goes by the code alone. A record that the native tier has no exact answer for still goes
    through CPython, and the UI's page of a stage tells how many did.

    >>> sc.range(9).map(lambda x: x % 3).map(lambda x: hash(x)).explain()  # doctest: +ELLIPSIS
    map at ...:1: native
    map at ...:1: CPython, since it calls hash (...:1)
    """
    is_off = self.ctx._native_mode == "false"
    lines: dict[str, None] = {}
    for trace in _oldest_first(Feed(self._plan).trace):
        for (_, (name, file, line)), verdict in zip(trace.steps, _verdicts(trace), strict=True):
            words = "CPython, since firesteel.python.native is false" if is_off else verdict
            lines[f"{name} at {os.path.basename(file)}:{line}: {words}"] = None
    print(*lines, sep="\n")


def _oldest_first(last: Trace) -> Iterator[Trace]:
    seen, stack = set(), [(last, False)]
    while stack:
        trace, is_ready = stack.pop()
        if is_ready:
            yield trace
        elif id(trace) not in seen:
            seen.add(id(trace))
            stack += [(trace, True), *((each, False) for each in reversed(trace.earlier))]


def _verdicts(trace: Trace) -> list[str]:
    from firesteel import _translate

    if trace.functions is None:
        return []
    kinds, arguments = [kind for kind, _ in trace.steps], trace.functions.load()
    if kinds == ["fold"]:
        fold = _translate.translate_fold(arguments)
        return [f"CPython, since it {fold.in_words()}" if isinstance(fold, Exception) else "native"]
    verdicts = []
    for native, reason in _translate.translate_steps(kinds, arguments):
        start = "native, except where it" if native else "CPython, since it"
        verdicts.append(f"{start} {reason.in_words()}" if reason else "native")
    return verdicts + ["CPython, since it follows a step that is"] * (len(kinds) - len(verdicts))
