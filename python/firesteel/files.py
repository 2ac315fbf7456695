"""Files that are sent along with an application."""

from __future__ import annotations

import os
from typing import ClassVar

from firesteel import _native, _task
from firesteel.errors import Unsupported

StrPath = str | os.PathLike[str]


class SparkFiles:
    """Finds the files of `addFile`, `addPyFile` and `addArchive`, in the driver and in tasks.

    >>> _ = (tmp_path / "words.txt").write_text("flint")
    >>> sc.addFile(tmp_path / "words.txt")
    >>> sc.range(1).map(lambda _: open(SparkFiles.get("words.txt")).read()).collect()
    ['flint']
    """

    _added: ClassVar[AddedFiles | None] = None

    @classmethod
    def getRootDirectory(cls) -> str:
        """The folder that holds them."""
        if _task.current is not None:
            return _task.current.environment.files_root or os.getcwd()
        if cls._added is None:
            raise RuntimeError("there is no running SparkContext")
        return cls._added.make_root()

    @classmethod
    def get(cls, filename: str) -> str:
        """The path of one of them, by its name."""
        return os.path.abspath(os.path.join(cls.getRootDirectory(), filename))


class AddedFiles:
    """One application's copies of its files."""

    def __init__(self, local_dir: str | None) -> None:
        self.files: list[str] = []
        self.archives: list[str] = []
        self._local_dir = local_dir
        self._folder: _native.Folder | None = None
        self._sources: dict[str, str] = {}

    @property
    def root(self) -> str | None:
        """The folder, if it has been needed."""
        return self._folder and self._folder.path

    def make_root(self) -> str:
        """The folder, which is made if need be."""
        import tempfile

        self._folder = self._folder or _native.Folder(self._local_dir or tempfile.gettempdir())
        return self._folder.path

    def add_file(self, path: StrPath, recursive: bool) -> str:
        """Copies a file or a folder, and returns where the copy is."""
        import shutil

        source, _ = _locate(path, may_rename=False)
        if os.path.isdir(source) and not recursive:
            raise IsADirectoryError(f"{source} is a folder; add it with recursive=True")
        target = self._claim(os.path.basename(source), source)
        if not os.path.exists(target):
            (shutil.copytree if os.path.isdir(source) else shutil.copy)(source, target)
            self.files.append(f"file://{source}")
        return target

    def add_archive(self, path: StrPath) -> None:
        """Unpacks an archive into a folder with its name, or with the name after a `#`."""
        import shutil
        import zipfile

        source, name = _locate(path, may_rename=True)
        target = self._claim(name or os.path.basename(source), source)
        if os.path.exists(target):
            return
        try:
            if zipfile.is_zipfile(source):
                shutil.unpack_archive(source, target, "zip")
            else:
                # The filter refuses members that would land outside the folder.
                shutil.unpack_archive(source, target, "tar", filter="data")
        except BaseException:
            shutil.rmtree(target, ignore_errors=True)
            raise
        self.archives.append(f"file://{source}")

    def _claim(self, name: str, source: str) -> str:
        if os.path.basename(name) != name or name in ("", ".", ".."):
            raise ValueError(f"{name!r} cannot be the name of an added file")
        if self._sources.setdefault(name, source) != source:
            raise ValueError(f"cannot add {source}: {self._sources[name]} has the same name")
        return os.path.join(self.make_root(), name)

    def remove(self) -> None:
        """Deletes the copies."""
        if self._folder is not None:
            self._folder.remove()


def _locate(path: StrPath, may_rename: bool) -> tuple[str, str]:
    text, name = os.fspath(path).removeprefix("file://").removeprefix("file:"), ""
    if "://" in text:
        raise Unsupported(f"adding a file from {text.partition('://')[0]}://")
    if may_rename and "#" in text and not os.path.exists(text):
        text, _, name = text.rpartition("#")
    os.stat(text)
    return os.path.abspath(text), name
