"""Steps and built-in functions, written in the Python that can be translated. None is ever run."""

from collections.abc import Callable
from typing import Any


class Builtin:
    """Stands for an entry of the engine's table."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *arguments: Any) -> Any:
        """Only the translator calls it, and not through this."""
        raise TypeError(f"{self.name} exists only in translated functions")


_SORTED, _MIN, _MAX = map(Builtin, ["<sorted>", "<min>", "<max>"])


def _map_step(f: Any, record: Any) -> Any:
    return f(record)


def _filter_step(f: Any, record: Any) -> Any:
    return bool(f(record))


def _flat_map_step(f: Any, record: Any) -> Any:
    return iter(f(record))


def _map_values_step(f: Any, record: Any) -> Any:
    key, value = record
    return key, f(value)


def _flat_map_values_step(f: Any, record: Any) -> Any:
    key, value = record
    return ((key, item) for item in f(value))


def _key_by_step(f: Any, record: Any) -> Any:
    return f(record), record


def _with_one_step(_: Any, record: Any) -> Any:
    return record, 1


def _item_step(index: Any, record: Any) -> Any:
    return record[index]


def _text_step(_: Any, record: Any) -> Any:
    return str(record)


# By the kind of step: what the engine does with the results, and the function that gives them.
STEPS: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "map": ("map", _map_step),
    "filter": ("filter", _filter_step),
    "flat_map": ("flat_map", _flat_map_step),
    "map_values": ("map", _map_values_step),
    "flat_map_values": ("flat_map", _flat_map_values_step),
    "key_by": ("map", _key_by_step),
    "with_one": ("map", _with_one_step),
    "item": ("map", _item_step),
    "text": ("map", _text_step),
}


def _map(f: Any, items: Any, /) -> Any:
    return (f(item) for item in items)


def _filter(f: Any, items: Any, /) -> Any:
    return (item for item in items if (item if f is None else f(item)))


def _keys(key: Any, items: Any) -> Any:
    return items if key is None else [key(item) for item in items]


def _sorted(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items = list(items)
    return _SORTED(items, _keys(key, items), reverse)


def _min(items: Any, /, *, key: Any) -> Any:
    items = list(items)
    return _MIN(items, _keys(key, items))


def _max(items: Any, /, *, key: Any) -> Any:
    items = list(items)
    return _MAX(items, _keys(key, items))


def _enumerate(iterable: Any, start: Any) -> Any:
    return enumerate(iterable, start)


def _round(number: Any, ndigits: Any) -> Any:
    return round(number, ndigits)


def _split(text: Any, /, sep: Any, maxsplit: Any = -1) -> Any:
    return text.split(sep, maxsplit)


def _divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


# For calls that the table does not take: those with keywords, and of names that it lacks.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "map": _map,
    "filter": _filter,
    "sorted": _sorted,
    "min": _min,
    "max": _max,
    "enumerate": _enumerate,
    "round": _round,
    "divmod": _divmod,
    ".split": _split,
}
