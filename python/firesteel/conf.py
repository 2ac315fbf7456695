"""An application's settings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import overload

from firesteel import _native


class SparkConf:
    """Settings for a `SparkContext`. Each setter returns the object, and values become strings.

    With `loadDefaults`, it starts from what `firesteel submit` was given.

    >>> SparkConf().setMaster("local[2]").set("spark.executor.memory", "2g").get("spark.master")
    'local[2]'
    """

    def __init__(self, loadDefaults: bool = True) -> None:
        self._settings: dict[str, str] = _native.submitted_conf() if loadDefaults else {}

    def set(self, key: str, value: object) -> SparkConf:
        """Sets one setting."""
        self._settings[key] = str(value)
        return self

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> SparkConf:
        """Sets several settings."""
        self._settings.update((key, str(value)) for key, value in pairs)
        return self

    def setIfMissing(self, key: str, value: object) -> SparkConf:
        """Sets a setting that has no value yet."""
        self._settings.setdefault(key, str(value))
        return self

    def setMaster(self, value: str) -> SparkConf:
        """Sets where executors run, such as `local[4]`."""
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> SparkConf:
        """Sets the application's name."""
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> SparkConf:
        """Sets `spark.home`, which nothing reads."""
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> SparkConf:
        """Sets one environment variable for tasks, or several."""
        if (key is None) == (pairs is None):
            raise RuntimeError("pass either a key and a value, or pairs")
        variables = [(key, value)] if pairs is None else pairs
        return self.setAll((f"spark.executorEnv.{name}", text) for name, text in variables)

    @overload
    def get(self, key: str, defaultValue: None = None) -> str | None: ...
    @overload
    def get(self, key: str, defaultValue: str) -> str: ...
    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        """A setting's value, or the default if it has none."""
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        """All settings, as pairs."""
        return list(self._settings.items())

    def contains(self, key: str) -> bool:
        """Whether a setting has a value."""
        return key in self._settings

    def toDebugString(self) -> str:
        """All settings, a `key=value` to a line, by name."""
        return "\n".join(f"{key}={value}" for key, value in sorted(self._settings.items()))
