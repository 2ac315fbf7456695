"""Calls: of builtins, which become statements, and of Python functions, which are run in place."""

import copy
import functools
import operator
import sys
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

from firesteel._plain_classes import is_named_tuple
from firesteel._translate import models, objects, syntax
from firesteel._translate.frame import Frame
from firesteel._translate.program import BUILTINS, Program
from firesteel._translate.symbols import (
    NONE,
    UNUSABLE,
    Declined,
    Function,
    Known,
    Method,
    NewList,
    Path,
    Symbol,
    Tuple,
    Values,
)
from firesteel.resultiterable import ResultIterable

Keywords = dict[str, Symbol]
_STARS_OR_ASYNC = 0x04 | 0x08 | 0x80 | 0x100 | 0x200
_IMMUTABLE_TYPE = 1 << 8
_MAX_RECURSION = 3
_TESTED_TYPES = (type(None), bool, int, float, str, bytes, list, tuple, dict)


def _name_of(callee: Any) -> str | None:
    """The name of one of CPython's own functions. It is asked, since a module may be patched."""
    if type(callee) is FunctionType:
        is_own = callee.__globals__ is getattr(sys.modules.get("json"), "__dict__", None)
        return f"json.{callee.__code__.co_name}" if is_own else None
    is_own = type(callee) is type and bool(callee.__flags__ & _IMMUTABLE_TYPE)
    if (is_own or type(callee) is BuiltinFunctionType) and callee.__module__:
        return f"{callee.__module__.lstrip('_')}.{callee.__qualname__}".removeprefix("builtins.")
    return None


