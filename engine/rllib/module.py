"""The RLModule of `trainer=rllib`: a population with the game's own networks."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import SampleBatch

from emcomm.engine.rllib.stacked import ShardSource, StackedModule
from emcomm.engine.training.shard import Shard
from emcomm.populations import keys
from emcomm.populations.batching import PairBatch
from emcomm.populations.game import ROLES, Deal, Side
from emcomm.populations.society import Pairs


def module_spec(source: ShardSource) -> RLModuleSpec:
    game = source.open().game
    spaces: Any = Discrete(len(game.stimuli)), Discrete(game.turns[-1].choices)
    return RLModuleSpec(PopulationModule, *spaces, model_config={"source": source})


def deal_batch(shard: Shard, batch: PairBatch, watched: bool) -> SampleBatch:
    """A row for each pair, with its games. In a split population, a row is one side of a pair."""
    pairs, columns = batch.listening, {}
    if batch.sent is not None:
        pairs = Pairs._make(map(np.concatenate, zip(batch.speaking, batch.listening, strict=True)))
        columns["is_speaking"] = torch.arange(len(pairs.keys)) < len(batch.speaking.keys)
    deal = shard.game.deal(
        shard.draws(shard.index("speaker", pairs, False)), shard.game.settings.batch
    )
    return SampleBatch(
        speaker=torch.from_numpy(pairs.speaker + shard.first_seat),
        listener=torch.from_numpy(pairs.listener + shard.first_seat),
        key=torch.from_numpy(pairs.keys.view(np.int64)),
        watched=torch.full((len(pairs.keys),), watched),
        **columns,
        **{name: part for name, part in deal._asdict().items() if part is not None},
    )


class PopulationModule(StackedModule):
    """Plays a batch's games. Speakers and listeners are in one graph, so that gradients can cross
    the channel.

    A batch has the `[pairs]` seats `speaker` and `listener` and the fields of a `Deal`. The
    `[pairs]` column `key`, if there is one, decides each pair's random draws.
    """

    def pairs(self, batch: Any) -> PairBatch:
        speakers, listeners = (torch.as_tensor(batch[role]) for role in ROLES)
        if "key" in batch:
            pair_keys = batch["key"].numpy(force=True).view(np.uint64)
        else:
            pair_keys = keys.from_seeds(np.arange(len(speakers)))
        if "is_speaking" not in batch:
            pairs = Pairs(self.own_seats(speakers), self.own_seats(listeners), pair_keys)
            return PairBatch(pairs, pairs)
        shard, is_speaking = self.shard, batch["is_speaking"].numpy(force=True)
        seats = (column.numpy(force=True) - shard.first_seat for column in (speakers, listeners))
        rows = Pairs._make([*seats, pair_keys])
        speaking, listening = rows.where(is_speaking), rows.where(~is_speaking)
        sent, received = (
            np.bincount(shard.owner[partners], minlength=shard.assignment.size).tolist()
            for partners in (speaking.listener, listening.speaker)
        )
        return PairBatch(speaking, listening, sent, received)

    def _sides(self, batch: Any, training: bool) -> list[Side]:
        shard, pairs = self.shard, self.pairs(batch)
        deal = Deal._make(batch.get(name) for name in Deal._fields)
        deals = [deal]
        if pairs.sent is not None:
            halves = slice(len(pairs.speaking.keys)), slice(len(pairs.speaking.keys), None)
            deals = [Deal._make(None if p is None else p[half] for p in deal) for half in halves]
        indices, watched = shard.indices(pairs, ()), "watched" not in batch or batch["watched"][0]
        learners = shard.learners.roles if training else None
        (sides,) = shard.sides(indices, pairs, lambda _: [deals.pop(0)], learners, bool(watched))
        for role, index, side in zip(ROLES, indices, sides, strict=True):
            if role in (learners or ()):
                assert isinstance(side.weights, dict)
                side.weights.update(self.parameters_of(role, index.rows))
        return sides

    def _forward(self, batch: Any, **_: Any) -> dict[str, Any]:
        """Greedy play, as in an exam."""
        game, (speaker, listener) = self.shard.game, self._sides(batch, training=False)
        interaction = game.play(speaker, listener)
        assert interaction.guess is not None
        return {
            "message": interaction.message,
            Columns.ACTIONS: interaction.guess,
            Columns.REWARDS: game.reward(listener.deal, interaction.guess),
        }

    def _forward_train(self, batch: Any, **_: Any) -> dict[str, Any]:
        sides = self._sides(batch, training=True)
        interaction = self.shard.game.play(*sides)
        return {"loss": interaction.loss, "interaction": interaction, "sides": sides}
