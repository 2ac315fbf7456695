"""The instructions of CPython 3.10 to 3.14, as one smaller set."""

import dis
import functools
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

IS_SUPPORTED = sys.implementation.name == "cpython" and (3, 10) <= sys.version_info[:2] <= (3, 14)
_MINOR = sys.version_info[1]


class Instruction(NamedTuple):
    """`argument` is an index among the instructions for one that jumps."""

    name: str
    argument: Any
    line: int


def _words(text: str) -> list[str]:
    return text.split()


# A row that raises is left to CPython, so what sets up a handler does nothing here.
_IDLE = _words(
    "CACHE COPY_FREE_VARS EXTENDED_ARG GEN_START MAKE_CELL NOP NOT_TAKEN POP_BLOCK PRECALL RESUME "
    "SETUP_FINALLY TO_BOOL END_FOR POP_ITER GET_YIELD_FROM_ITER"
)
_SYMBOLS = _words("+ - * / // % ** & | ^ << >> [] == != < <= > >=")
_OPERATORS = _words(
    "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift getitem eq ne lt le gt ge"
)
_OLD_NAMES = _words(
    "ADD SUBTRACT MULTIPLY TRUE_DIVIDE FLOOR_DIVIDE MODULO POWER AND OR XOR LSHIFT RSHIFT SUBSCR"
)
_OPERATOR = dict(zip(_SYMBOLS, _OPERATORS, strict=True))
# Of the types that have these in place, only a list and only for `+=` gets an answer.
_OPERATOR |= {f"{symbol}=": _OPERATOR[symbol] for symbol in _SYMBOLS[:12]} | {"+=": "iadd"}
_OLD_SYMBOL = dict(zip(_OLD_NAMES, _SYMBOLS, strict=False))
_CONVERSIONS = [None, "str", "repr", "ascii"]

_SAME: dict[str, list[tuple[str, Any]]] = {
    "BINARY_SLICE": [("constant", None), ("build_slice", 3), ("operator", "getitem")],
    "DUP_TOP": [("copy", 1)],
    "DUP_TOP_TWO": [("copy", 2), ("copy", 2)],
    "END_SEND": [("swap", 2), ("pop", None)],
    "FORMAT_SIMPLE": [("constant", ""), ("format", None)],
    "FORMAT_WITH_SPEC": [("format", None)],
    "GET_ITER": [("iterate", None)],
    "POP_TOP": [("pop", None)],
    "PUSH_NULL": [("null", None)],
    "RETURN_GENERATOR": [("constant", None)],
    "RETURN_VALUE": [("return", None)],
    "ROT_TWO": [("swap", 2)],
    "ROT_THREE": [("swap", 3), ("swap", 2)],
    "UNARY_NEGATIVE": [("unary", "operator.neg")],
    "UNARY_NOT": [("unary", "operator.not_")],
    "YIELD_FROM": [("yield_from", None), ("swap", 2), ("pop", None)],
    "YIELD_VALUE": [("yield", None)],
}
_RENAMED = {
    "COPY": "copy",
    "JUMP_ABSOLUTE": "jump",
    "JUMP_BACKWARD": "jump",
    "JUMP_BACKWARD_NO_INTERRUPT": "jump",
    "JUMP_FORWARD": "jump",
    "FOR_ITER": "loop",
    "LOAD_ATTR": "attribute",
    "LOAD_CLOSURE": "peek",
    "LOAD_CONST": "constant",
    "LOAD_DEREF": "load",
    "LOAD_FAST_AND_CLEAR": "peek",
    "LOAD_SMALL_INT": "constant",
    "STORE_DEREF": "store",
    "STORE_FAST": "store",
    "SWAP": "swap",
}
_LOWERED = _words(
    "BUILD_CONST_KEY_MAP BUILD_LIST BUILD_MAP BUILD_SET BUILD_SLICE BUILD_STRING BUILD_TUPLE "
    "LIST_APPEND LIST_EXTEND MAP_ADD SET_ADD SET_UPDATE UNPACK_SEQUENCE"
)
JUMPS = ("jump", "jump_if", "jump_unless", "loop")


