"""Draws the stimuli that a listener chooses among."""

import torch
from torch import Tensor

from emcomm.populations.draws import Draws


def distinct(
    draws: Draws, name: str, limit: int, count: int, games: int, first: Tensor | None = None
) -> Tensor:
    """`[pairs, count, games]` different numbers below `limit`, in a random order. If the `first`
    of each game is given, the others differ from it."""
    left = torch.arange(limit, limit - count, -1, device=draws.keys.device)[:, None]
    chosen = (draws.uniform(name, count, games) * left).long().minimum(left - 1)
    if first is not None:
        chosen[:, 0] = first
    for place in reversed(range(count - 1)):  # each is a rank among those not yet drawn
        chosen[:, place + 1 :] += chosen[:, place + 1 :] >= chosen[:, place, None]
    return chosen


def with_distractors(draws: Draws, name: str, target: Tensor, limit: int, count: int) -> Tensor:
    """`[pairs, count, games]`: each target at a random place among other numbers below `limit`."""
    games = target.shape[1]
    chosen = distinct(draws, name, limit, count, games, first=target)
    shift = draws.integers(f"{name} place", count, 1, games)
    return chosen.gather(1, (torch.arange(count, device=target.device)[:, None] + shift) % count)
