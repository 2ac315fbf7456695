"""Tells the classes whose instances are no more than their fields."""

from collections import namedtuple
from typing import Any

_Model = namedtuple("_Model", "field")
# What else a class that is made by `typing.NamedTuple`, or pickled, may have.
_HARMLESS = {*vars(_Model), "__orig_bases__", "__slotnames__", "__firstlineno__"}
_HARMLESS |= {"__static_attributes__", "__annotations__", "__annotate_func__", "__classdictcell__"}
_HARMLESS |= {"__annotations_cache__", "__annotate__", "__dict__", "__weakref__"}

# What could have a say in how an instance is pickled.
_HOOKS = {"__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__class__"}
_HOOKS |= {"__getnewargs__", "__getnewargs_ex__", "__getattr__", "__getattribute__"}


class _Empty:
    pass


def is_only_attributes(kind: type) -> bool:
    """Whether pickle would copy an instance by putting its `__dict__` into a blank one."""
    own = [vars(base) for base in kind.__mro__[:-1]]
    has_hooks = any(_HOOKS & names.keys() or names.get("__slots__") for names in own)
    return kind.__basicsize__ == _Empty.__basicsize__ and not has_hooks


def is_named_tuple(kind: object) -> bool:
    """Whether it is a class of named tuples that act as any other."""
    if type(kind) is not type or kind.__bases__ != (tuple,) or "_fields" not in vars(kind):
        return False
    own: dict[str, Any] = dict(vars(kind))
    getter, places = type(vars(_Model)["field"]), tuple(range(len(own["_fields"])))
    return all(name in _HARMLESS for name in own if name.startswith("__")) and all(
        type(own.get(name)) is getter and own[name].__get__(places) == place
        for place, name in enumerate(own["_fields"])
    )
