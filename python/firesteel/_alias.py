"""Makes `import pyspark` give firesteel, without installing a package of that name."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from firesteel.errors import Unsupported
from firesteel.version import __version__ as spark_version

_MODULES = """
    accumulators broadcast conf context errors files profiler rdd resultiterable serializers sql
    sql.session sql.types statcounter status storagelevel taskcontext util version
"""
_TARGETS = {
    "pyspark": "firesteel",
    **{f"pyspark.{name}": f"firesteel.{name}" for name in _MODULES.split()},
    "pyspark.core": "firesteel",
    **{
        f"pyspark.core.{name}": f"firesteel.{name}"
        for name in ("broadcast", "context", "files", "rdd", "status")
    },
    "pyspark.cloudpickle": "cloudpickle",
    "pyspark.sql.utils": "firesteel.errors",
    **dict.fromkeys(
        ("py4j", "py4j.protocol", "py4j.java_gateway", "py4j.clientserver"), "firesteel._py4j"
    ),
}


class _Finder:
    """Finds and loads each alias, as a module that forwards to its target."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _TARGETS:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name.startswith("pyspark."):
            raise Unsupported(name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, alias: ModuleType) -> None:
        target = importlib.import_module(_TARGETS[alias.__name__])

        def forward(name: str) -> object:
            # Submodules must be aliases too, or `from pyspark.sql import x` would not reach here.
            if f"{alias.__name__}.{name}" in _TARGETS:
                return importlib.import_module(f"{alias.__name__}.{name}")
            if alias.__name__ == "pyspark" and name in ("HiveContext", "Row", "SQLContext"):
                return getattr(importlib.import_module("firesteel.sql"), name)
            return getattr(target, name)

        public = getattr(target, "__all__", [name for name in dir(target) if name[0] != "_"])
        vars(alias).update(__getattr__=forward, __dir__=lambda: dir(target), __all__=public)
        if alias.__name__ == "pyspark":
            vars(alias).update(__version__=spark_version)


_FINDER = _Finder()


def is_installed() -> bool:
    """Whether `install_as_pyspark` has been called."""
    return _FINDER in sys.meta_path


def install_as_pyspark() -> None:
    """Makes `pyspark` and `py4j` stand for firesteel, in this process and in its tasks.

    Call it before anything imports `pyspark`, such as at the top of a notebook or a `conftest.py`.

    >>> install_as_pyspark()
    >>> import pyspark
    >>> pyspark.SparkContext.__module__
    'firesteel.context'
    """
    if is_installed():
        return
    if "pyspark" in sys.modules:
        raise RuntimeError(
            "the real pyspark has been imported already; call firesteel.install_as_pyspark() "
            "first, or start the program with `python -m firesteel`"
        )
    sys.meta_path.insert(0, _FINDER)
