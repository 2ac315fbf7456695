"""`SparkSession`, as the way to a `SparkContext` and to text files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from firesteel.conf import SparkConf
from firesteel.context import SparkContext
from firesteel.errors import Unsupported
from firesteel.files import StrPath
from firesteel.rdd import RDD
from firesteel.sql.types import Row


class _Refusing:
    """Refuses by name whatever member of PySpark's class it lacks."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _Missing(f"{type(self).__name__}.{name}")


class _Missing(NotImplementedError, AttributeError):
    """An `AttributeError` too, so that `hasattr` gives False."""

    def __init__(self, what: str) -> None:
        super().__init__(str(Unsupported(what)))


class DataFrame(_Refusing):
    """What `read.text` returns. Only its `rdd` is supported."""

    def __init__(self, rdd: RDD[Row]) -> None:
        self.rdd = rdd


def _line_row(line: str) -> Row:
    return Row(value=line)


class DataFrameReader(_Refusing):
    """What `SparkSession.read` is. Only its `text` is supported."""

    def __init__(self, context: SparkContext) -> None:
        self._context = context

    def text(self, paths: StrPath | Sequence[StrPath], **options: object) -> DataFrame:
        """The lines of some files, each as `Row(value=line)`. A missing path fails at once."""
        for name, value in options.items():
            if value:
                raise Unsupported(f"the option {name} of read.text")
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        lines = self._context.union([self._context.textFile(path, 1) for path in listed])
        lines.getNumPartitions()
        return DataFrame(lines.map(_line_row))


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class RuntimeConfig:
    """A session's settings. Changing one does not change the running context."""

    def __init__(self, conf: SparkConf) -> None:
        self._settings = dict(conf.getAll())

    def set(self, key: str, value: object) -> None:
        """Sets a setting."""
        self._settings[key] = _as_text(value)

    def get(self, key: str, default: Any = ...) -> Any:
        """A setting's value. Without a default, a missing one raises `KeyError`."""
        return self._settings[key] if default is ... else self._settings.get(key, default)

    def unset(self, key: str) -> None:
        """Removes a setting."""
        self._settings.pop(key, None)

    @property
    def getAll(self) -> dict[str, str]:
        """All settings."""
        return dict(self._settings)


class Builder(_Refusing):
    """Collects the settings of a session. Each setter returns the builder."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Builder:
        """Sets one setting, those of a `SparkConf`, or those of a mapping."""
        given = {
            **dict(conf.getAll() if conf else []),
            **(map or {}),
            **({key: value} if key else {}),
        }
        self._options.update((name, _as_text(setting)) for name, setting in given.items())
        return self

    def master(self, master: str) -> Builder:
        """Sets where executors run."""
        return self.config("spark.master", master)

    def appName(self, name: str) -> Builder:
        """Sets the application's name."""
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Builder:
        """Changes nothing: there is no SQL to use it."""
        return self

    def getOrCreate(self) -> SparkSession:
        """The active session, or a new one, on the running context if there is one."""
        with SparkContext._lock:
            session = SparkSession.getActiveSession() or SparkSession(
                SparkContext.getOrCreate(SparkConf().setAll(self._options.items()))
            )
        for name, value in self._options.items():
            session.conf.set(name, value)
        return session


class SparkSession(_Refusing):
    """A holder of a `SparkContext`. It can be used as a context manager.

    >>> _ = (tmp_path / "lines").write_text("flint")
    >>> spark = SparkSession.builder.appName("example").getOrCreate()
    >>> spark.read.text(tmp_path / "lines").rdd.collect()
    [Row(value='flint')]
    """

    Builder = Builder
    builder = Builder()
    _active: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self._jvm = sparkContext._jvm
        self.version = sparkContext.version
        self.conf = RuntimeConfig(sparkContext.getConf())
        self.read = DataFrameReader(sparkContext)
        SparkSession._active = self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        """The latest session, if its context is running."""
        session = SparkSession._active
        return session if session and session._sc is SparkContext._active_spark_context else None

    def stop(self) -> None:
        """Stops the context."""
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
