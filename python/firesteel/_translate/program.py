"""The statements that a function is translated into."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import Any

from firesteel import _native, _task
from firesteel._translate.symbols import (
    EMPTY,
    UNUSABLE,
    Declined,
    Growing,
    Known,
    NewList,
    Once,
    Path,
    Symbol,
    Tuple,
    Values,
)

# By name: whether it may be given an iterator, and what it gives.
BUILTINS = _native.native_builtins()
# These cannot return their first argument, so a new list stays its maker's alone.
_ONLY_READING = ("len", "bool", "operator.getitem", "operator.contains")
_MAX_INSTRUCTIONS = 5000

# The large broadcasts that this worker keeps, by number: each value, and its converted form.
_converted: dict[int, tuple[object, _native.Constant]] = {}


def _constant(value: object) -> _native.Constant:
    kept = _task.kept_broadcasts
    for number in [n for n, (own, _) in _converted.items() if own is not kept.get(n, [0])[0]]:
        del _converted[number]
    for number in (number for number, (own, _) in kept.items() if own is value):
        if number not in _converted:
            _converted[number] = value, _native.Constant(value)
        return _converted[number][1]
    return _native.Constant(value)


def containers(values: Iterable[object]) -> Iterator[object]:
    """All that can be changed in some constants. CPython tracks only what holds containers."""
    for value in values:
        if type(value) in (list, dict, set):
            yield value
        yield from containers(_members(value))


def _members(value: object) -> Iterable[object]:
    if not gc.is_tracked(value):
        return ()
    # A named tuple refers to its class too.
    return value if isinstance(value, tuple) else gc.get_referents(value)


class Meanings:
    """The existing objects that the names of one function have stood for."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._variables: defaultdict[str, list[object]] = defaultdict(list)

    def note(self, name: str, values: list[object]) -> None:
        """Adds to those of a variable."""
        self._variables[name] += values

    def __call__(self, name: str) -> list[object]:
        """Those of a variable or a global."""
        return [*self._variables[name], self._namespace.get(name)]


