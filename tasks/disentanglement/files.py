"""Finds a user's images or matrix, and tells which it is."""

from collections.abc import Sequence
from pathlib import Path

from emcomm.experiment import matrices
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.numpy_files import NUMPY_SUFFIXES, array_stream, stored_shape
from emcomm.tasks.disentanglement.cifar import is_cifar, read_cifar

_IN_A_FOLDER = (*NUMPY_SUFFIXES, ".tar", ".gz", ".tgz", ".csv", ".tsv", ".parquet")


def _locate(path: Path) -> Path:
    """A folder stands for the one data file in it."""
    path = path.expanduser()
    if not path.exists():
        raise EmcommError(f"{path}: No such file or directory")
    if not path.is_dir() or is_cifar(path):
        return path
    files = [file for file in path.glob("[!.]*") if file.suffix.lower() in _IN_A_FOLDER]
    if len(files) != 1:
        raise EmcommError(f"{path} holds {len(files)} data files; name one")
    return files[0]


def holds_images(path: Path) -> bool:
    path = _locate(path)
    if path.suffix.lower() not in NUMPY_SUFFIXES:
        return is_cifar(path)
    with array_stream(path) as stream:
        return len(stored_shape(stream)) > 2


def read_data(
    path: Path,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> matrices.Data:
    path = _locate(path)
    if is_cifar(path):
        return matrices.Data(read_cifar(path))
    return matrices.read_data(path, columns, header, encoding)
