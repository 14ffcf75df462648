"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from numpy.lib import format as npy

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.columns import Column, Data, choose

MAX_VALUES = 500_000_000
NUMPY_SUFFIXES = (".npy", ".npz")


def require_small(path: Path, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_VALUES:
        raise EmcommError(f"{path}: more than the limit of {MAX_VALUES:,} values")


def stored_shape(stream: IO[bytes]) -> tuple[int, ...]:
    """From an array's header. The stream is left at its start."""
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape = read_header(stream)[0]
    stream.seek(0)
    return shape


@contextmanager
def array_stream(path: Path, name: str = "images") -> Iterator[IO[bytes]]:
    """An .npy, or an .npz's array of that name, or else its only array that is not flat."""
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                yield file
            return
        with zipfile.ZipFile(path) as archive:
            names = [f"{name}.npy"]
            if names[0] not in (stored := archive.namelist()):
                names = [each for each in stored if len(stored_shape(archive.open(each))) > 1]
            if len(names) != 1:
                raise EmcommError(f"{path} holds {len(names)} matrices; save one, as an .npy")
            yield archive.open(names[0])
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise EmcommError(f"{path}: cannot be read as an array of numbers ({error})") from None
    except OSError as error:
        raise EmcommError(f"{path}: {error.strerror or error}") from None


def read_array(path: Path, name: str = "images") -> npt.NDArray[Any]:
    with array_stream(path, name) as stream:
        require_small(path, stored_shape(stream))
        return npy.read_array(stream, allow_pickle=False)


def _labels_beside(path: Path, count: int) -> Any:
    """A table of an .npz's flat arrays that have an entry for each example, or None."""
    flat = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as stream, suppress(ValueError, zipfile.BadZipFile, zlib.error):
                if stored_shape(stream) == (count,):
                    flat[name.removesuffix(".npy")] = npy.read_array(stream, allow_pickle=False)
    labels = {name: array for name, array in flat.items() if array.dtype.kind in "biufU"}
    return pa.table(labels) if labels else None


def read_numpy(path: Path, wanted: Sequence[str] | None) -> Data:
    data = Data(array := read_array(path))
    if wanted and array.ndim == 2:
        parts = enumerate(np.hsplit(array, array.shape[1]), 1)
        columns = [Column(f"column {n}", "numbers", part[:, 0], part.copy) for n, part in parts]
        data = choose(path, columns, wanted)
    is_archive = path.suffix.lower() == ".npz"
    return data._replace(labels=_labels_beside(path, len(array)) if is_archive else None)
