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
_RIGHT, _WRONG = plotting.PALETTE[2], plotting.PALETTE[1]


def _face(axes: Axes, image: Any, x: float, y: float) -> None:
    """One unit wide, on axes whose y runs downwards."""
    axes.imshow(image, extent=(x - 0.47, x + 0.47, y + 0.47, y - 0.47), interpolation="lanczos")


def answer_matrix(board: Board) -> Figure:
    shown = board.spaced(_IN_MATRIX)
    shown = shown[np.lexsort(board.answers(0)[shown].T[::-1])]
    answers = board.answers(0)[shown]
    figure = Figure((10, min(14, 0.6 + 9.4 * (board.words + 1) / len(shown))), layout="constrained")
    axes = figure.subplots()
    edges = np.arange(len(shown) + 1) - 0.5, np.arange(board.words + 1) - 0.5
    axes.pcolormesh(*edges, answers.T, cmap="Blues", vmin=-0.15, vmax=1.15, edgecolors="white")
    for place, portrait in enumerate(shown):
        _face(axes, board.images[portrait], place, -1)
    axes.set(xlim=(-0.5, len(shown) - 0.5), ylim=(board.words - 0.5, -1.5), ylabel="question")
    axes.set(xticks=[], yticks=range(board.words), frame_on=False)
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
    figure = Figure((9, 6), layout="constrained")
    axes = figure.subplots()
    for face, cell in zip(*linear_sum_assignment(cdist(wanted, cells, "sqeuclidean")), strict=True):
        _face(axes, board.images[shown[face]], *cells[cell])
    axes.set(xlim=(-0.5, size[0] - 0.5), ylim=(size[1] - 0.5, -0.5))
    axes.set_axis_off()
    return figure


def meanings(table: pd.DataFrame) -> Figure:
    strongest = table.groupby("attribute", sort=False).bits.max().nlargest(40).index
    rows = table[table.attribute.isin(strongest)]
    bits, p = (
        rows.pivot(index="question", columns="attribute", values=name) for name in ("bits", "p")
    )
    figure = Figure(
        (min(10, 2.5 + 0.4 * bits.shape[1]), 1.6 + 0.3 * len(bits)), layout="constrained"
    )
    axes = figure.subplots()
    figure.colorbar(axes.imshow(bits, cmap="Blues", vmin=0, aspect="auto"), label="bits")
    axes.scatter(*np.nonzero(p.to_numpy() < 0.05)[::-1], color=_WRONG, edgecolors="white")
    axes.set_xticks(
        range(bits.shape[1]), map(plotting.label, bits.columns), rotation=45, ha="right"
    )
    axes.set(yticks=range(len(bits)), ylabel="question")
    return figure


def dialogues(board: Board) -> Figure:
    games = board.dialogues[board.dialogues.run == board.history.source.first_run][:_DIALOGUES]
    place = {name: index for index, name in enumerate(board.names)}
    width = min(_CANDIDATES_SHOWN, len(games.candidates.iloc[0]))
    figure = Figure((0.7 * (width + 7), 0.8 * len(games)), layout="constrained")
    axes = figure.subplots()
    for row, game in enumerate(games.itertuples()):
        kept = sorted(game.candidates, key=lambda name: name not in (game.stimulus, game.guess))[
            :width
        ]
        for column, name in enumerate(name for name in game.candidates if name in kept):
            _face(axes, board.images[place[name]], column, 1.15 * row)
            if name in (game.stimulus, game.guess):
                color = _RIGHT if name == game.stimulus else _WRONG
                corner = (column - 0.47, 1.15 * row - 0.47)
                axes.add_patch(Rectangle(corner, 0.94, 0.94, fill=False, color=color, linewidth=2))
        symbols = game.message.split()
        turns = [f"question {q}: {a}" for q, a in zip(symbols[:6:2], symbols[1:6:2], strict=True)]
        verdict = (
            "guesses the target (green)" if game.reward else "guesses the red one, not the green"
        )
        text = ", ".join(turns + ["…"] * (len(symbols) > 6))
        axes.text(width - 0.2, 1.15 * row, f"{text}\n{verdict}", va="center")
    axes.set(xlim=(-0.6, width + 6.4), ylim=(1.15 * len(games) - 0.55, -0.6))
    axes.set_axis_off()
    return figure
