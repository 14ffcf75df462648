"""Who understands whom, from the panel of agents who all played each other at the end."""

import numpy as np

from emcomm.analysis.population.folders import Columns, RunFolder
from emcomm.experiment.arrays import Floats, Ints

KINDS = ("success_self", "success_acquaintances", "success_strangers")


def read_matches(source: RunFolder) -> Columns:
    """`run`, the seats `speaker` and `listener`, and `reward`. Empty for an unfinished run."""
    names = ("run", "speaker", "listener", "reward")
    if (rows := source.final("matches", names)) is None:
        return {name: np.zeros(0, np.int64) for name in names}
    matches = {name: rows[name].to_numpy() for name in names}
    return matches | {role: matches[role] % source.shape.population for role in names[1:3]}


def _are_acquainted(source: RunFolder, matches: Columns) -> Ints:
    """Whether an edge joins the two, or in a society without edges, a community."""
    speaker, listener = matches["speaker"], matches["listener"]
    if not source.folder.has("edges"):
        return np.asarray(source.community[speaker] == source.community[listener])
    run, one, other = source.columns("edges", ["run", "source", "target"]).values()
    size = np.int64(source.shape.population)
    known = [(run * size + one) * size + other, (run * size + other) * size + one]
    return np.isin((matches["run"] * size + speaker) * size + listener, known).astype(np.int64)


def success(source: RunFolder) -> dict[str, Floats]:
    """Each run's mean reward with oneself, with acquaintances and with strangers."""
    matches = read_matches(source)
    is_self = matches["speaker"] == matches["listener"]
    kind = np.where(is_self, 0, 2 - _are_acquainted(source, matches))
    cell, cells = matches["run"] * len(KINDS) + kind, source.shape.seeds * len(KINDS)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, matches["reward"], cells) / np.bincount(cell, minlength=cells)
    return dict(zip(KINDS, means.reshape(-1, len(KINDS))[source.runs].T, strict=True))


def success_matrix(source: RunFolder, run: int) -> tuple[Ints, Floats]:
    """The panel's seats, and the reward of each as speaker (rows) with each as listener."""
    matches = read_matches(source)
    _, speaker, listener, reward = (column[matches["run"] == run] for column in matches.values())
    seats = np.unique(speaker)
    matrix = np.full((len(seats), len(seats)), np.nan)
    matrix[seats.searchsorted(speaker), seats.searchsorted(listener)] = reward
    return seats, matrix
