"""A folder of results, on disk or at any URI that pyarrow.fs knows. Files appear whole."""

import json
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import psutil
import pyarrow as pa
from filelock import FileLock, Timeout
from pyarrow import fs

from emcomm.experiment.errors import EmcommError

Location = str | os.PathLike[str]
_DRAFT = re.compile(r"\.draft-(?P<process>\d{1,9})(-(?P<host>.+))?")
_DRAFT_SECONDS = 3600


def remove_stale_drafts(directory: Path) -> None:
    """Remove the half-written files of killed processes. Another machine's are known by age."""
    for path in directory.glob(".draft-*"):
        if draft := _DRAFT.fullmatch(path.name):
            is_ours = draft["host"] in (None, socket.gethostname())
            is_dead = is_ours and not psutil.pid_exists(int(draft["process"]))
            with suppress(OSError):
                if is_dead or time.time() - path.stat().st_mtime > _DRAFT_SECONDS:
                    path.unlink()


class Folder:
    def __init__(self, location: Location) -> None:
        self.location = os.fspath(location).rstrip("/") or "/"
        if "://" not in self.location:
            self.filesystem = fs.LocalFileSystem()
            self.root = str(Path(location).expanduser().absolute())
            return
        try:
            self.filesystem, self.root = fs.FileSystem.from_uri(self.location)
        except (pa.ArrowException, OSError) as error:
            raise EmcommError(f"{self}: {error}") from None

    def __str__(self) -> str:
        """The location without any credentials in it."""
        scheme, separator, rest = self.location.partition("://")
        return scheme + separator + rest.partition("?")[0].rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    def path(self, name: str = "") -> str:
        return f"{self.root}/{name}".rstrip("/")

    def names(self, name: str = "") -> list[str]:
        """What a subfolder holds, hidden files aside."""
        entries = self.filesystem.get_file_info(
            fs.FileSelector(self.path(name), allow_not_found=True)
        )
        return sorted(entry.base_name for entry in entries if not entry.base_name.startswith("."))

    def files(self, name: str = "") -> list[str]:
        """`names`, without the folders."""
        if self.filesystem.get_file_info(self.path(name)).type != fs.FileType.Directory:
            return []
        found = self.filesystem.get_file_info([f"{self.path(name)}/{n}" for n in self.names(name)])
        return [entry.base_name for entry in found if entry.is_file]

    def has(self, name: str) -> bool:
        return bool(self.filesystem.get_file_info(self.path(name)).type != fs.FileType.NotFound)

    def read(self, name: str) -> bytes:
        with self.filesystem.open_input_stream(self.path(name), compression=None) as stream:
            return bytes(stream.read())

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read(name))
        except (ValueError, RecursionError):
            raise EmcommError(f"{self}/{name} is damaged: it is not JSON") from None

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """A file that replaces `name` only once it is whole."""
        if not self.is_local:  # an object store shows a file only when it is complete
            with self.filesystem.open_output_stream(self.path(name), compression=None) as stream:
                yield stream
            return
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".draft-{os.getpid()}-{socket.gethostname()}")
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        finally:
            with suppress(OSError):
                draft.unlink()

    def write(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, (json.dumps(value, indent=2) + "\n").encode())

    def remove(self, name: str) -> None:
        kind = self.filesystem.get_file_info(self.path(name)).type
        if kind == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path(name))
        elif kind == fs.FileType.File:
            self.filesystem.delete_file(self.path(name))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second writer out of a local folder. The lock dies with its process."""
        if not self.is_local:
            yield
            return
        Path(self.root).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path(".lock")).acquire(blocking=False)
        except Timeout:
            raise EmcommError(f"another emcomm process is writing to {self}") from None
        with lock:
            root = Path(self.root)
            for directory in (root, *root.glob("*/"), *root.glob("checkpoint/*/")):
                remove_stale_drafts(directory)
            yield
