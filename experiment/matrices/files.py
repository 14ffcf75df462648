"""Chooses a matrix's reader by the file's name, and checks what it gives."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.columns import Data
from emcomm.experiment.matrices.delimited import read_text_matrix
from emcomm.experiment.matrices.numpy_files import NUMPY_SUFFIXES, read_numpy
from emcomm.experiment.matrices.parquet import read_parquet_matrix


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() not in (*NUMPY_SUFFIXES, ".parquet")


def read_data(
    path: Path,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Data:
    """Finite numbers, with the examples along the first axis."""
    path = path.expanduser()
    if is_delimited(path):
        data = read_text_matrix(path, columns, header, encoding)
    elif path.suffix.lower() in NUMPY_SUFFIXES:
        data = read_numpy(path, columns)
    else:
        data = read_parquet_matrix(path, columns)
    array = data.values
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        raise EmcommError(
            f"{path}: expected rows of numbers, not {array.dtype} {list(array.shape)}"
        )
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        row, column, *_ = np.unravel_index(finite.argmin(), finite.shape)
        where = f" in {data.columns[column]}" if len(data.columns) == array.shape[1] else ""
        raise EmcommError(f"{path}: row {row + 1} has a missing or infinite value{where}")
    return data
