"""Writes a report: one HTML file that needs no other, with its figures and tables beside it."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.report.plotting import STYLE
from emcomm.experiment.folder import Folder
from emcomm.experiment.wording import shown

REPORT = "report.html"
_MOST_ROWS = 60


@dataclass(frozen=True)
class Plot:
    name: str
    """Of its files."""
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    """A column with `_low` and `_high` beside it shows its interval. Empty ones are left out."""

    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Widget:
    """An interactive part: a file in `templates`, which is given `data`."""

    template: str
    caption: str
    data: Any


Block = Plot | Table | Widget | str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def _format(value: Any) -> str:
    return "" if pd.isna(value) else shown(value)


def _cells(table: Table) -> dict[str, Any]:
    rows = table.rows.dropna(axis="columns", how="all")
    names = [name for name in rows if not name.endswith(("_low", "_high"))]

    def cell(row: dict[str, Any], name: str) -> dict[str, Any]:
        low, high = (_format(row.get(f"{name}_{end}")) for end in ("low", "high"))
        return {"value": _format(row[name]), "interval": f"{low} to {high}" if low else ""}

    return {
        "header": [name.replace("_", " ") for name in names],
        "is_number": [pd.api.types.is_numeric_dtype(rows[name]) for name in names],
        "rows": [[cell(row, n) for n in names] for row in rows[:_MOST_ROWS].to_dict("records")],
        "left_out": max(len(rows) - _MOST_ROWS, 0),
    }


def _save_figure(folder: Folder, plot: Plot) -> str:
    """As PNG and PDF. Returns the PNG as an address that holds it."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = plot.draw()
        figure.savefig(png, format="png")
        figure.set_layout_engine("none")  # laying it out is half the cost, and is done
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    folder.write(f"figures/{plot.name}.png", png.getvalue())
    folder.write(f"figures/{plot.name}.pdf", pdf.getvalue())
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def write_report(folder: Folder, title: str, sections: Sequence[Section]) -> list[str]:
    """Returns the names of the figures."""
    plots = [block for section in sections for block in section.blocks if isinstance(block, Plot)]
    images = {plot.name: _save_figure(folder, plot) for plot in plots}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("emcomm.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"cells": _cells, "kind": lambda block: type(block).__name__}
    page = templates.get_template(REPORT).render(title=title, sections=sections, images=images)
    folder.write(REPORT, page.encode())
    return list(images)
