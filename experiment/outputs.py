"""A command replaces only its own earlier output. Anything else needs `force`.

An output is known by its content, so one that the user has edited since is the user's.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location, remove_stale_drafts
from emcomm.experiment.machine import cache_path
from emcomm.experiment.runs import CONFIG


def not_own_output(name: object, command: str) -> EmcommError:
    return EmcommError(
        f"{name} is not an earlier output of `emcomm {command}`, or has been edited; "
        "choose another --out, or replace it with --force"
    )


def require_outside_tables(folder: Path, name: object) -> None:
    """A stray file among a run's Parquet files would make the table unreadable."""
    resolved = folder.resolve()
    for inner in (resolved, *resolved.parents):
        if (inner.parent / CONFIG).exists() and any(inner.glob("*.parquet")):
            raise EmcommError(f"{name} is inside a run's table; choose another place")


def _receipt(path: Path, command: str) -> str:
    """The name, in the cache, of the note of what a command last wrote to a file."""
    key = f"{command}\0{path.resolve()}".encode(errors="surrogateescape")
    return hashlib.sha256(key).hexdigest()[:32]


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_own(path: Path, command: str) -> bool:
    with suppress(OSError):
        return cache_path("outputs", _receipt(path, command)).read_bytes() == _content(path)
    return False


def _check(path: Path, command: str, inputs: list[Path], force: bool) -> None:
    require_outside_tables(path.parent, path)
    if not path.exists():
        return
    if not path.is_file():
        raise EmcommError(f"{path} is not a plain file; name a file to write")
    if any(each.exists() and path.samefile(each) for each in inputs):
        raise EmcommError(f"{path} is also an input; choose another output")
    is_empty = path.stat().st_size == 0  # as `mktemp` leaves it
    if not (force or is_empty or _is_own(path, command)):
        raise not_own_output(path, command)


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


@contextmanager
def output_files(
    command: str,
    outputs: Iterable[Location | None],
    inputs: Iterable[Location | None] = (),
    force: bool = False,
) -> Iterator[None]:
    """Do the work inside this, and write the files with `Folder.write` or `Folder.writing`.

    It refuses before the work. Not even `force` replaces one of the `inputs`.
    """
    paths = [Path(each).expanduser() for each in outputs if each]
    sources = [Path(each).expanduser() for each in inputs if each]
    for path in paths:
        _check(path, command, sources, force)
    before = {path: _inode(path) for path in paths}
    try:
        yield
    finally:
        for path in (path for path in paths if _inode(path) != before[path]):
            remove_stale_drafts(path.parent)
            with suppress(OSError):  # without a receipt, replacing the file will need `force`
                Folder(cache_path("outputs")).write(_receipt(path, command), _content(path))
