"""What one pass over a folder's snapshots yields."""

from dataclasses import dataclass

import numpy as np

from emcomm.analysis.dialects import dialects
from emcomm.analysis.folders import Columns, RunFolder
from emcomm.populations import lexicons
from emcomm.populations.keys import Floats, Ints
from emcomm.populations.lexicons import Words


@dataclass(frozen=True)
class History:
    source: RunFolder
    rounds: Ints
    modes: Words
    """`[snapshots, runs, communities, stimuli]`: each community's commonest word."""
    change: Columns
    """Measures, each `[snapshots, runs]`."""
    words: Words
    """`[runs, seats, stimuli]`: the latest snapshot."""
    dialect: Ints
    """`[runs, seats]`, in the latest snapshot."""


def _pairs(words: Words) -> int:
    return int(words.shape[1] * (words.shape[1] - 1))


def _agreements(words: Words, communities: list[Words]) -> tuple[Floats, Floats]:
    """The chance that two agents have the same word, within a community and between two."""
    if len(communities) == 1:
        return lexicons.agreement(words), np.full(len(words), np.nan)
    inside = np.sum([lexicons.agreement(each) * _pairs(each) for each in communities], 0)
    pairs_inside = sum(map(_pairs, communities))
    across = lexicons.agreement(words) * _pairs(words) - inside
    return inside / pairs_inside, across.clip(0) / (_pairs(words) - pairs_inside)


def read_history(source: RunFolder, dialect_agreement: float) -> History:
    rounds, mode_maps, agreements = [], [], []
    for round, words in source.snapshots():
        communities = np.split(words, np.flatnonzero(np.diff(source.community)) + 1, axis=1)
        rounds.append(round)
        mode_maps.append(np.stack([lexicons.mode_map(each) for each in communities], 1))
        agreements.append(_agreements(words, communities))
    modes, (within, between) = np.stack(mode_maps), np.stack(agreements, 1)
    renamed = (modes[1:] != modes[:-1]).mean((2, 3))
    change = {
        "agreement_within": within,
        "agreement_between": between,
        "shared_terms": lexicons.term_usage(modes).mean(2),
        "renamed": np.vstack([np.full(len(words), np.nan), renamed]),
        "like_final": (modes == modes[-1]).mean((2, 3)),
    }
    dialect = np.stack([dialects(run, dialect_agreement) for run in words])
    return History(source, np.array(rounds), modes, change, words, dialect)
