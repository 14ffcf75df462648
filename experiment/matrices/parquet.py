"""A matrix in a Parquet table: columns of numbers, or one column of lists."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.cells import kind_of, read_lists, read_numbers
from emcomm.experiment.matrices.columns import Column, Data, choose
from emcomm.experiment.matrices.numpy_files import require_small
from emcomm.experiment.user_files import Row

_NUMERIC = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
_LISTS = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
_TEXT = pa.types.is_string, pa.types.is_large_string


def _is_any(tests: Sequence[Any], kind: Any) -> bool:
    return any(test(kind) for test in tests)


def _count_values(path: Path) -> int:
    """From the file's footer, with each item of a list counted."""
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return sum(group.column(n).num_values for group in groups for n in range(group.num_columns))


def _floats(array: Any) -> npt.NDArray[Any]:
    """A missing value becomes NaN, which the caller refuses."""
    exact = array if array.type == pa.float32() else array.cast(pa.float64(), safe=False)
    return np.asarray(exact.to_numpy())


def _from_lists(path: Path, name: str, array: Any) -> npt.NDArray[Any]:
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    if len(uneven := np.flatnonzero(lengths != lengths[0])):
        row = uneven[0]
        raise EmcommError(
            f"{path}: {name} has {lengths[row]} numbers in row {row + 1}, and {lengths[0]} in row 1"
        )
    return _floats(pc.list_flatten(array)).reshape(len(array), lengths[0])


def _column(path: Path, name: str, array: Any) -> Column:
    if _is_any(_NUMERIC, array.type):
        return Column(name, "numbers", array, lambda: _floats(array)[:, None])
    if _is_any(_LISTS, array.type) and _is_any(_NUMERIC, array.type.value_type):
        return Column(name, "lists", array, partial(_from_lists, path, name, array))
    cells = [str(array.type)]  # which reads as no number
    if _is_any(_TEXT, array.type):
        cells = array.fill_null("").to_pylist()
    kind = kind_of(cells)
    read = read_lists if kind == "lists" else read_numbers
    return Column(name, kind, array, partial(read, name, cells, lambda n: Row(path, n + 1, {})))


def read_parquet_matrix(path: Path, wanted: Sequence[str] | None) -> Data:
    try:
        require_small(path, (_count_values(path),))
        table = pq.ParquetFile(path).read()
    except (pa.ArrowException, OSError) as error:
        raise EmcommError(f"{path}: {str(error).splitlines()[0]}") from None
    if not len(table):
        raise EmcommError(f"{path} holds no rows")
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    columns = []
    for name, array in zip(table.column_names, table.columns, strict=True):
        column = _column(path, "label" if name.startswith("__index_level_") else name, array)
        columns.append(column._replace(kind="index") if name in index else column)
    return choose(path, columns, wanted)
