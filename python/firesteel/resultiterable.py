"""The values of one key."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class ResultIterable(Iterable[T]):
    """What `groupByKey` and `cogroup` give for a key: it has a length, and can be iterated again.

    >>> [(key, values)] = sc.parallelize([("a", 1), ("a", 2)]).groupByKey().collect()
    >>> len(values), list(values), sum(values)
    (2, [1, 2], 3)
    """

    def __init__(self, data: Collection[T]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[T]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)
