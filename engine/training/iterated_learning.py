"""Iterated learning: a new generation studies a small sample of its elders' speech.

A child's speaker imitates the sample. Its listener then learns by listening to that speaker, so
nothing reaches the child except through the bottleneck.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.recording.observation import symbols
from emcomm.engine.training.shard import Shard, Update
from emcomm.populations import keys
from emcomm.populations.batching import PairBatch
from emcomm.populations.draws import Draws
from emcomm.populations.society import Pairs


class Speech(NamedTuple):
    """What the elders of all workers say."""

    messages: Tensor
    """`[seats, positions, stimuli]`."""
    sample: Tensor | None
    """The stimuli, if there are too many to speak of all. They are drawn as in training."""


def _sample(shard: Shard, round: int) -> Tensor | None:
    game = shard.game
    if len(game.listed) == len(game.stimuli):
        return None
    key = torch.from_numpy(keys.fold(keys.from_seeds(round), "elders").view(np.int64))
    draws = Draws(key.to(shard.device), torch.zeros_like(key, device=shard.device), shard.clock)
    return game.deal(draws, max(len(game.listed), shard.settings.society.bottleneck)).stimulus[0]


def elders_speech(shard: Shard, round: int) -> Speech:
    sample = _sample(shard, round)
    own = symbols(shard, sample)
    if shard.communicator is None:
        return Speech(own, sample)
    counts = np.bincount(shard.owner).tolist()
    by_worker = own.new_empty(sum(counts), *own.shape[1:])
    shard.communicator.swap([own] * len(counts), by_worker.split(counts))
    by_seat = torch.from_numpy(np.argsort(shard.owner, kind="stable").argsort())
    return Speech(by_worker[by_seat], sample)


def _overheard(shard: Shard, pupils: Pairs, speech: Speech, round: int) -> tuple[Tensor, Tensor]:
    """Each child's stimuli, and what some elder among its neighbours said about each."""
    count = shard.settings.society.bottleneck
    elder_keys = keys.fold(pupils.keys[:, None], np.arange(count))
    elder = shard.society.topology.neighbour(pupils.speaker[:, None], elder_keys, round)
    draws = shard.draws(shard.index("speaker", pupils, False))
    if speech.sample is None:
        place = stimulus = shard.game.deal(draws, count).stimulus
    else:
        place = draws.integers("overheard", len(speech.sample), count)
        stimulus = speech.sample[place]
    heard = speech.messages[torch.from_numpy(elder), :, place.cpu()].mT
    return stimulus, heard.long().to(shard.device)


def imitate(shard: Shard, pupils: Pairs, stimulus: Tensor, message: Tensor) -> None:
    """One step of the pupils' speakers towards saying these messages about these stimuli."""
    index = shard.index("speaker", pupils, learns=True)
    weights = shard.weights("speaker", index, trained=True)
    loss = shard.game.log_likelihood(weights, stimulus, message).sum() / -stimulus.shape[1]
    learner = [Update("speaker", index, weights)]
    shard.descend(shard.gradients(loss, learner), learner)


def listen_to_oneself(shard: Shard, pupils: Pairs, lessons: int) -> None:
    for lesson in range(lessons):
        alone = pupils._replace(keys=keys.fold(pupils.keys, lesson))
        indices = shard.indices(PairBatch(alone, alone), ["listener"])
        shard.learn(shard.play(indices, learners=["listener"]))


def teach(shard: Shard, speech: Speech, round: int) -> None:
    society, lessons = shard.society, shard.settings.society.lessons
    for block in shard.blocks():
        seats = shard.seats[block]
        pupils = Pairs(seats, seats, keys.fold(society.lives.keys(seats), "school"))
        stimulus, heard = _overheard(shard, pupils, speech, round)
        for _ in range(lessons if "speaker" in shard.learners.roles else 0):
            imitate(shard, pupils, stimulus, heard)
        listen_to_oneself(shard, pupils, lessons if "listener" in shard.learners.roles else 0)
