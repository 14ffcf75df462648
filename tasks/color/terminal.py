"""Draws a color map in the terminal."""

import string

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from emcomm.populations.keys import Floats
from emcomm.populations.lexicons import Words
from emcomm.tasks.color.chips import COLUMNS, GRID, ROWS

_LETTERS = string.ascii_letters + string.digits


def term_colors(words: Words, srgb: Floats) -> Floats:
    """`[chips, 3]`: each chip painted in the mean color of the chips that share its word."""
    return np.array([srgb[words == word].mean(0) for word in words])


def draw_map(words: Words, srgb: Floats, width: int) -> Text:
    """The Munsell grid, with a letter for each word so that it reads without color too."""
    cell = 2 if width >= 2 * COLUMNS + 4 else 1
    ticks = "".join(str(column).ljust(5 * cell) for column in range(5, COLUMNS, 5))
    lines = [
        Text("  0 " + " " * (5 * cell - 1) + ticks.rstrip()),
        *(Text(f"{row} ") for row in ROWS),
    ]
    terms = np.unique(words, return_inverse=True)[1]
    for (row, column), term, rgb in zip(GRID, terms, term_colors(words, srgb), strict=True):
        ink = "black" if rgb @ (0.3, 0.6, 0.1) > 0.5 else "white"
        style = Style(color=ink, bgcolor=Color.from_rgb(*rgb * 255))
        lines[row + 1].append(_LETTERS[term % len(_LETTERS)].ljust(cell), style)
        lines[row + 1].append("" if column else " ")
    return Text("\n", no_wrap=True).join(lines)
