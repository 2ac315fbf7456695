"""Keeping an RDD: in the cache, in a checkpoint, or in files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from firesteel._plan import Trace, call_site
from firesteel.files import StrPath
from firesteel.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.rdd import RDD

T = TypeVar("T")


def persist(self: RDD[T], storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> RDD[T]:
    """Keeps each partition once a job has computed it. Its functions are captured now.

    To change the level, unpersist first.

    >>> print(sc.range(9).persist(StorageLevel.DISK_ONLY).getStorageLevel())
    Disk Serialized 1x Replicated
    """
    if isLocallyCheckpointed(self) or storageLevel == self._level:
        return self
    if self._level != StorageLevel.NONE:
        raise ValueError(
            f"cannot change the level of an RDD that is {self._level}; unpersist it first"
        )
    in_memory = bool(storageLevel.useMemory or storageLevel.useOffHeap)
    if in_memory or storageLevel.useDisk:
        self._plan.set_storage((in_memory, bool(storageLevel.useDisk)))
        self._level = storageLevel
    return self


def cache(self: RDD[T]) -> RDD[T]:
    """`persist`, in memory.

    >>> sc.range(9).cache().is_cached
    True
    """
    return persist(self)


def unpersist(self: RDD[T], blocking: bool = False) -> RDD[T]:
    """Drops the kept partitions, and keeps no more."""
    self._plan.set_storage(None)
    self._level = StorageLevel.NONE
    return self


def getStorageLevel(self: RDD[Any]) -> StorageLevel:
    """The level that it is persisted at."""
    return self._level


def _checkpoint(rdd: RDD[Any], is_local: bool) -> None:
    rdd._plan.become_boundary()
    rdd._plan.native(for_job=True).checkpoint(call_site(), is_local)
    rdd._has_checkpoint = True
    # It would keep the functions and broadcasts of the lineage that is being cut.
    rdd._plan.trace = Trace(None, (), ())


def _checkpoint_state(rdd: RDD[Any]) -> tuple[bool, str | None]:
    return rdd._layout().checkpoint_state() if rdd._has_checkpoint else (False, None)


def checkpoint(self: RDD[Any]) -> None:
    """Has the next action that depends on this RDD save it to files, and then forget its lineage.

    >>> sc.setCheckpointDir(tmp_path)
    >>> squares = sc.range(9).map(lambda n: n * n)
    >>> squares.checkpoint()
    >>> squares.count(), squares.isCheckpointed()
    (9, True)
    """
    _checkpoint(self, is_local=False)
    self.is_checkpointed = True


def localCheckpoint(self: RDD[Any]) -> None:
    """Like `checkpoint`, but to the executors' own storage. That is faster, and lost with them."""
    _checkpoint(self, is_local=True)


def isCheckpointed(self: RDD[Any]) -> bool:
    """Whether a checkpoint of either kind is complete."""
    return _checkpoint_state(self)[0]


def isLocallyCheckpointed(self: RDD[Any]) -> bool:
    """Whether `localCheckpoint` has been called."""
    return self._has_checkpoint and _checkpoint_state(self)[1] is None


def getCheckpointFile(self: RDD[Any]) -> str | None:
    """The URL of its complete checkpoint, which `SparkContext.pickleFile` reads."""
    is_complete, folder = _checkpoint_state(self)
    return folder if is_complete else None


def cleanShuffleDependencies(self: RDD[Any], blocking: bool = False) -> None:
    """Frees the output of every shuffle that it comes from. A later job runs them again."""
    self._layout().drop_shuffles()


def saveAsTextFile(self: RDD[Any], path: StrPath, compressionCodecClass: str | None = None) -> None:
    """Saves `str(record)` as a line for each record, in a new folder with a file per partition.

    The folder appears whole or not at all. The codec is Hadoop's class name, or one of `gzip`,
    `bzip2`, `zstd` and `deflate`.

    >>> sc.range(3).saveAsTextFile(tmp_path / "numbers", "gzip")
    >>> sc.textFile(tmp_path / "numbers").collect()
    ['0', '1', '2']
    """
    native, site = self._step("text", None)._job()
    native.save_text(site, path, compressionCodecClass)


def saveAsPickleFile(self: RDD[Any], path: StrPath, batchSize: int = 10) -> None:
    """Saves the records in a new folder, in a format that later releases read too.

    >>> sc.parallelize([{"a": 1}]).saveAsPickleFile(tmp_path / "records")
    >>> sc.pickleFile(tmp_path / "records").collect()
    [{'a': 1}]
    """
    native, site = self._job()
    native.save_pickles(site, path)
