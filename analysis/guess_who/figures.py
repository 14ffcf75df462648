"""Figures of a Guess Who language, drawn with its portraits."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from emcomm.analysis.guess_who.grounding import Board
from emcomm.analysis.report import plotting

_IN_MATRIX, _ON_MAP, _DIALOGUES, _CANDIDATES_SHOWN = 32, 150, 6, 8
_ACROSS = 16
_TURNS_SHOWN = 3


def _faces(axes: Axes, images: Any, y: float) -> None:
    """A row of them, one unit apart from x = 0 on. As one picture, they draw quicker."""
    count, height, width, channels = images.shape
    framed = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    strip = framed.swapaxes(0, 1).reshape(height + 2, count * (width + 2), channels)
    axes.imshow(strip, extent=(-0.5, count - 0.5, y + 0.5, y - 0.5), interpolation="bilinear")


def answer_matrix(board: Board) -> Figure:
    answers, shown = board.answers(0), board.spaced(_IN_MATRIX)
    shown = shown[np.lexsort(answers[shown].T[::-1])]
    parts = np.array_split(shown, -(-len(shown) // _ACROSS))
    height = min(9, 0.3 + 4.0 * (board.words + 1) / max(len(parts[0]), 10))
    figure, grid = plotting.panels(len(parts), height=height)
    for axes, part in zip(grid, parts, strict=True):
        edges = np.arange(len(part) + 1) - 0.5, np.arange(board.words + 1) - 0.5
        look = {"cmap": "Greys", "vmin": -0.15, "vmax": 1.3, "edgecolors": "white"}
        axes.pcolormesh(*edges, answers[part].T, **look)  # type: ignore[arg-type]
        _faces(axes, board.images[part], -1)
        axes.set(xlim=(-0.5, len(parts[0]) - 0.5), ylim=(board.words - 0.5, -1.5))
        questions = range(0, board.words, -(-board.words // 32))
        axes.set(xticks=[], yticks=questions, ylabel="question", frame_on=False)
    return figure


def face_map(board: Board) -> Figure:
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist
    from sklearn.manifold import TSNE

    shown = board.spaced(_ON_MAP)
    codes, code = np.unique(board.answers(0)[shown], axis=0, return_inverse=True)
    points = np.column_stack([np.arange(len(codes)), np.zeros(len(codes))])
    if len(codes) > 2:
        perplexity = min(30, max(1.5, len(codes) / 4))
        # The default learning rate flings points far out when there are so few.
        tsne = TSNE(perplexity=perplexity, learning_rate=2, method="exact", random_state=0)
        points = tsne.fit_transform(codes)
    # Each face takes the nearest free cell of a roomy grid, so that none hides another.
    rows = int(np.ceil(1.5 * np.sqrt(len(shown))))
    size = np.array([rows * 3 // 2, rows])
    wanted = ((points - points.min(0)) / np.ptp(points, axis=0).clip(1e-9) * (size - 1))[code]
    cells = np.indices(tuple(size)).reshape(2, -1).T
    _, height, width, channels = board.images.shape
    sheet = np.full((size[1], height + 2, size[0], width + 2, channels), 255, np.uint8)
    for face, cell in zip(*linear_sum_assignment(cdist(wanted, cells, "sqeuclidean")), strict=True):
        x, y = cells[cell]
        sheet[y, 1:-1, x, 1:-1] = board.images[shown[face]]
    figure = plotting.NotebookFigure((7.5, 5))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(sheet.reshape(size[1] * (height + 2), -1, channels), interpolation="bilinear")
    axes.set_axis_off()
    return figure


def meanings(table: pd.DataFrame) -> Figure:
    strongest = table.groupby("attribute", sort=False).bits.max().nlargest(40).index
    rows = table[table.attribute.isin(strongest)]
    bits, link, answer = (
        rows.pivot(index="attribute", columns="question", values=name)
        for name in ("bits", "link", "answer")
    )
    width = min(plotting.WIDE, 3 + 0.3 * bits.shape[1])
    figure, (axes,) = plotting.panels(1, height=1.2 + 0.24 * len(bits), width=width)
    image = axes.imshow(bits, cmap="Greys", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="information (bits)")
    for row, column in np.argwhere(link.to_numpy() != "none"):
        color = "white" if bits.iat[row, column] > 0.55 else "black"
        text = str(answer.iat[row, column])
        axes.text(column, row, text, color=color, ha="center", va="center", in_layout=False)
    axes.set_yticks(range(len(bits)), [plotting.label(name, 22) for name in bits.index])
    axes.set(xticks=range(0, bits.shape[1], -(-bits.shape[1] // 12)), xlabel="question")
    return figure


def _draw_game(axes: Axes, board: Board, game: Any) -> None:
    by_importance = sorted(
        game.candidates, key=lambda name: name not in (game.stimulus, game.guess)
    )
    shown = [name for name in game.candidates if name in by_importance[:_CANDIDATES_SHOWN]]
    _faces(axes, board.images[[board.names.index(name) for name in shown]], 0)
    for name, style in ((game.guess, "--"), (game.stimulus, "-")):
        corner = (shown.index(name) - 0.48, -0.48)
        axes.add_patch(Rectangle(corner, 0.96, 0.96, fill=False, ls=style, lw=2, clip_on=False))
    symbols = game.message.split()
    turns = [f"question {q}, answer {a}" for q, a in zip(symbols[::2], symbols[1::2], strict=True)]
    if len(turns) > _TURNS_SHOWN:
        turns[_TURNS_SHOWN - 1 :] = [f"and {len(turns) - _TURNS_SHOWN + 1} more questions"]
    verdict = "the guess is right" if game.reward else "the guess is wrong"
    axes.set_title("\n".join([*turns, verdict]), loc="left")
    axes.set(xlim=(-0.5, max(len(shown), 4) - 0.5), xticks=[], yticks=[], anchor="NW")
    axes.set_axis_off()


def dialogues(board: Board) -> Figure:
    games = board.dialogues[board.dialogues.run == board.history.source.first_run][:_DIALOGUES]
    turns = min(len(games.message.iloc[0].split()) // 2, _TURNS_SHOWN)
    figure, grid = plotting.panels(len(games), min(len(games), 3), height=1.15 + 0.16 * turns)
    for axes, game in zip(grid, games.itertuples(), strict=True):
        _draw_game(axes, board, game)
    return figure
