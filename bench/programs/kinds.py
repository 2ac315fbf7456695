"""The sweep's kinds of record. PySpark's workers import this, to unpickle its class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, order=True)
class Item:
    id: int
    name: str
    size: int


# By name: what makes a record of a number, and what makes a number of a record.
KINDS: dict[str, tuple[Callable[[int], Any], Callable[[Any], int]]] = {
    "int": (lambda n: n, lambda record: record),
    "string": (lambda n: f"record-{n:012d}", lambda record: ord(record[-1])),
    "tuple": (lambda n: (n, f"n{n % 100}"), lambda record: record[0]),
    "object": (lambda n: Item(n, f"n{n % 100}", n % 7), lambda record: record.id),
}
