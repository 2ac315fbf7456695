"""Sends the script's own modules and the added files to hosts that do not have them.

Each folder of `sys.path` and each added file is a bundle: a tar file in a broadcast. Hosts unpack
it once, and keep it by its hash.
"""

from __future__ import annotations

import hashlib
import io
import os
import sys
import sysconfig
import tarfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from firesteel import _native

_CODE_SUFFIXES = (".py", ".so")
# Other files travel with their package up to this size, so that data beside code does not.
_RESOURCE_BYTES = 1 << 20
_MAX_MODULE_BYTES = 256 << 20


class Bundle(NamedTuple):
    """Some files, as tasks ask for them."""

    digest: str
    broadcast: int


class Shipment(NamedTuple):
    """What a job's tasks need of the driver's files."""

    files: list[Bundle]
    # Entries of `sys.path`, each as a path within a bundle, or else within the added files.
    modules: list[tuple[Bundle | None, str]]
    # The other entries. They hold installed packages, which hosts must have themselves.
    installed: list[str]


class Shipper:
    """The driver's side."""

    def __init__(self, application: _native.Application) -> None:
        self._application = application
        self._broadcasts: dict[str, _native.Broadcast] = {}
        self._added: dict[Path, Bundle] = {}
        self._last: tuple[object, Shipment] | None = None

    def prepare(self, files_root: str | None) -> Shipment:
        """The next job's shipment. Folders are read again only after an import or an addition."""
        added = sorted(Path(files_root).iterdir()) if files_root else []
        entries = [Path(os.path.abspath(entry)) for entry in sys.path]
        state = (added, entries, len(sys.modules))
        if self._last is None or self._last[0] != state:
            for path in set(added) - self._added.keys():
                self._added[path] = self._bundle(path.parent, [path])
            shipment = Shipment([self._added[path] for path in added], [], [])
            for entry in dict.fromkeys(entries):
                self._add_entry(shipment, entry, files_root)
            self._last = state, shipment
        return self._last[1]

    def _add_entry(self, shipment: Shipment, entry: Path, files_root: str | None) -> None:
        if files_root and entry.is_relative_to(files_root):
            shipment.modules.append((None, str(entry.relative_to(files_root))))
        elif _is_installed(entry):
            shipment.installed.append(str(entry))
        elif entry.is_file():
            shipment.modules.append((self._bundle(entry.parent, [entry]), entry.name))
        elif files := _within_limit(entry, _modules_in(entry)):
            shipment.modules.append((self._bundle(entry, files), ""))

    def _bundle(self, root: Path, paths: Iterable[Path]) -> Bundle:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
            for path in paths:
                archive.add(path, path.relative_to(root), filter=_without_history)
        digest = hashlib.sha256(buffer.getbuffer()).hexdigest()[:32]
        if digest not in self._broadcasts:
            self._broadcasts[digest] = self._application.broadcast([buffer.getbuffer()])
        return Bundle(digest, self._broadcasts[digest].id())


def _without_history(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = 0
    return member


def _is_installed(entry: Path) -> bool:
    library = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return (
        not os.access(entry, os.R_OK)
        or any(map(entry.is_relative_to, library))
        or entry.name in ("site-packages", "dist-packages")
        or any(entry.glob("*.dist-info"))
    )


def _modules_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        # A package may do without `__init__.py`, but then only an import tells it from any folder.
        imported = getattr(sys.modules.get(path.name), "__path__", ())
        if os.path.isfile(path) and path.suffix in _CODE_SUFFIXES:
            yield path
        elif path.name != "firesteel" and (
            os.path.isfile(path / "__init__.py") or str(path) in imported
        ):
            yield from _package_files(path)


def _package_files(package: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n != "__pycache__")
        for path in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            is_code = path.suffix in _CODE_SUFFIXES
            if path.is_file() and (is_code or path.stat().st_size <= _RESOURCE_BYTES):
                yield path


def _within_limit(folder: Path, paths: Iterable[Path]) -> list[Path]:
    files, total = [], 0
    for path in filter(lambda path: os.access(path, os.R_OK), paths):
        files.append(path)
        total += path.stat().st_size
        if total > _MAX_MODULE_BYTES:
            raise ValueError(
                f"the modules in {folder} take over {_MAX_MODULE_BYTES >> 20} MB, too much to send "
                f"to each host. The last was {path}. Move data out of packages, or install them"
            )
    return files


def receive(task: _native.Task, shipment: Shipment, own: list[str]) -> tuple[list[str], str]:
    """A worker's `sys.path`, given its `own`, and the folder of the added files."""

    def unpack(bundle: Bundle, folder: Path) -> None:
        with tarfile.open(fileobj=io.BytesIO(task.broadcast(bundle.broadcast))) as archive:
            archive.extractall(folder, filter="data")

    def place(bundle: Bundle) -> Path:
        return _native.cached_on_host(bundle.digest, partial(unpack, bundle))

    # Placing each bundle also keeps it from being cleared away as unused.
    added = [path for bundle in shipment.files for path in place(bundle).iterdir()]

    def gather(folder: Path) -> None:
        for path in added:
            (folder / path.name).symlink_to(path)

    digest = hashlib.sha256(repr(added).encode()).hexdigest()[:32]
    root = _native.cached_on_host(digest, gather)
    shipped = [str((place(bundle) if bundle else root) / name) for bundle, name in shipment.modules]
    return list(dict.fromkeys([*shipped, *own, *shipment.installed])), str(root)
