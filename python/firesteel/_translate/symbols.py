"""What a variable or a place on the stack holds while a function is translated."""

from __future__ import annotations

import os
from types import CodeType
from typing import Any


class Declined(Exception):
    """The rows on this path need CPython. The message says what the code does, as in "calls f"."""

    where: tuple[str, int] | None = None

    def in_words(self) -> str:
        """The message, with the line if that is known."""
        if self.where is None:
            return str(self)
        return f"{self} ({os.path.basename(self.where[0])}:{self.where[1]})"


class Symbol:
    """A value. The plain ones stand for nothing that may be used."""

    def parts(self) -> list[Symbol]:
        """The symbols that it refers to."""
        return []


NULL = Symbol()
UNUSABLE = Symbol()


class Known(Symbol):
    """An object that exists already: a constant, a global, or something captured."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Values(Symbol):
    """What a statement gives, for each row."""

    def __init__(self, statement: int) -> None:
        self.statement = statement


class Once(Values):
    """An iterator. Its items are worked out at once, so it may be read just once."""

    def __init__(self, statement: int, depth: int) -> None:
        self.statement, self.depth, self.is_used = statement, depth, False


class Tuple(Symbol):
    """A tuple that has not had to be built yet."""

    def __init__(self, items: list[Symbol]) -> None:
        self.items = items

    def parts(self) -> list[Symbol]:
        """See `Symbol`."""
        return self.items


class NewList(Symbol):
    """A list that the function has made. What it holds differs by path, so the path keeps that.

    It may be changed until it is frozen, which it is once anything else may refer to it. A set or a
    dict that a comprehension fills is a list too, until the builtin `finish` is called on it.
    """

    def __init__(self, finish: str | None = None) -> None:
        self.finish, self.is_frozen = finish, False
        # The depth of the outermost loop that is open and adds to it, or 0.
        self.growing_in = 0


class Growing(Symbol):
    """Within a loop, a list or a number from before it, and what one turn adds to it.

    All turns are evaluated at once, so none can see what the others have added.
    """

    def __init__(self, before: Symbol, origin: object, added: Symbol) -> None:
        self.before, self.origin, self.added = before, origin, added


class Function(Symbol):
    """A Python function, with the values of its free variables."""

    def __init__(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self.code, self.namespace = code, namespace
        self.cells: list[Symbol] = []
        self.defaults: list[Symbol] = []
        self.keyword_defaults: dict[str, Symbol] = {}

    def parts(self) -> list[Symbol]:
        """See `Symbol`."""
        return self.cells + self.defaults


class Method(Symbol):
    """A method that is about to be called."""

    def __init__(self, owner: Symbol, name: str) -> None:
        self.owner, self.name = owner, name

    def parts(self) -> list[Symbol]:
        """See `Symbol`."""
        return [self.owner]


EMPTY = Known([])
NONE = Known(None)


class Path:
    """One way through a function, and the rows that take it."""

    def __init__(self, rows: int, lists: dict[NewList, Symbol]) -> None:
        self.rows, self.lists = rows, lists
        self.stack: list[Symbol] = []
        self.variables: dict[str, Symbol] = {}

    def fork(self, rows: int) -> Path:
        """A copy for some of the rows."""
        path = Path(rows, dict(self.lists))
        path.stack, path.variables = list(self.stack), dict(self.variables)
        return path

    def pop(self, count: int) -> list[Symbol]:
        """Takes the top of the stack, in the order in which it was pushed."""
        top = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return top