class Program:
    """The statements so far, and what they assume."""

    def __init__(self) -> None:
        self.statements: list[tuple[Any, ...]] = [("all",)]
        # How many loops the statements that are being added are in.
        self.depth = 0
        # Why some rows are left to CPython.
        self.declined: list[Declined] = []
        # The names and the objects whose present state the statements hold.
        self.assumed_names: set[str] = set()
        self.assumed_objects: list[object] = []
        # The functions that have been run, and the instructions of each that were never reached.
        self.unreached: dict[CodeType, set[int]] = {}
        # For each of those functions, the existing objects that a name may stand for.
        self.meanings: dict[CodeType, Meanings] = {}
        # Existing objects that were on the stack where a path was given up.
        self.exposed: list[object] = []
        self._constants: dict[int, int] = {}
        # By statement, the containers among the constants that its values may come from.
        self._sources: dict[int, list[object]] = {}
        self._fuel = _MAX_INSTRUCTIONS

    def spend(self) -> None:
        """Counts an instruction."""
        self._fuel -= 1
        if self._fuel < 0:
            raise Declined("is too long")

    def add(self, *statement: Any, reads: Sequence[int] = ()) -> int:
        """Appends a statement, and returns its number."""
        number = len(self.statements)
        self.statements.append(statement)
        if sources := {id(each): each for read in reads for each in self._sources.get(read, ())}:
            self._sources[number] = list(sources.values())
        return number

    def sources(self, symbols: Sequence[Symbol]) -> list[object]:
        """The existing objects that some symbols may be, hold, or be a part of."""
        found: list[object] = []
        for symbol in symbols:
            if isinstance(symbol, Known):
                found.append(symbol.value)
            elif isinstance(symbol, Values):
                found += self._sources.get(symbol.statement, ())
            else:
                found += self.sources(symbol.parts())
        return found

    def finish(self, path: Path, result: Symbol) -> _native.Function:
        """The function that returns `result`."""
        values = self.values(path, result, iterates=True)
        return _native.Function(self.statements, path.rows, values, sys.version_info[1])

    def values(
        self, path: Path, symbol: Symbol, *, iterates: bool = False, freezes: bool = True
    ) -> int:
        """The statement that gives a symbol's values."""
        if isinstance(symbol, Once):
            if not iterates or symbol.is_used or symbol.depth != self.depth:
                raise Declined("keeps an iterator, or reads one twice")
            symbol.is_used = True
        if isinstance(symbol, Values):
            return symbol.statement
        if isinstance(symbol, Tuple):
            return self.values(path, self.call(path, "<tuple>", *symbol.items))
        if isinstance(symbol, NewList):
            return self._contents(path, symbol, freezes)
        if isinstance(symbol, Growing):
            raise Declined("reads a variable that an earlier turn of a loop has set")
        if not isinstance(symbol, Known):
            raise Declined("uses a function or an unset variable as a value")
        if id(symbol.value) not in self._constants:
            try:
                self._constants[id(symbol.value)] = self.add("constant", _constant(symbol.value))
            except TypeError:
                kind = type(symbol.value).__name__
                raise Declined(f"uses a {kind} that is not made of plain values") from None
            self.assumed_objects.append(symbol.value)
            if any(True for _ in containers(_members(symbol.value))):
                self._sources[self._constants[id(symbol.value)]] = [symbol.value]
        return self._constants[id(symbol.value)]

    def _contents(self, path: Path, own: NewList, freezes: bool) -> int:
        contents = path.lists.get(own, UNUSABLE)
        if own.growing_in:
            raise Declined("reads a list in the loop that fills it")
        own.is_frozen |= freezes or isinstance(contents, Growing)
        while isinstance(contents, Growing):
            contents = contents.before
        return self.values(path, self.call(path, own.finish, contents) if own.finish else contents)

    def call(self, path: Path, name: str, *arguments: Symbol) -> Symbol:
        """The result of a builtin."""
        if name not in BUILTINS:
            raise Declined(f"calls {name}")
        iterates, gives = BUILTINS[name]
        inputs = [
            self.values(path, each, iterates=iterates, freezes=i > 0 or name not in _ONLY_READING)
            for i, each in enumerate(arguments)
        ]
        statement = self.add("call", path.rows, name, inputs, reads=inputs)
        if gives == "NewList":
            return self.new_list(path, Values(statement))
        return Once(statement, self.depth) if gives == "Iterator" else Values(statement)

    def new_list(self, path: Path, contents: Symbol, finish: str | None = None) -> NewList:
        """A list that nothing else refers to."""
        own = NewList(finish)
        path.lists[own] = contents
        return own

    def extend(self, path: Path, own: Symbol, more: Symbol) -> None:
        """Adds the items of a list to a new list."""
        if not isinstance(own, NewList) or own.is_frozen:
            raise Declined("changes a list that something else may refer to")
        contents = path.lists.get(own, UNUSABLE)
        path.lists[own] = self.joined(path, contents, Values(self.values(path, more)))
        depth = self.depth
        while isinstance(contents, Growing):
            own.growing_in, contents, depth = depth, contents.before, depth - 1

    def joined(self, path: Path, contents: Symbol, more: Symbol) -> Symbol:
        """One list after another."""
        if isinstance(contents, Growing):
            added = self.joined(path, contents.added, more)
            return Growing(contents.before, contents.origin, added)
        return more if contents is EMPTY else self.call(path, "operator.add", contents, more)

    def branch(self, path: Path, condition: Symbol) -> dict[bool, Path]:
        """The paths of the rows for which a value is true, and false."""
        if isinstance(condition, Known) and type(condition.value) in (bool, int, str, type(None)):
            return {bool(condition.value): path}
        flags = self.values(path, self.call(path, "bool", condition))
        return {on: path.fork(self.add("where", path.rows, flags, on)) for on in (True, False)}

    def merge(self, paths: list[Path]) -> Path:
        """One path for the rows of several that have come to the same instruction."""
        if len(paths) == 1:
            return paths[0]
        merged = Path(self.add("unite", [path.rows for path in paths]), {})

        def either(symbols: Sequence[Symbol]) -> Symbol:
            with contextlib.suppress(Declined):
                return self._choose(merged, paths, symbols)
            self.exposed += self.sources(symbols)
            return UNUSABLE

        merged.stack = list(map(either, zip(*(path.stack for path in paths), strict=True)))
        for name in paths[0].variables:
            merged.variables[name] = either([path.variables.get(name, UNUSABLE) for path in paths])
        for own in paths[0].lists:
            if all(own in path.lists for path in paths):
                merged.lists[own] = either([path.lists[own] for path in paths])
        return merged

    def _choose(self, merged: Path, paths: list[Path], symbols: Sequence[Symbol]) -> Symbol:
        first = symbols[0]
        if all(each is first for each in symbols):
            return first
        if isinstance(first, Growing):
            added = [
                s.added for s in symbols if isinstance(s, Growing) and s.origin is first.origin
            ]
            if len(added) == len(symbols):
                return Growing(first.before, first.origin, self._choose(merged, paths, added))
        branches = [
            (path.rows, self.values(path, each, iterates=True))
            for path, each in zip(paths, symbols, strict=True)
        ]
        statement = self.add("choose", merged.rows, branches)
        self._sources[statement] = self.sources(symbols)
        is_once = any(isinstance(each, Once) for each in symbols)
        return Once(statement, self.depth) if is_once else Values(statement)
