"""The instructions that only work on the stack."""

import re
import string
from collections.abc import Callable
from typing import Any

from firesteel._translate.program import Program
from firesteel._translate.symbols import (
    EMPTY,
    NONE,
    NULL,
    UNUSABLE,
    Declined,
    Function,
    Known,
    NewList,
    Path,
    Symbol,
    Tuple,
)

Handler = Callable[[Program, Path, Any], None]
INSTRUCTIONS: dict[str, Handler] = {}
_PERCENT_FIELD = re.compile(r"%(?:%|(-?)(\d*(?:\.\d+)?)([sdf]))")


class _Slice(Symbol):
    def __init__(self, bounds: list[Symbol]) -> None:
        self.bounds = bounds


def _instruction(handler: Handler) -> Handler:
    INSTRUCTIONS[handler.__name__.strip("_")] = handler
    return handler


def known(symbol: Symbol) -> Any:
    """The object that a symbol must be."""
    if not isinstance(symbol, Known):
        raise Declined("varies an argument that must be fixed")
    return symbol.value


def items_of(symbol: Symbol) -> list[Symbol]:
    """Those of a tuple that is at hand."""
    return symbol.items if isinstance(symbol, Tuple) else list(map(Known, known(symbol)))


def _is_a(symbol: Symbol, kind: type) -> bool:
    return isinstance(symbol, Known) and type(symbol.value) is kind


@_instruction
def _constant(program: Program, path: Path, value: object) -> None:
    path.stack.append(Known(value))


@_instruction
def _null(program: Program, path: Path, _: None) -> None:
    path.stack.append(NULL)


@_instruction
def _pop(program: Program, path: Path, _: None) -> None:
    path.stack.pop()


@_instruction
def _copy(program: Program, path: Path, depth: int) -> None:
    path.stack.append(path.stack[-depth])


@_instruction
def _swap(program: Program, path: Path, depth: int) -> None:
    path.stack[-1], path.stack[-depth] = path.stack[-depth], path.stack[-1]


@_instruction
def _unary(program: Program, path: Path, name: str) -> None:
    if not (name == "bool" and _is_a(path.stack[-1], bool)):
        path.stack.append(program.call(path, name, path.stack.pop()))


@_instruction
def _iterate(program: Program, path: Path, _: None) -> None:
    _unary(program, path, "iter")


@_instruction
def _operator(program: Program, path: Path, name: str) -> None:
    path.stack.append(_operate(program, path, name, *path.pop(2)))


def _operate(program: Program, path: Path, name: str, left: Symbol, right: Symbol) -> Symbol:
    if _is_a(right, slice):
        right = _Slice([Known(getattr(known(right), part)) for part in ("start", "stop", "step")])
    if name == "getitem" and isinstance(right, _Slice):
        return program.call(path, "<slice>", left, *right.bounds)
    if name == "iadd" and isinstance(left, NewList) and not left.finish:
        program.extend(path, left, program.call(path, "list", right))
        return left
    if name == "mod" and _is_a(left, str):
        return _percent(program, path, known(left), right)
    if name in ("is_", "is_not") and isinstance(left, Known) and isinstance(right, Known):
        return Known((left.value is right.value) == (name == "is_"))
    if name in ("is_", "is_not") and isinstance(left, Function) and _is_a(right, type(None)):
        return Known(name == "is_not")
    return program.call(path, f"operator.{name}", left, right)


@_instruction
def _build_slice(program: Program, path: Path, count: int) -> None:
    path.stack.append(_Slice([*path.pop(count), NONE][:3]))


@_instruction
def _build_tuple(program: Program, path: Path, count: int) -> None:
    path.stack.append(Tuple(path.pop(count)))


@_instruction
def _build_list(program: Program, path: Path, count: int) -> None:
    items = path.pop(count)
    path.stack.append(
        program.call(path, "<list>", *items) if items else program.new_list(path, EMPTY)
    )


@_instruction
def _build_set(program: Program, path: Path, count: int) -> None:
    items = Tuple(path.pop(count))
    path.stack.append(
        program.call(path, "set", items) if count else program.new_list(path, EMPTY, "set")
    )


@_instruction
def _build_map(program: Program, path: Path, count: int) -> None:
    flat = path.pop(2 * count)
    made = _dict(program, path, flat[::2], flat[1::2]) if flat else None
    path.stack.append(made or program.new_list(path, EMPTY, "dict"))


@_instruction
def _build_const_key_map(program: Program, path: Path, count: int) -> None:
    keys = items_of(path.stack.pop())
    path.stack.append(_dict(program, path, keys, path.pop(count)))


