"""What each job tells its tasks about the driver's process, so that they see the world alike."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from typing import TYPE_CHECKING, NamedTuple

from firesteel import _alias, _native

if TYPE_CHECKING:
    from firesteel._shipping import Shipment


class Environment(NamedTuple):
    """The driver's process, as a job is submitted."""

    is_aliased: bool
    module_path: list[str]
    directory: str | None
    # Variables that have changed since the executors started. None is for one that was removed.
    variables: dict[str, str | None]
    files_root: str | None
    files: list[str]
    # On a cluster, this takes the place of `module_path` and `files_root`.
    shipment: Shipment | None
    broadcasts: list[int]
    native_mode: str


_original_variables: dict[str, str | None] = {}
_original_path = list(sys.path)


def changed_variables(at_start: dict[str, str], fixed: dict[str, str]) -> dict[str, str | None]:
    """How the environment differs from `at_start`, but for the variables in `fixed`."""
    now = os.environ.copy()
    if now == at_start:
        return {}
    names = (now.keys() | at_start.keys()) - fixed.keys()
    return {name: now.get(name) for name in names if now.get(name) != at_start.get(name)}


def adopt(environment: Environment, task: _native.Task) -> Environment:
    """Makes this worker follow the driver. Returns the environment with this host's paths."""
    if environment.shipment is not None:
        from firesteel import _shipping

        path, root = _shipping.receive(task, environment.shipment, _original_path)
        environment = environment._replace(module_path=path, files_root=root)
    if environment.is_aliased:
        _alias.install_as_pyspark()
    sys.path[:] = environment.module_path
    importlib.invalidate_caches()
    if environment.directory is not None:
        with contextlib.suppress(OSError):
            os.chdir(environment.directory)
    for name in environment.variables:
        _original_variables.setdefault(name, os.environ.get(name))
    for name, value in (_original_variables | environment.variables).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    return environment
