"""Who understands whom, from the panel of agents who all played each other at the end."""

import numpy as np

from emcomm.analysis.population.folders import Columns, RunFolder
from emcomm.experiment.arrays import Floats, Ints

KINDS = ("success_self", "success_acquaintances", "success_strangers")


def read_matches(source: RunFolder) -> Columns:
    """The panel's `place` on an axis of runs, the seats `speaker` and `listener`, their `reward`,
    and whether they are `acquainted`. Empty for an unfinished run."""
    names = ("run", "speaker", "listener", "reward")
    if (rows := source.final("matches", names)) is None:
        return {name: np.zeros(0, np.int64) for name in (*names, "place", "acquainted")}
    is_counted = np.isin(rows["run"].to_numpy(), source.runs)
    matches = {name: rows[name].to_numpy()[is_counted] for name in names}
    matches |= {role: matches[role] % source.shape.population for role in names[1:3]}
    matches["place"] = source.runs.searchsorted(matches["run"])
    return matches | {"acquainted": _are_acquainted(source, matches)}


def _are_acquainted(source: RunFolder, matches: Columns) -> Ints:
    """Whether an edge joins the two, or in a society without edges, a community."""
    speaker, listener = matches["speaker"], matches["listener"]
    if not source.folder.has("edges"):
        return np.asarray(source.community[speaker] == source.community[listener])
    run, one, other = source.columns("edges", ["run", "source", "target"]).values()
    size = np.int64(source.shape.population)
    known = [(run * size + one) * size + other, (run * size + other) * size + one]
    return np.isin((matches["run"] * size + speaker) * size + listener, known).astype(np.int64)


def _means(cell: Ints, reward: Floats, cells: int) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.bincount(cell, reward, cells) / np.bincount(cell, minlength=cells)


def success(source: RunFolder, matches: Columns) -> dict[str, Floats]:
    """Each run's mean reward with oneself, with acquaintances and with strangers."""
    is_self = matches["speaker"] == matches["listener"]
    cell = matches["place"] * len(KINDS) + np.where(is_self, 0, 2 - matches["acquainted"])
    means = _means(cell, matches["reward"], len(source.runs) * len(KINDS))
    return dict(zip(KINDS, means.reshape(-1, len(KINDS)).T, strict=True))


def dialect_success(dialect: Ints, matches: Columns) -> dict[str, Floats]:
    """From each seat's dialect, `[runs, seats]` and numbered over all runs, to each dialect's
    reward among its speakers and with other agents."""
    speaker, listener = (dialect[matches["place"], matches[r]] for r in ("speaker", "listener"))
    is_across = speaker != listener
    chosen = {
        "reward_within": ~is_across & (matches["speaker"] != matches["listener"]),
        "reward_with_neighbours": is_across & (matches["acquainted"] == 1),
        "reward_with_others": is_across,
    }
    return {
        name: _means(
            np.concatenate([speaker[pairs], listener[pairs]]),
            np.tile(matches["reward"][pairs], 2),
            dialect.max() + 1,
        )
        for name, pairs in chosen.items()
    }


def success_matrix(matches: Columns) -> tuple[Ints, Floats]:
    """The first run's panel: its seats, and the reward of each as speaker (rows) with each."""
    is_first = matches["place"] == 0
    speaker, listener, reward = (matches[n][is_first] for n in ("speaker", "listener", "reward"))
    seats = np.unique(speaker)
    matrix = np.full((len(seats), len(seats)), np.nan)
    matrix[seats.searchsorted(speaker), seats.searchsorted(listener)] = reward
    return seats, matrix
