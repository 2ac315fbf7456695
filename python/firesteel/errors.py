"""The package's own exceptions."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NoReturn

PySparkException = Exception
PySparkAssertionError = AssertionError
PySparkAttributeError = AttributeError
PySparkNotImplementedError = NotImplementedError
PySparkRuntimeError = RuntimeError
PySparkTypeError = TypeError
PySparkValueError = ValueError


class JobError(Exception):
    """A job has failed. `py4j.protocol.Py4JJavaError` stands for this class.

    The exception is also of the type that the task raised, so either `except` catches it.

    >>> try:
    ...     sc.parallelize([{}]).map(lambda record: record["id"]).collect()
    ... except KeyError as error:
    ...     isinstance(error, JobError), error.args
    (True, ('id',))
    """

    @property
    def errmsg(self) -> str:
        """The whole message, under Py4J's name for it."""
        return str(self)

    @property
    def java_exception(self) -> SimpleNamespace:
        """An object whose `toString` and `getMessage` give the whole message."""
        return SimpleNamespace(toString=self.__str__, getMessage=self.__str__)


PythonException = AnalysisException = JobError


class Unsupported(NotImplementedError, ImportError):
    """A part of PySpark that needs a JVM has been used or imported."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is not supported: firesteel has no JVM, so no DataFrames, SQL, MLlib, "
            "streaming or Hadoop formats. It supports the RDD API over text, binary and pickle "
            "files, and from SparkSession the builder, sparkContext and read.text(path).rdd"
        )


def refusal(what: str) -> Callable[..., NoReturn]:
    """A function that raises `Unsupported`, to stand where PySpark has a method."""

    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise Unsupported(what)

    refuse.__doc__ = "Not supported: it needs a JVM."
    return refuse


def missing_class(module: str, name: str) -> Exception:
    """What a module raises for a name that it lacks. Tools probe for lower-case ones."""
    return Unsupported(f"{module}.{name}") if name[0].isupper() else AttributeError(name)
