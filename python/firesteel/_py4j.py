"""Stand-ins for the parts of Py4J and the JVM that RDD programs and libraries reach for."""

import sys
from collections.abc import Callable
from typing import Any

from firesteel import _native
from firesteel.errors import JobError, Unsupported

Py4JError = Py4JJavaError = JobError


class Py4JNetworkError(JobError):
    """Never raised: there is no JVM to lose."""


class JavaObject:
    """Nothing is one."""


class JavaGateway:
    """The base of `ClientServer`."""


class ClientServer(JavaGateway):
    """What `sc._gateway` is. It tells libraries that job groups belong to their thread."""


class Partial:
    """A Java object or package with a few members. It refuses the others by name."""

    def __init__(self, name: str, **members: object) -> None:
        vars(self).update(members, _name=name)

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__"):
            raise AttributeError(member)
        raise _NoJvm(f"{self._name}.{member}")


class _NoJvm(AttributeError):
    def __init__(self, name: str) -> None:
        super().__init__(str(Unsupported(name)))


def spark_context(application: _native.Application, is_stopped: Callable[[], bool]) -> Partial:
    """What `sc._jsc` is."""
    profiles = Partial("resourceProfileManager()", resourceProfileFromId=lambda number: number)
    inner = Partial(
        "sc._jsc.sc()",
        maxNumConcurrentTasks=lambda profile=None: sum(each[1] for each in application.executors()),
        resourceProfileManager=lambda: profiles,
        isStopped=is_stopped,
    )
    hadoop = Partial(
        "sc._jsc.hadoopConfiguration()",
        get=lambda name, default=None: application.hadoop_setting(name) or default,
        set=application.set_hadoop_setting,
        unset=lambda name: application.set_hadoop_setting(name, None),
    )
    return Partial("sc._jsc", sc=lambda: inner, hadoopConfiguration=lambda: hadoop)


LOG_LEVELS = ("ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF")


class Logger:
    """A log4j logger, which writes to standard error."""

    def __init__(self, name: str, root: "Logger | None" = None) -> None:
        self._name, self._root = name, root
        self._level: str | None = None

    def setLevel(self, level: str) -> None:
        """Drops messages below a level. The loggers above Spark's do so for the engine."""
        if self._root is None or self._name in ("org", "org.apache", "org.apache.spark"):
            _native.set_log_level(level)
        self._level = level

    def getLevel(self) -> str:
        """The level of this logger, or else of the root."""
        return self._level or (self._root.getLevel() if self._root else "WARN")

    def __getattr__(self, method: str) -> Callable[[object], None]:
        level = method.upper()
        if level not in LOG_LEVELS:
            raise _NoJvm(f"Logger.{method}")

        def log(message: object) -> None:
            if LOG_LEVELS.index(level) >= LOG_LEVELS.index(self.getLevel()):
                print(f"{level} {self._name}: {message}", file=sys.stderr)

        return log


def jvm(root: Logger) -> Partial:
    """What `sc._jvm` is."""
    loggers: dict[str, Logger] = {}
    manager = Partial(
        "LogManager",
        getRootLogger=lambda: root,
        getLogger=lambda name: loggers.setdefault(name, Logger(name, root)),
    )
    levels = Partial("Level", toLevel=str.upper, **{level: level for level in LOG_LEVELS})
    log4j = Partial("sc._jvm.org.apache.log4j", LogManager=manager, Logger=manager, Level=levels)
    return Partial(
        "sc._jvm", org=Partial("sc._jvm.org", apache=Partial("sc._jvm.org.apache", log4j=log4j))
    )
