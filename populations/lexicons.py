"""Measures of lexicons: integer arrays `[..., agents, stimuli]` of each agent's word for each
stimulus. None of them compares agents two by two."""

from typing import Any

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats, Ints

Words = npt.NDArray[Any]
COMMUNITY_MEASURES = ("agreement_within", "agreement_between")


def _ranks_among_equals(lexicons: Words) -> tuple[Words, Words]:
    """Each stimulus's words in order, `[..., stimuli, agents]`, and how many equal ones precede."""
    words = np.sort(np.ascontiguousarray(lexicons.swapaxes(-1, -2)), kind="stable")
    place = np.arange(words.shape[-1], dtype=np.int32)
    starts = np.zeros(words.shape, np.int32)
    np.multiply(words[..., 1:] != words[..., :-1], place[1:], out=starts[..., 1:])
    np.maximum.accumulate(starts, -1, out=starts)
    return words, np.subtract(place, starts, out=starts)


def term_usage(lexicons: Words) -> Words:
    """The number of different words along the last axis."""
    words = np.sort(lexicons, kind="stable")
    return np.asarray(1 + (words[..., 1:] != words[..., :-1]).sum(-1))


def agreement(lexicons: Words) -> Floats:
    """The chance that two different agents have the same word for a stimulus; 1 for one agent."""
    *runs, agents, stimuli = lexicons.shape
    if agents == 1:
        return np.ones(runs)
    agreeing = _ranks_among_equals(lexicons)[1].sum((-1, -2), dtype=np.int64)
    return np.asarray(agreeing / (stimuli * agents * (agents - 1) / 2))


def _pairs(lexicons: Words) -> int:
    return int(lexicons.shape[-2] * (lexicons.shape[-2] - 1))


def by_community(lexicons: Words, community: Ints) -> list[Words]:
    """Given each agent's community, which are consecutive."""
    return np.split(lexicons, np.flatnonzero(np.diff(community)) + 1, axis=-2)


def community_agreements(lexicons: Words, community: Ints) -> dict[str, Floats]:
    """`agreement` for two agents of one community, and for agents of two."""
    groups, overall = by_community(lexicons, community), agreement(lexicons)
    if len(groups) == 1:
        return {"agreement_within": overall, "agreement_between": np.full_like(overall, np.nan)}
    inside = np.sum([agreement(each) * _pairs(each) for each in groups], 0)
    pairs_inside = sum(map(_pairs, groups))
    across = (overall * _pairs(lexicons) - inside).clip(0)
    return {
        "agreement_within": inside / pairs_inside,
        "agreement_between": across / (_pairs(lexicons) - pairs_inside),
    }


def mode_map(lexicons: Words) -> Words:
    """`[..., stimuli]`: the commonest word for each stimulus; the lowest, on a tie."""
    words, ranks = _ranks_among_equals(lexicons)
    return np.take_along_axis(words, ranks.argmax(-1)[..., None], -1)[..., 0]
