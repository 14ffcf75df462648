"""Writes a report: one HTML file that needs no other, with its figures and tables beside it."""

import base64
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jinja2

from emcomm.analysis.report import cells, frames, images, latex
from emcomm.analysis.report.blocks import Block, Command, Plot, Section, Table
from emcomm.analysis.report.font import small_font
from emcomm.analysis.report.glossary import Measure, Measures, describe
from emcomm.experiment.folder import Folder
from emcomm.experiment.report_folder import REPORT

_WIDTHS = {"wide": 1040, "medium": 690, "narrow": 358}
"""The pixels that a table has in a wide window, on paper, and on a phone."""
_PIXELS_PER_INCH = 104
_MOST_ROWS_IN_CSV, _MOST_ROWS_IN_LATEX = 20_000, 200
_FEWEST_COLUMNS_SET_DOWNWARDS = 4


class _Link(NamedTuple):
    text: str
    name: str
    address: str


@dataclass(frozen=True)
class _Part:
    """A block, made ready for the template."""

    block: Block
    content: Any = None
    links: Sequence[_Link] = ()
    key: Sequence[Measure] = ()
    """The measures to explain below it."""

    @property
    def kind(self) -> str:
        return type(self.block).__name__


def _address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _text_link(text: str, name: str, content: str) -> _Link:
    return _Link(text, name, _address("text/plain;charset=utf-8", content.encode()))


def _plot(plot: Plot, folder: Folder, own: Measures) -> _Part:
    drawn = images.render(plot)
    folder.write(f"figures/{plot.name}.png", drawn.png)
    folder.write(f"figures/{plot.name}.pdf", drawn.pdf)
    content = {
        "wide": _address("image/png", drawn.png),
        "narrow": drawn.narrow_png and _address("image/png", drawn.narrow_png),
        "pixels": round(drawn.inches * _PIXELS_PER_INCH),
    }
    link = _Link("PDF", f"{plot.name}.pdf", _address("application/pdf", drawn.pdf))
    return _Part(plot, content, [link], [describe(name, own) for name in plot.measures])


def _layouts(columns: Sequence[cells.Column]) -> list[tuple[str, list[list[cells.Column]]]]:
    """The different ways in which a table is divided, each with the widths that it is for."""
    layouts, widths = {}, defaultdict(list)
    for width, pixels in _WIDTHS.items():
        divided = cells.divide(columns, pixels)
        sizes = tuple(map(len, divided))
        layouts[sizes] = divided
        widths[sizes].append(width)
    return [(" ".join(widths[sizes]), divided) for sizes, divided in layouts.items()]


def _table(table: Table, name: str, own: Measures) -> _Part:
    columns = cells.columns(table, own, table.most_rows)
    firsts = table.rows.iloc[: table.most_rows, 0] if table.colors else []
    colors = [table.colors.get(first) for first in firsts]
    is_single = len(table.rows) == 1 and len(columns) >= _FEWEST_COLUMNS_SET_DOWNWARDS
    content: dict[str, Any] = {
        "single_row": columns if is_single else None,
        "layouts": [] if is_single else _layouts(columns),
        "colors": colors or [None] * min(len(table.rows), table.most_rows),
        "left_out": len(table.rows) > table.most_rows,
    }
    csv = frames.as_csv(table.rows[:_MOST_ROWS_IN_CSV])
    tabular = latex.tabular(cells.columns(table, own, _MOST_ROWS_IN_LATEX))
    links = [
        _Link("CSV", f"{name}.csv", _address("text/csv;charset=utf-8", csv)),
        _text_link("LaTeX", f"{name}.tex", tabular),
    ]
    key = [describe(measure, own) for measure in table.measures]
    return _Part(table, content, links, key if is_single else key + [c.measure for c in columns])


def _prepare(block: Block, name: str, folder: Folder, own: Measures) -> _Part:
    if isinstance(block, Plot):
        return _plot(block, folder, own)
    if isinstance(block, Table):
        return _table(block, name, own)
    if isinstance(block, Command):
        links = [_text_link(file, file, text) for file, text in block.files.items()]
        return _Part(block, shlex.join(map(str, block.arguments)), links)
    return _Part(block)


def _explained_once(parts: Iterable[_Part]) -> Iterator[_Part]:
    explained: set[Measure] = set()
    for part in parts:
        new = [each for each in dict.fromkeys(part.key) if each.meaning and each not in explained]
        explained.update(new)
        yield replace(part, key=new)


def _section(section: Section, folder: Folder) -> tuple[str, list[_Part]]:
    stem = "-".join(re.findall(r"\w+", section.title.lower()))[:60]
    parts = (
        _prepare(block, f"{stem}-{number}", folder, section.measures)
        for number, block in enumerate(section.blocks, 1)
    )
    return section.title, list(_explained_once(parts))


def write_report(folder: Folder, title: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("emcomm.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["wrapping"] = cells.wrapping
    with small_font():
        prepared = [_section(section, folder) for section in sections]
    page = templates.get_template(REPORT).render(title=title, sections=prepared)
    folder.write(REPORT, page.encode())
