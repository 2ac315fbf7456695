"""Helpers that libraries built on RDDs import."""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any

from firesteel.context import SparkContext


class VersionUtils:
    """Reads Spark's version numbers."""

    @staticmethod
    def majorMinorVersion(sparkVersion: str) -> tuple[int, int]:
        """The first two numbers.

        >>> VersionUtils.majorMinorVersion("4.3.0")
        (4, 3)
        """
        found = re.fullmatch(r"(\d+)\.(\d+)(\..*)?", sparkVersion)
        if found is None:
            raise ValueError(f"{sparkVersion!r} is not a version such as 4.3.0")
        return int(found[1]), int(found[2])


def inheritable_thread_target(f: Any = None) -> Any:
    """Wraps a function so that it runs with this thread's job group, tags and local properties.

    Given a `SparkSession` or nothing, it returns a decorator that does that.

    >>> from concurrent.futures import ThreadPoolExecutor
    >>> sc.setLocalProperty("tenant", "acme")
    >>> with ThreadPoolExecutor() as pool:
    ...     pool.submit(inheritable_thread_target(sc.getLocalProperty), "tenant").result()
    'acme'
    """
    if not callable(f):
        return inheritable_thread_target
    context = SparkContext._active_spark_context
    if context is None:
        return f
    application = context._application
    inherited = application.local_properties()

    @functools.wraps(f)
    def with_properties(*arguments: Any, **options: Any) -> Any:
        for name in application.local_properties().keys() | inherited.keys():
            application.set_local_property(name, inherited.get(name))
        return f(*arguments, **options)

    return with_properties


class InheritableThread(threading.Thread):
    """A thread with the job group, tags and local properties of the thread that starts it.

    >>> sc.setLocalProperty("tenant", "acme")
    >>> thread = InheritableThread(lambda: print(sc.getLocalProperty("tenant")))
    >>> thread.start(); thread.join()
    acme
    """

    def __init__(
        self,
        target: Callable[..., object] | None = None,
        *args: Any,
        session: object = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        """Starts the thread."""
        vars(self)["run"] = inheritable_thread_target(self.run)
        super().start()
