"""Finds whether code that runs in CPython could change what a translation has taken as fixed.

The functions of a chain share their globals. One may fill a set that another looks in, and a
translation would go on seeing the set as it was.
"""

import gc
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType

from firesteel._own_code import is_ours
from firesteel._translate import bytecode
from firesteel._translate.program import Program, containers
from firesteel.broadcast import Broadcast

_MAX_OBJECTS = 20_000
_ANY_NAME = {"globals", "vars", "setattr", "exec", "eval", "__dict__"}
_NAME_SETTERS = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "DELETE_DEREF")
_LOADS = ("load", "peek", "global", "attribute")


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_library(name: object) -> bool:
    return str(name).partition(".")[0] in (*sys.stdlib_module_names, "numpy")


class Reach:
    """The names that some code may set, and the containers that it may change."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._seen: dict[int, object] = {}
        self._is_unbounded = False

    def add(self, roots: Iterable[object]) -> None:
        """Takes in all that can be got at from some objects."""
        waiting = list(roots)
        while waiting and not self._is_unbounded:
            each = waiting.pop()
            if id(each) not in self._seen and (gc.is_tracked(each) or type(each) is dict):
                self._seen[id(each)] = each
                waiting += self._referents(each) if gc.is_tracked(each) else ()
                self._is_unbounded |= len(self._seen) > _MAX_OBJECTS

    def add_unreached(self, program: Program) -> None:
        """Takes in what a translated function does, in CPython, on paths that it has given up."""
        self.add(program.exposed)
        for code, indexes in program.unreached.items():
            unreached = [bytecode.instructions(code)[index] for index in indexes]
            if any(each.name in _LOADS or each.name == "unknown" for each in unreached):
                self._note_stores(code)
            inner = [each.argument for each in unreached if isinstance(each.argument, CodeType)]
            names = {each.argument for each in unreached if each.name in _LOADS}
            names.update(name for own in inner for each in _codes(own) for name in each.co_names)
            self._is_unbounded |= bool(names & _ANY_NAME)
            self.add(value for name in names for value in program.meanings[code](name))

    def _referents(self, each: object) -> list[object]:
        if isinstance(each, FunctionType):
            return [] if _is_library(each.__module__) else self._of_function(each)
        if isinstance(each, Broadcast):
            try:
                return [each.value]
            except Exception:
                return []
        if isinstance(each, ModuleType | type):
            name = each.__name__ if isinstance(each, ModuleType) else each.__module__
            if _is_library(name) or str(name).startswith("firesteel"):
                return []
            own = [
                value
                for key, value in vars(each).items()
                if key not in ("__builtins__", "__loader__", "__spec__")
            ]
            return [*own, *getattr(each, "__bases__", ())]
        return gc.get_referents(each)

    def _of_function(self, function: FunctionType) -> list[object]:
        names = {name for code in _codes(function.__code__) for name in code.co_names}
        self._is_unbounded |= bool(names & _ANY_NAME) and not is_ours(function.__code__.co_filename)
        self._note_stores(function.__code__)
        used = [function.__globals__[name] for name in names & function.__globals__.keys()]
        return [
            *used,
            function.__closure__,
            function.__defaults__,
            function.__kwdefaults__,
            function.__dict__,
        ]

    def _note_stores(self, outer: CodeType) -> None:
        for code in _codes(outer):
            for name, argument, _ in bytecode.instructions(code):
                if name == "store" and argument in code.co_freevars:
                    self._names.add(argument)
                elif name == "unknown" and argument[0] in _NAME_SETTERS:
                    self._names.add(argument[1])

    def spoils(self, program: Program) -> bool:
        """Whether it may change something that a program has assumed."""
        assumed = list(containers(program.assumed_objects)) if self._seen else []
        return (
            self._is_unbounded
            or bool(self._names & program.assumed_names)
            or any(id(each) in self._seen for each in assumed)
        )
