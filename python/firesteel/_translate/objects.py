"""What can be known of the objects that a function refers to, without running any of their code."""

from types import FunctionType, MethodType, ModuleType
from typing import Any

from firesteel._translate.program import Program
from firesteel._translate.symbols import UNUSABLE, Declined, Function, Known, Path, Symbol
from firesteel.broadcast import Broadcast

_DATA = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)


def is_data(value: object) -> bool:
    """Whether it is of exactly one of the built-in types that records are made of."""
    return type(value) in _DATA


def function_of(program: Program, real: FunctionType) -> Function:
    """The symbol for an existing function."""
    function = Function(real.__code__, real.__globals__)
    function.defaults = list(map(Known, real.__defaults__ or ()))
    function.keyword_defaults = {k: Known(v) for k, v in (real.__kwdefaults__ or {}).items()}
    program.assumed_names.update(real.__code__.co_freevars)
    for cell in real.__closure__ or ():
        try:
            function.cells.append(Known(cell.cell_contents))
        except ValueError:
            function.cells.append(UNUSABLE)
    return function


def attribute(program: Program, path: Path, owner: Symbol, name: str) -> Symbol:
    """`owner.name`."""
    if not isinstance(owner, Known):
        return program.call(path, "<field>", owner, Known(name))
    value, kind = owner.value, type(owner.value)
    program.assumed_names.add(name)
    if kind is Broadcast and name == "value":
        try:
            return Known(value.value)
        except Exception:
            raise Declined("reads a broadcast that cannot be loaded") from None
    if kind is ModuleType and name in vars(value):
        return Known(vars(value)[name])
    inherited = _inherited(value if kind is type else kind, name)
    if kind is type and not hasattr(type, name):
        if type(inherited) is staticmethod:
            return Known(inherited.__func__)
        if type(inherited) in (*_DATA, FunctionType, type(str.split)):
            return Known(inherited)
    elif _inherited(kind, "__getattribute__") is vars(object)["__getattribute__"]:
        own = getattr(value, "__dict__", {})
        if inherited is UNUSABLE or type(inherited) in (*_DATA, FunctionType):
            if name in own:
                return Known(own[name])
            if inherited is not UNUSABLE:
                is_method = isinstance(inherited, FunctionType)
                return Known(MethodType(inherited, value) if is_method else inherited)
    raise Declined(
        f"reads {value.__name__}.{name}" if kind is type else f"reads {name} of a {kind.__name__}"
    )


def _inherited(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNUSABLE)
