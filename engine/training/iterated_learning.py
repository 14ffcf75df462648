"""Iterated learning: a new generation studies a small sample of its elders' speech.

A child's speaker imitates the sample. Its listener then learns by listening to that speaker, so
nothing reaches the child except through the bottleneck.
"""

import numpy as np
import torch
from torch import Tensor

from emcomm.engine.recording.observation import symbols
from emcomm.engine.training.shard import Shard, Update
from emcomm.populations import channels, keys, ops
from emcomm.populations.batching import PairBatch
from emcomm.populations.society import Pairs


def elders_speech(shard: Shard) -> Tensor:
    """`[seats, positions, stimuli]`: every seat's words, from whichever worker holds it."""
    own = symbols(shard)
    if shard.communicator is None:
        return own
    counts = np.bincount(shard.owner).tolist()
    by_worker = own.new_empty(sum(counts), *own.shape[1:])
    shard.communicator.swap([own] * len(counts), by_worker.split(counts))
    return by_worker[torch.from_numpy(np.argsort(shard.owner, kind="stable").argsort())]


def teach(shard: Shard, speech: Tensor, round: int) -> None:
    society, game, device = shard.society, shard.game, shard.device
    bottleneck, lessons = society.settings.bottleneck, society.settings.lessons
    for block in shard.blocks():
        seats = shard.seats[block]
        pupils = Pairs(seats, seats, keys.fold(society.lives.keys(seats), "school"))
        draws = keys.fold(pupils.keys[:, None], np.arange(bottleneck))
        elder = torch.from_numpy(society.topology.neighbour(seats[:, None], draws, round))
        stimulus = game.deal(
            shard.draws(shard.index("speaker", pupils, False)), bottleneck
        ).stimulus
        heard = speech[elder, :, stimulus.cpu()].mT.flatten(1).long().to(device)
        for _ in range(lessons):
            index = shard.index("speaker", pupils, learns=True)
            weights = shard.weights("speaker", index, trained=True)
            logits = game.describe(weights)
            asked = ops.look_up(logits.flatten(1, 2), stimulus).reshape(*logits.shape[:2], -1)
            log_probabilities = ops.softmax(asked, logarithm=True)
            loss = (
                log_probabilities * channels.one_hot(heard, logits.shape[1])
            ).sum() / -bottleneck
            learner = [Update("speaker", index, weights)]
            shard.descend(shard.gradients(loss, learner), learner)
        for lesson in range(lessons):
            alone = pupils._replace(keys=keys.fold(pupils.keys, lesson))
            indices = shard.indices(PairBatch(alone, alone), ["listener"])
            shard.learn(shard.play(indices, learners=["listener"]))
