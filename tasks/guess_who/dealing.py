"""Draws candidates and targets, or lists them all."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from emcomm.populations.candidates import distinct
from emcomm.populations.draws import Draws
from emcomm.populations.game import Deal

_EXAM_GAMES_AT_ONCE = 2048


def _deal(candidates: Tensor, position: Tensor) -> Deal:
    return Deal(candidates.gather(1, position[:, None])[:, 0], candidates=candidates)


def random_deal(
    draws: Draws, portraits: range, candidates: int, games: int, name: str = ""
) -> Deal:
    """Different candidates in a random order, and a target among them."""
    chosen = distinct(draws, f"candidates{name}", len(portraits), candidates, games)
    return _deal(chosen + portraits.start, draws.integers(f"target{name}", candidates, games))


def exhaustive_sizes(portraits: int, candidates: int) -> tuple[int, int]:
    """Games in an exam of every order of every set of candidates, and of one order of each."""
    return math.perm(portraits, candidates) * candidates, math.comb(
        portraits, candidates
    ) * candidates


@functools.lru_cache(maxsize=4)
def _every_set(portraits: range, candidates: int, ordered: bool) -> Tensor:
    if ordered:
        return torch.tensor(list(itertools.permutations(portraits, candidates))).T
    sets = np.array(list(itertools.combinations(portraits, candidates)))
    return torch.from_numpy(np.random.default_rng(0).permuted(sets, axis=1)).T


def exam_deals(draws: Draws, portraits: range, candidates: int, games: int) -> Iterator[Deal]:
    """Every target of every set if that takes no more than `games`, and otherwise a sample."""
    every_order, one_order = exhaustive_sizes(len(portraits), candidates)
    if one_order > games:
        for start in range(0, games, _EXAM_GAMES_AT_ONCE):
            count = min(_EXAM_GAMES_AT_ONCE, games - start)
            yield random_deal(draws, portraits, candidates, count, f" {start}")
        return
    sets = _every_set(portraits, candidates, ordered=every_order <= games).to(draws.keys.device)
    for some in sets.split(max(1, _EXAM_GAMES_AT_ONCE // candidates), 1):
        position = torch.arange(candidates, device=sets.device).repeat_interleave(some.shape[1])
        yield _deal(
            some.repeat(1, candidates).expand(draws.pairs, -1, -1), position.expand(draws.pairs, -1)
        )
