"""Draws a plot as PNG and PDF, and once more for narrow windows."""

import gc
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from emcomm.analysis.report.blocks import Plot
from emcomm.analysis.report.plotting import LEGEND_LINE, NARROW, STYLE, place_legend

_DPI, _NARROW_DPI = 150, 170


class Images(NamedTuple):
    png: bytes
    pdf: bytes
    narrow_png: bytes | None
    inches: float
    """The width."""


@contextmanager
def _style() -> Iterator[None]:
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def _collecting_afterwards() -> Iterator[None]:
    """A figure is a great many objects that all live until it is saved. Looking for garbage among
    them meanwhile takes a tenth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.collect(0)
            gc.enable()


def draw(plot: Plot) -> Figure:
    with _style():
        return plot.draw()


def _png(figure: Figure, dpi: int) -> bytes:
    """Not by `savefig`, which draws a figure twice."""
    figure.set_dpi(dpi)
    canvas, png = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()  # type: ignore[no-untyped-call]
    size = canvas.get_width_height(physical=True)
    pixels = Image.frombuffer("RGBA", size, canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    pixels.convert("RGB").save(png, "png", compress_level=3, dpi=(dpi, dpi))
    return png.getvalue()


def _stack_panels(figure: Figure) -> None:
    """Set the panels one below another, at a width at which a phone shows their text whole."""
    cells = {axes: cell for axes in figure.axes if (cell := axes.get_subplotspec())}
    places = sorted({cell.num1 for cell in cells.values()})
    rows, columns = next(iter(cells.values())).get_gridspec().get_geometry()
    shrinkage = min(max(NARROW * columns / figure.get_figwidth(), 0.7), 1)
    height = figure.get_figheight() / rows * shrinkage * len(places)
    column = figure.add_gridspec(len(places), 1)
    for axes, cell in cells.items():
        axes.set_subplotspec(column[places.index(cell.num1)])
        if len(axes.get_shared_y_axes().get_siblings(axes)) > 1:
            axes.tick_params(labelleft=True)
    figure.set_size_inches(NARROW, height)
    for legend in figure.legends.copy():
        labels = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        lines = place_legend(figure, legend.legend_handles, labels, legend.get_title().get_text())
        figure.set_figheight(height + LEGEND_LINE * lines)


def _can_stack(figure: Figure) -> bool:
    grids = {axes.get_gridspec() for axes in figure.axes} - {None}
    is_laid_out = isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)
    return figure.get_figwidth() > NARROW and is_laid_out and len(grids) == 1


def render(plot: Plot) -> Images:
    with _collecting_afterwards():
        return _render(plot)


def _render(plot: Plot) -> Images:
    with _style():
        figure, pdf = plot.draw(), io.BytesIO()
        inches, can_stack = figure.get_figwidth(), _can_stack(figure)
        png = _png(figure, _DPI)
        layout = figure.get_layout_engine()
        figure.set_layout_engine(None)  # laying it out is half the cost, and is done
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        if not can_stack:
            return Images(png, pdf.getvalue(), None, inches)
        figure.set_layout_engine(layout)
        _stack_panels(figure)
        return Images(png, pdf.getvalue(), _png(figure, _NARROW_DPI), inches)
