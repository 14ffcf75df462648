"""Builds DataFrames from many small parts, and saves them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from emcomm.experiment.folder import Folder
from emcomm.experiment.tables import write_table

Tables = dict[str, pd.DataFrame]
RUN = ["condition", "folder", "run"]
_MOST_CSV_ROWS = 100_000


def stack(parts: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """One table from parts with the same columns. A scalar is repeated down its part."""
    columns: dict[str, list[Any]] = {}
    for part in parts:
        for name, values in zip(part, np.broadcast_arrays(*part.values()), strict=True):
            is_text = values.dtype.kind == "U"  # as objects, repeats share their memory
            labels = values.astype(object) if is_text else values
            columns.setdefault(name, []).append(labels.ravel())
    return pd.DataFrame({name: np.concatenate(pieces) for name, pieces in columns.items()})


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(cell, np.ndarray):
        return " ".join(map(str, cell.tolist()))
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def save(folder: Folder, name: str, table: pd.DataFrame) -> None:
    """As CSV if the name ends so, and otherwise as Parquet."""
    if not name.lower().endswith(".csv"):
        write_table(folder, name, pa.Table.from_pandas(table, preserve_index=False))
        return
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{column: texts[column].map(_as_text) for column in texts})
    folder.write(name, safe.rename(columns=_as_text).to_csv(index=False).encode())


def save_all(folder: Folder, tables: Tables) -> None:
    for name, table in tables.items():
        save(folder, f"tables/{name}.parquet", table)
        if len(table) <= _MOST_CSV_ROWS:
            save(folder, f"tables/{name}.csv", table)
