"""Reads a user's images or matrix. Nothing is ever unpickled."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.disentanglement.cifar import is_cifar, read_cifar
from emcomm.tasks.disentanglement.text_matrix import read_text_matrix

MAX_VALUES = 500_000_000
_NUMPY = (".npy", ".npz")
_IN_A_FOLDER = (*_NUMPY, ".tar", ".gz", ".tgz", ".csv", ".tsv", ".parquet")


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


def _shape(stream: IO[bytes]) -> tuple[int, ...]:
    is_first_version = npy.read_magic(stream) == (1, 0)
    shape = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(stream)[
        0
    ]
    stream.seek(0)
    return shape


@contextmanager
def _array_stream(path: Path) -> Iterator[IO[bytes]]:
    """An .npy, or the array `images` of an .npz, or its only array that is not flat."""
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                yield file
            return
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if len(_shape(archive.open(name))) > 1]
            if "images.npy" not in names and len(names) != 1:
                raise EmcommError(f"{path} holds {len(names)} matrices; save one, as an .npy")
            yield archive.open("images.npy" if "images.npy" in names else names[0])
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise EmcommError(f"{path}: cannot be read as an array of numbers ({error})") from None


def holds_images(path: Path) -> bool:
    path = _locate(path)
    if path.suffix.lower() not in _NUMPY:
        return is_cifar(path)
    with _array_stream(path) as stream:
        return len(_shape(stream)) > 2


def _require_small(path: Path, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_VALUES:
        raise EmcommError(f"{path}: more than the limit of {MAX_VALUES:,} values")


def _read_parquet(path: Path) -> npt.NDArray[Any]:
    try:
        file = pq.ParquetFile(path)
        _require_small(path, (file.metadata.num_rows, file.metadata.num_columns))
        numbers = file.read().to_pandas().select_dtypes(["number", "bool"])
    except pa.ArrowException as error:
        raise EmcommError(f"{path}: {str(error).splitlines()[0]}") from None
    return np.asarray(numbers.to_numpy(np.float64, na_value=np.nan))


def read_array(path: Path) -> npt.NDArray[Any]:
    """Finite numbers, with the examples along the first axis."""
    path = _locate(path)
    if path.suffix.lower() in _NUMPY:
        with _array_stream(path) as stream:
            _require_small(path, _shape(stream))
            array = npy.read_array(stream, allow_pickle=False)
    elif path.suffix.lower() == ".parquet":
        array = _read_parquet(path)
    else:
        array = read_cifar(path) if is_cifar(path) else read_text_matrix(path)
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        raise EmcommError(
            f"{path}: expected rows of numbers, not {array.dtype} {list(array.shape)}"
        )
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        row = np.unravel_index(finite.argmin(), finite.shape)[0]
        raise EmcommError(f"{path}: row {row + 1} has a missing or infinite value")
    return array