def _simplify(raw: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    name, value, number = raw.opname.replace("_BORROW", ""), raw.argval, raw.arg or 0
    kind, _, rest = name.partition("_")

    def load(variable: str) -> tuple[str, str]:
        # A cell on its way into a closure is stood for by what it holds.
        return "peek" if variable in code.co_cellvars + code.co_freevars else "load", variable

    if name == "TO_BOOL":
        yield "unary", "bool"
    elif name in _SAME or name in _IDLE:
        yield from _SAME.get(name, ())
    elif name == "LOAD_METHOD" or (name == "LOAD_ATTR" and _MINOR >= 12 and number & 1):
        yield from [("method", value), ("null", None)]
    elif name in _RENAMED or name in _LOWERED:
        yield _RENAMED.get(name, name.lower()), value
    elif name in ("LOAD_FAST", "LOAD_FAST_CHECK"):
        yield load(value)
    elif name == "LOAD_FAST_LOAD_FAST":
        yield from map(load, value)
    elif name in ("STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST"):
        yield from [("store", value[0]), load(value[1]) if "LOAD" in name else ("store", value[1])]
    elif name == "LOAD_GLOBAL":
        yield from [("null", None)] if _MINOR >= 11 and number & 1 else []
        yield "global", value
    elif name == "LOAD_COMMON_CONSTANT":
        yield "constant", getattr(dis, "_common_constants")[number]  # noqa: B009
    elif name == "RETURN_CONST":
        yield from [("constant", value), ("return", None)]
    elif name in ("BINARY_OP", "COMPARE_OP"):
        yield "operator", _OPERATOR.get(raw.argrepr if kind == "BINARY" else value, raw.argrepr)
    elif kind in ("BINARY", "INPLACE") and rest in _OLD_SYMBOL:
        yield "operator", _OPERATOR[_OLD_SYMBOL[rest] + "=" * (kind == "INPLACE")]
    elif name == "IS_OP":
        yield "operator", "is_not" if number else "is_"
    elif name == "CONTAINS_OP":
        yield from [("swap", 2), ("operator", "contains"), ("unary", "operator.not_")][: 2 + number]
    elif name.startswith("POP_JUMP"):
        if name.endswith("NONE"):
            yield from [("constant", None), ("operator", "is_")]
        yield "jump_if" if name.endswith(("IF_TRUE", "IF_NONE")) else "jump_unless", value
    elif name.endswith("_OR_POP"):
        jump = "jump_if" if "TRUE" in name else "jump_unless"
        yield from [("copy", 1), (jump, value), ("pop", None)]
    elif name == "FORMAT_VALUE":
        yield from [] if number & 4 else [("constant", "")]
        yield from [("swap", 2), ("convert", _CONVERSIONS[number & 3]), ("swap", 2)]
        yield "format", None
    elif name == "CONVERT_VALUE":
        yield "convert", _CONVERSIONS[number]
    elif name == "SEND":
        yield "yield_from", None
        yield from [("swap", 2), ("pop", None)] if _MINOR == 11 else []
        yield "jump", value
    elif name in ("CALL", "CALL_METHOD", "CALL_FUNCTION", "CALL_KW", "CALL_FUNCTION_KW"):
        yield from [("keywords", None)] if name.endswith("KW") else []
        # The number of places on the stack, with the callee's.
        yield "call", number + (1 if "FUNCTION" in name else 2)
    elif name == "KW_NAMES":
        yield from [("constant", code.co_consts[number]), ("keywords", None)]
    elif name == "MAKE_FUNCTION":
        yield from [("pop", None), ("function", None)][_MINOR > 10 :]
        yield from [("equip", flag) for flag in (8, 4, 2, 1) if number & flag]
    elif name == "SET_FUNCTION_ATTRIBUTE":
        yield "equip", number
    else:
        yield "unknown", (name, value)


@functools.lru_cache(maxsize=1024)
def instructions(code: CodeType) -> list[Instruction]:
    """Those of a function. One with no meaning here is `unknown`, with its name and argument."""
    lines = dict(dis.findlinestarts(code))
    simple: list[Instruction] = []
    index_of, line, earlier = {}, code.co_firstlineno, ""
    for raw in dis.get_instructions(code):
        index_of[raw.offset], line = len(simple), lines.get(raw.offset) or line
        # A loop pops its own iterator here, which 3.13 does in a second instruction.
        if (earlier, raw.opname, _MINOR) != ("END_FOR", "POP_TOP", 13):
            simple += [Instruction(*each, line) for each in _simplify(raw, code)]
        earlier = raw.opname
    return [
        each._replace(argument=index_of[each.argument]) if each.name in JUMPS else each
        for each in simple
    ]
