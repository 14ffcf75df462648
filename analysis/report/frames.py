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
    """One table from parts. A scalar is repeated down its part; a column that it lacks is NaN."""
    pieces = []
    for part in parts:
        piece = {}
        for name, values in zip(part, np.broadcast_arrays(*part.values()), strict=True):
            is_text = values.dtype.kind == "U"  # as objects, repeats share their memory
            piece[name] = (values.astype(object) if is_text else values).ravel()
        pieces.append((piece, values.size))
    names = dict.fromkeys(name for piece, _ in pieces for name in piece)
    return pd.DataFrame(
        {
            name: np.concatenate([p[name] if name in p else np.full(n, np.nan) for p, n in pieces])
            for name in names
        }
    )


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(cell, np.ndarray):
        return " ".join(map(str, cell.tolist()))
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def as_csv(table: pd.DataFrame) -> bytes:
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = table[column].map(_as_text)
    return str(safe.rename(columns=_as_text).to_csv(index=False)).encode()


def save(folder: Folder, name: str, table: pd.DataFrame) -> None:
    """As CSV if the name ends so, and otherwise as Parquet."""
    if name.lower().endswith(".csv"):
        folder.write(name, as_csv(table))
    else:
        write_table(folder, name, pa.Table.from_pandas(table, preserve_index=False))


def save_all(folder: Folder, tables: Tables) -> None:
    for name, table in tables.items():
        save(folder, f"tables/{name}.parquet", table)
        if len(table) <= _MOST_CSV_ROWS:
            save(folder, f"tables/{name}.csv", table)