class Caller:
    """Translates calls into one program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._running: list[CodeType] = []

    def call(self, path: Path, callee: Symbol, given: list[Symbol], keywords: Keywords) -> Symbol:
        """The result of calling a symbol."""
        if isinstance(callee, Method):
            return self._call_method(path, callee, given, keywords)
        if isinstance(callee, Function):
            return self._run(path, callee, given, keywords)
        if not isinstance(callee, Known):
            raise Declined("calls a function that depends on the record")
        real = callee.value
        if isinstance(real, models.Builtin):
            return self._program.call(path, real.name, *given)
        if name := _name_of(real):
            return self._call_builtin(path, name, given, keywords)
        if type(real) is functools.partial:
            bound: Keywords = {name: Known(value) for name, value in real.keywords.items()}
            return self.call(
                path, Known(real.func), [*map(Known, real.args), *given], bound | keywords
            )
        if type(real) is MethodType:
            return self.call(path, Known(real.__func__), [Known(real.__self__), *given], keywords)
        if is_named_tuple(real):
            return self.call(path, Known(real.__new__), [callee, *given], keywords)
        if not keywords and (result := self._call_special(path, real, given)):
            return result
        if type(real) is FunctionType and _is_users(real):
            return self._run(path, objects.function_of(self._program, real), given, keywords)
        raise Declined(f"calls {getattr(real, '__qualname__', type(real).__name__)}")

    def _call_special(self, path: Path, real: Any, given: list[Symbol]) -> Symbol | None:
        program = self._program
        if real is tuple.__new__ and len(given) == 2 and is_named_tuple(syntax.known(given[0])):
            kind = syntax.known(given[0])
            sample = Known(tuple.__new__(kind, [None] * len(kind._fields)))
            return program.call(path, "<named>", given[1], sample)
        if type(real) is MethodDescriptorType and real.__objclass__ is str and given:
            text = program.call(path, "<str>", given[0])
            return self._call_method(path, Method(text, real.__name__), given[1:], {})
        if len(given) != 1:
            return None
        if real is ResultIterable:
            return program.call(path, "<group>", *given)
        if real is copy.deepcopy and isinstance(given[0], Known):
            # Nothing that is translated can change a value, so a copy is as good as the original.
            return Values(program.values(path, given[0]))
        if type(real) in (operator.itemgetter, operator.attrgetter):
            name = "operator.getitem" if type(real) is operator.itemgetter else "<field>"
            parts = [program.call(path, name, *given, Known(each)) for each in real.__reduce__()[1]]
            return parts[0] if len(parts) == 1 else Tuple(parts)
        return None

    def _call_builtin(
        self, path: Path, name: str, given: list[Symbol], keywords: Keywords
    ) -> Symbol:
        if (
            name == "zip"
            and keywords.keys() == {"strict"}
            and syntax.known(keywords["strict"]) is False
        ):
            keywords = {}
        if name in BUILTINS and not keywords:
            if name == "operator.iadd" and given and isinstance(given[0], NewList):
                raise Declined("changes a list")
            return self._program.call(path, name, *given)
        if name in models.FUNCTIONS:
            return self.call(path, Known(models.FUNCTIONS[name]), given, keywords)
        if name == "isinstance" and len(given) == 2 and not keywords:
            is_tuple = isinstance(given[1], Tuple) or type(syntax.known(given[1])) is tuple
            kinds = [
                syntax.known(each)
                for each in (syntax.items_of(given[1]) if is_tuple else given[1:])
            ]
            if all(any(kind is tested for tested in _TESTED_TYPES) for kind in kinds):
                names = Known(" ".join(kind.__name__ for kind in kinds))
                return self._program.call(path, "<isinstance>", given[0], names)
        raise Declined(f"calls {name}" + " with keywords" * (name in BUILTINS))

    def _call_method(
        self, path: Path, method: Method, given: list[Symbol], keywords: Keywords
    ) -> Symbol:
        program, owner, name = self._program, method.owner, method.name
        if name == "format" and isinstance(owner, Known) and type(owner.value) is str:
            return syntax.format_fields(program, path, owner.value, given, keywords)
        if not isinstance(owner, NewList) or owner.finish:
            return self._call_builtin(path, f".{name}", [owner, *given], keywords)
        if name in ("append", "extend") and len(given) == 1 and not keywords:
            program.extend(
                path, owner, program.call(path, "<list>" if name == "append" else "list", *given)
            )
            return NONE
        if name == "sort" and not given and not owner.is_frozen:
            contents = Values(program.values(path, owner, freezes=False))
            ordered = program.values(path, self._call_builtin(path, "sorted", [contents], keywords))
            if not owner.is_frozen:
                path.lists[owner] = Values(ordered)
                return NONE
        return self._call_builtin(path, f".{name}", [owner, *given], keywords)

    def _run(
        self, path: Path, function: Function, given: list[Symbol], keywords: Keywords
    ) -> Symbol:
        if self._running.count(function.code) >= _MAX_RECURSION:
            raise Declined(f"calls {function.code.co_name} recursively")
        variables = _bind(function, given, keywords)
        self._running.append(function.code)
        try:
            return Frame(self._program, function, self.call).run(path, variables)
        finally:
            self._running.pop()


def _is_users(function: FunctionType) -> bool:
    """The others would end in something that cannot be translated, far from the user's code."""
    module = function.__globals__.get("__name__") or ""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    return not is_standard and module != "firesteel.accumulators"


def _bind(function: Function, given: list[Symbol], keywords: Keywords) -> dict[str, Symbol]:
    """The variables that a call starts with."""
    code = function.code
    if code.co_flags & _STARS_OR_ASYNC:
        raise Declined(f"calls {code.co_name}, which has * or ** parameters or is async")
    positional = code.co_varnames[: code.co_argcount]
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    variables = dict(zip(reversed(positional), reversed(function.defaults), strict=False))
    variables |= function.keyword_defaults | dict(zip(positional, given, strict=False)) | keywords
    open_names = names[max(len(given), code.co_posonlyargcount) :]
    if (
        len(given) > len(positional)
        or keywords.keys() - open_names
        or set(names) - variables.keys()
    ):
        raise Declined(f"calls {code.co_name} with arguments that it does not take")
    cells = dict.fromkeys(code.co_freevars, UNUSABLE) | dict(
        zip(code.co_freevars, function.cells, strict=False)
    )
    return variables | cells
