"""How commands print their results."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.wording import shown

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

_MOST_ROWS = 80
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(_without_nan(result)))


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(shown, row))
    console().print(table)


def as_records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return list(table.to_dict("records"))


def print_frame(table: "pd.DataFrame", most_columns: int | None = None) -> None:
    names = [name for name in table if not name.endswith(("_low", "_high"))][:most_columns]
    header = [name.replace("_", " ") for name in names]
    print_table(header, table[names][:_MOST_ROWS].itertuples(index=False))
    if len(table) > _MOST_ROWS:
        console().print(f"and {len(table) - _MOST_ROWS} more rows")


def save_table(table: "pd.DataFrame", out: Path, suffixes: tuple[str, ...]) -> None:
    from emcomm.analysis.report import frames
    from emcomm.experiment.folder import Folder

    if out.suffix.lower() not in suffixes:
        raise EmcommError(f"{out}: the name must end in {' or '.join(suffixes)}")
    frames.save(Folder(out.parent), out.name, table)
