"""Where RDDs come from."""

from __future__ import annotations

import builtins
import operator
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from firesteel import _native, _pickling
from firesteel._plan import Feed, Plan, Site
from firesteel.files import StrPath

if TYPE_CHECKING:
    from firesteel.context import SparkContext
    from firesteel.rdd import RDD

T = TypeVar("T")

# PySpark slices a list by whole batches of up to this many items. Seeded samples show where.
_BATCH = 1024


def _source(
    self: SparkContext, build: Callable[[Site], _native.Rdd], *, is_eager: bool = False
) -> RDD[Any]:
    self._application.check_running()
    plan = Plan.boundary(build, holds_data=True)
    if is_eager:
        plan.native(for_job=False)
    return self._new_rdd(plan)


def _slices(self: SparkContext, asked: int | None) -> int:
    return (
        self.defaultParallelism if asked is None else self._application.partition_count(int(asked))
    )


def parallelize(self: SparkContext, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
    """Copies a collection into some partitions. A `range` is never built in full.

    >>> sc.parallelize("abcd", 2).glom().collect()
    [['a', 'b'], ['c', 'd']]
    """
    application, slices = self._application, _slices(self, numSlices)
    if isinstance(c, builtins.range):
        return _numbers(self, c, slices)
    items = list(c)
    batch = max(1, min(len(items) // slices, _BATCH))
    batches = -(-len(items) // batch)
    edges = [min(i * batches // slices * batch, len(items)) for i in builtins.range(slices + 1)]
    _pickling.forget_classes(in_worker=False)
    return _source(self, lambda site: application.parallelize(site, items, edges), is_eager=True)


def _numbers(self: SparkContext, numbers: builtins.range, slices: int) -> RDD[Any]:
    length = (numbers[-1] - numbers[0]) // numbers.step + 1 if numbers else 0
    if all(abs(n) < 2**63 for n in (numbers.start, numbers.stop, numbers.step)):
        spec = numbers.start, numbers.step, length
        return _source(
            self, lambda site: self._application.range(site, spec, slices), is_eager=True
        )
    parts = [
        numbers[i * length // slices : (i + 1) * length // slices] for i in builtins.range(slices)
    ]
    return self.parallelize(parts, slices).flatMap(iter)


def range(
    self: SparkContext,
    start: int,
    end: int | None = None,
    step: int = 1,
    numSlices: int | None = None,
) -> RDD[int]:
    """The numbers of the built-in `range`.

    >>> sc.range(1, 8, 3).collect()
    [1, 4, 7]
    """
    bounds = (0, start) if end is None else (start, end)
    return self.parallelize(builtins.range(*bounds, step), numSlices)


def emptyRDD(self: SparkContext) -> RDD[Any]:
    """An RDD with no partitions.

    >>> sc.emptyRDD().count()
    0
    """
    return _source(self, self._application.empty, is_eager=True)


def union(self: SparkContext, rdds: Iterable[RDD[T]]) -> RDD[T]:
    """The records of all these RDDs, one RDD after another.

    >>> sc.union([sc.range(2), sc.range(1)]).collect()
    [0, 1, 0]
    """
    application, plans = self._application, [rdd._plan for rdd in rdds]

    def build(site: Site, *feeds: Feed) -> _native.Rdd:
        return application.union(site, [feed.rdd(site) for feed in feeds])

    function = next(filter(None, (plan.partition_function for plan in plans)), None)
    return self._new_rdd(
        Plan.boundary(build, *plans, holds_data=False, partition_function=function)
    )


def _partitions(self: SparkContext, asked: int | None) -> int:
    return self._application.partition_count(operator.index(asked or self.defaultMinPartitions))


def textFile(
    self: SparkContext,
    name: StrPath,
    minPartitions: int | None = None,
    use_unicode: bool = True,
    *,
    encoding: str | None = None,
) -> RDD[Any]:
    """The lines of a file, a folder, a glob, or a comma list of those.

    Files named `.gz`, `.bz2`, `.zst` or `.deflate` are decompressed. Bytes that are not valid in
    the `encoding` (UTF-8, unless a setting or a byte order mark says otherwise) fail the job.
    Without `use_unicode`, each line is its own bytes.

    >>> _ = (tmp_path / "a.log").write_bytes(b"one\\r\\ntwo")
    >>> sc.textFile(tmp_path / "*.log").collect()
    ['one', 'two']
    """
    application, paths, count = self._application, os.fspath(name), _partitions(self, minPartitions)
    if use_unicode:
        return _source(self, lambda site: application.text_files(site, paths, count, encoding))
    return _source(self, lambda site: application.byte_lines(site, paths, count))


def wholeTextFiles(
    self: SparkContext,
    path: StrPath,
    minPartitions: int | None = None,
    use_unicode: bool = True,
    *,
    encoding: str | None = None,
) -> RDD[tuple[str, Any]]:
    """Each file's URL with all its text.

    >>> _ = (tmp_path / "note").write_text("a\\nb")
    >>> sc.wholeTextFiles(tmp_path).values().collect()
    ['a\\nb']
    """
    options = os.fspath(path), _partitions(self, minPartitions), encoding, not use_unicode
    return _source(self, lambda site: self._application.whole_text_files(site, *options))


def binaryFiles(
    self: SparkContext, path: StrPath, minPartitions: int | None = None
) -> RDD[tuple[str, bytes]]:
    """Each file's URL with all its bytes.

    >>> _ = (tmp_path / "blob").write_bytes(b"abc")
    >>> sc.binaryFiles(tmp_path).values().collect()
    [b'abc']
    """
    paths, count = os.fspath(path), _partitions(self, minPartitions)
    return _source(self, lambda site: self._application.binary_files(site, paths, count))


def binaryRecords(self: SparkContext, path: StrPath, recordLength: int) -> RDD[bytes]:
    """The bytes of some files, in records of one length. A partial last record is an error.

    >>> _ = (tmp_path / "blob").write_bytes(b"abcd")
    >>> sc.binaryRecords(tmp_path, 2).collect()
    [b'ab', b'cd']
    """
    return _source(self, lambda site: self._application.binary_records(site, path, recordLength))


def pickleFile(self: SparkContext, name: StrPath, minPartitions: int | None = None) -> RDD[Any]:
    """The records that `saveAsPickleFile` saved, a partition for each file.

    Like any pickle, the files can run code, so read only those that you trust.
    """
    return _source(self, lambda site: self._application.pickle_files(site, name))
