"""What each job tells its tasks about the driver's process, so that they see the world alike."""

import contextlib
import importlib
import os
import sys
from typing import NamedTuple

from firesteel import _alias


class Environment(NamedTuple):
    """The driver's process, as a job is submitted."""

    is_aliased: bool
    module_path: list[str]
    directory: str | None
    # Variables that have changed since the executors started. None is for one that was removed.
    variables: dict[str, str | None]
    files_root: str | None
    files: list[str]
    broadcasts: list[int]


_original_variables: dict[str, str | None] = {}


def changed_variables(at_start: dict[str, str], fixed: dict[str, str]) -> dict[str, str | None]:
    """How the environment differs from `at_start`, but for the variables in `fixed`."""
    now = os.environ.copy()
    if now == at_start:
        return {}
    names = (now.keys() | at_start.keys()) - fixed.keys()
    return {name: now.get(name) for name in names if now.get(name) != at_start.get(name)}


def adopt(environment: Environment) -> None:
    """Makes this worker follow the driver."""
    if environment.is_aliased:
        _alias.install_as_pyspark()
    sys.path[:] = environment.module_path
    importlib.invalidate_caches()
    if environment.directory is not None:
        with contextlib.suppress(FileNotFoundError):
            os.chdir(environment.directory)
    for name in environment.variables:
        _original_variables.setdefault(name, os.environ.get(name))
    for name, value in (_original_variables | environment.variables).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
