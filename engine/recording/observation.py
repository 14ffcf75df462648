"""What a worker measures of its own agents. Seats in the results are numbered over all runs."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.training.shard import Play, Shard
from emcomm.experiment.arrays import Arrays
from emcomm.populations import keys, ops
from emcomm.populations.game import Game, Interaction
from emcomm.populations.society import Pairs
from emcomm.populations.stack import Weights

_FEWEST_EXAM_GAMES = 200
Observation = dict[str, Arrays]
"""Columns by topic. The driver joins those of all workers."""


def join(observations: Iterable[Observation]) -> Observation:
    parts: dict[str, list[Arrays]] = defaultdict(list)
    for observation in observations:
        for topic, columns in observation.items():
            parts[topic].append(columns)
    return {
        topic: {name: np.concatenate([part[name] for part in some]) for name in some[0]}
        for topic, some in parts.items()
    }


def _seats(shard: Shard, pairs: Pairs) -> Arrays:
    return {"seat": pairs.speaker + shard.first_seat, "listener": pairs.listener + shard.first_seat}


def _outcome(interaction: Interaction) -> tuple[Tensor, Tensor]:
    if interaction.message is None or interaction.guess is None:
        raise ValueError("a game must return its message and guess when it is watched")
    return interaction.message, interaction.guess


def likeliest_symbols(game: Game[Any], speakers: Weights) -> Tensor:
    """`[agents, positions, stimuli]`, on the host."""
    logits = game.describe(speakers)
    best = ops.argmax(logits.flatten(2)).view(len(logits), *logits.shape[2:])
    return best.to("cpu", torch.uint8 if logits.shape[1] <= 256 else torch.int32)


def symbols(shard: Shard) -> Tensor:
    speakers = map(shard.stacks["speaker"].take, shard.blocks())
    return torch.cat([likeliest_symbols(shard.game, some) for some in speakers])


def watch(shard: Shard, pairs: Pairs, play: Play, round: int) -> Observation:
    """A batch's training reward, and its part of the round's sample of games."""
    deal, (message, guess) = play.deal, _outcome(play.interaction)
    reward = shard.game.reward(deal, guess).detach()
    size, wanted = shard.society.size, shard.settings.sampled_games
    # The sampled speakers are a window of seats, placed at random in each round.
    start = keys.below(keys.fold(keys.from_seeds(round), "sample"), size)
    turn = (pairs.speaker - start) % size
    games = min(reward.shape[1], -(-wanted // size))
    pair, game = np.nonzero(np.arange(games) * size + turn[:, None] < wanted)
    columns = {"stimulus": deal.stimulus, "message": message, "guess": deal.meant_by(guess)}
    columns["reward"] = reward
    if deal.candidates is not None:
        columns["candidates"] = deal.candidates
    sample = {
        name: c[..., :games].numpy(force=True)[pair, ..., game] for name, c in columns.items()
    }
    return {
        "training": _seats(shard, pairs) | {"reward": reward.mean(1).numpy(force=True)},
        "interactions": _seats(shard, pairs.where(pair)) | sample,
    }


def _examine(shard: Shard, topic: str, pairs: Pairs, exam: str) -> Iterable[Observation]:
    """The pairs of a run share its budget of games."""
    game, budget = shard.game, shard.settings.exam_games * len(shard.assignment.runs)
    games = max(_FEWEST_EXAM_GAMES, budget // max(1, len(pairs.keys)))
    for batch in shard.batches(pairs._replace(keys=keys.fold(pairs.keys, topic))):
        count, played = len(batch.listening.keys), 0
        earned, possible = torch.zeros(2, count, dtype=torch.float64, device=shard.device)
        deals = functools.partial(game.exam, name=exam, games=games)
        for speaker, listener in shard.sides(shard.indices(batch, ()), batch, deals):
            deal = listener.deal
            reward = game.reward(deal, _outcome(game.play(speaker, listener))[1])
            earned += (reward if deal.share is None else reward * deal.share).sum(1)
            possible += reward.shape[1] if deal.share is None else deal.share.sum(1)
            played += reward.shape[1]
        scores = {"reward": (earned / possible).numpy(force=True), "games": np.full(count, played)}
        yield {topic: _seats(shard, batch.listening) | scores}


def _panel(shard: Shard) -> Pairs:
    society = shard.society
    count = min(shard.settings.panel, society.size)
    places = np.arange(count) * society.size // max(count, 1)
    members = society.seats.reshape(-1, society.size)[:, places]
    speaker, listener = members.repeat(count, 1).ravel(), np.tile(members, count).ravel()
    return Pairs(speaker, listener, keys.fold(society.keys[speaker], listener % society.size))


def _encoders(shard: Shard) -> Iterable[Observation]:
    """Word probabilities, summed over the members of each community."""
    society = shard.society
    totals: dict[int, Any] = {}
    group = society.seats // society.size * society.settings.groups + society.community
    for block in shard.blocks():
        logits = shard.game.describe(shard.stacks["speaker"].take(block))
        if logits.shape[2] > 1:
            return
        probabilities = ops.softmax(logits[:, :, 0]).numpy(force=True)
        first_seats = np.searchsorted(group, group[shard.seats[block]])
        for seat in np.unique(first_seats):
            totals[seat] = totals.get(seat, 0) + probabilities[first_seats == seat].sum(
                0, dtype=np.float64
            )
    seats = np.array(list(totals)) + shard.first_seat
    yield {"encoders": {"seat": seats, "total": np.stack(list(totals.values()))}}


def _guesses(shard: Shard) -> Iterable[Observation]:
    for block in shard.blocks():
        guess = shard.game.interpret(shard.stacks["listener"].take(block))
        if guess is not None:
            seats = shard.seats[block] + shard.first_seat
            yield {"guesses": {"seat": seats, "guess": guess.int().numpy(force=True)}}


def observe(shard: Shard, round: int, is_snapshot: bool) -> Iterable[Observation]:
    yield {"lexicon": {"seat": shard.seats + shard.first_seat, "symbols": symbols(shard).numpy()}}
    for exam in shard.game.exams:
        yield from _examine(shard, exam, shard.society.partners(round), exam)
    if is_snapshot:
        yield from _guesses(shard)
    if round == shard.settings.rounds:
        yield from _examine(shard, "matches", _panel(shard), "reward")
        yield from _encoders(shard)