def _dict(program: Program, path: Path, keys: list[Symbol], values: list[Symbol]) -> Symbol:
    if len({known(key) for key in keys if _is_a(key, str)}) == len(keys):
        return program.call(path, "<dict>", Tuple(keys), *values)
    pairs: list[Symbol] = [Tuple(list(pair)) for pair in zip(keys, values, strict=True)]
    return program.call(path, "dict", Tuple(pairs))


@_instruction
def _list_append(program: Program, path: Path, depth: int) -> None:
    item = path.stack.pop()
    program.extend(path, path.stack[-depth], program.call(path, "<list>", item))


@_instruction
def _set_add(program: Program, path: Path, depth: int) -> None:
    _list_append(program, path, depth)
    # Outside a comprehension nothing else would find an item that cannot be hashed.
    if path.stack[-1] is not NULL:
        raise Declined("builds a long set or dict")


@_instruction
def _map_add(program: Program, path: Path, depth: int) -> None:
    _build_tuple(program, path, 2)
    _set_add(program, path, depth)


@_instruction
def _list_extend(program: Program, path: Path, depth: int) -> None:
    more = path.stack.pop()
    program.extend(path, path.stack[-depth], program.call(path, "list", more))


@_instruction
def _set_update(program: Program, path: Path, depth: int) -> None:
    own, more = path.pop(2)
    is_empty = isinstance(own, NewList) and path.lists.get(own, UNUSABLE) is EMPTY
    if depth != 1 or not is_empty or not _is_a(more, frozenset):
        raise Declined("unpacks into a set")
    path.stack.append(program.call(path, "set", more))


@_instruction
def _unpack_sequence(program: Program, path: Path, count: int) -> None:
    path.stack += reversed(_unpack(program, path, path.stack.pop(), count))


def _unpack(program: Program, path: Path, whole: Symbol, count: int) -> list[Symbol]:
    if isinstance(whole, Tuple) and len(whole.items) == count:
        return whole.items
    whole = program.call(path, "<unpack>", whole, Known(count))
    return [program.call(path, "operator.getitem", whole, Known(i)) for i in range(count)]


@_instruction
def _convert(program: Program, path: Path, name: str | None) -> None:
    if name is not None:
        _unary(program, path, name)


@_instruction
def _format(program: Program, path: Path, _: None) -> None:
    path.stack.append(program.call(path, "format", *path.pop(2)))


@_instruction
def _build_string(program: Program, path: Path, count: int) -> None:
    path.stack.append(program.call(path, "<concat>", *path.pop(count)))


def _percent(program: Program, path: Path, template: str, arguments: Symbol) -> Symbol:
    """`template % arguments`."""
    count = sum(field[3] is not None for field in _PERCENT_FIELD.finditer(template))
    if "%" in _PERCENT_FIELD.sub("", template) or not count:
        raise Declined(f"formats with {template!r}")
    if isinstance(arguments, Tuple) or count > 1:
        # Only a tuple can have a tuple added to it.
        if not isinstance(arguments, Tuple):
            arguments = program.call(path, "operator.add", arguments, Tuple([]))
        values = iter(_unpack(program, path, arguments, count))
    else:
        values = iter([program.call(path, "<scalar>", arguments)])
    pieces: list[Symbol] = []
    end = 0
    for field in _PERCENT_FIELD.finditer(template):
        pieces.append(Known(template[end : field.start()] + "%" * (field[3] is None)))
        end, (is_left, size, letter) = field.end(), field.groups()
        if letter is not None:
            value = program.call(path, "str", next(values)) if letter == "s" else next(values)
            alignment = "<" if is_left else ">" * (letter == "s")
            pieces.append(program.call(path, "format", value, Known(alignment + size + letter)))
    return program.call(path, "<concat>", *pieces, Known(template[end:]))


def format_fields(
    program: Program, path: Path, template: str, arguments: list[Symbol], named: dict[str, Symbol]
) -> Symbol:
    """`template.format(*arguments, **named)`."""
    try:
        fields = list(string.Formatter().parse(template))
    except ValueError:
        raise Declined(f"formats with {template!r}") from None
    is_automatic = all(not (name or "").isdigit() for _, name, _, _ in fields)
    by_name = named | {str(place): argument for place, argument in enumerate(arguments)}
    pieces: list[Symbol] = []
    place = 0
    for text, name, specification, conversion in fields:
        pieces.append(Known(text))
        if name == "" and is_automatic:
            name, place = str(place), place + 1
        if name in by_name and conversion is None:
            pieces.append(program.call(path, "format", by_name[name], Known(specification)))
        elif name is not None:
            raise Declined(f"formats with {template!r}")
    return program.call(path, "<concat>", *pieces)
