"""`Row`. Schemas belong to DataFrames, and are refused by name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from firesteel.errors import missing_class

__all__ = ["Row"]


class Row(tuple[Any, ...]):
    """A tuple whose items have names. One made of names alone makes rows with those names.

    >>> Row(name="flint", hardness=7).hardness
    7
    >>> Row("name", "hardness")("steel", 5)
    Row(name='steel', hardness=5)
    """

    __fields__: list[str]

    def __new__(cls, *values: Any, **named: Any) -> Row:
        """Makes a row of values, or of named values."""
        if values and named:
            raise ValueError("a Row takes values or named values, not both")
        return _named_row(named, named.values()) if named else super().__new__(cls, values)

    def __call__(self, *values: Any) -> Row:
        """A row with this row's items as its names."""
        if len(values) > len(self):
            raise ValueError(f"{self} has too few names for {len(values)} values")
        return _named_row(self, values)

    def _names(self) -> list[str]:
        names: list[str] = vars(self).get("__fields__", [])
        return names

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The row as a dict; with `recursive`, the rows within it too."""
        if not self._names():
            raise TypeError("a Row without names cannot become a dict")
        return dict(zip(self._names(), map(_plain, self) if recursive else self, strict=False))

    def __contains__(self, item: object) -> bool:
        return item in self._names() if self._names() else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, str):
            if item not in self._names():
                raise ValueError(f"this Row has no field {item!r}")
            item = self._names().index(item)
        return super().__getitem__(item)

    def __getattr__(self, name: str) -> Any:
        if name not in self._names():
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise RuntimeError("a Row cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return (_named_row, (self._names(), tuple(self))) if self._names() else (Row, tuple(self))

    def __repr__(self) -> str:
        if not self._names():
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in self.asDict().items())})"


def _named_row(names: Iterable[str], values: Iterable[Any]) -> Row:
    # Pickle files name this function, so it must stay where it is.
    row = tuple.__new__(Row, values)
    vars(row)["__fields__"] = list(names)
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def __getattr__(name: str) -> object:
    raise missing_class("pyspark.sql.types", name)
