"""Who learns, and how fast."""

import numpy as np
import pytest
import torch

from emcomm.populations import keys
from emcomm.populations.game import ROLES
from emcomm.populations.learners import update_probabilities
from emcomm.populations.optimizers import RoleOptimizer
from tests.support.runs import worker

SIGNAL = "game=signal", "game.hidden=8", "game.batch=8", "population=3"
DIAL = "game=guess-who", "preset=paper3", "game.hidden=4", "game.components=8", "population=2"
GENERATIONS = "society.lifespan=2", "society.lifetimes=generations", "society.lessons=1"


def after(rounds, *assignments):
    one = worker(*assignments)
    for _ in range(rounds):
        one.play_round()
    return one.export(0, 10_000)


def changed_roles(before, later):
    return {key.split(".")[0] for key in before if not np.array_equal(before[key], later[key])}


@pytest.mark.parametrize("frozen", [*ROLES, "speaker,listener"])
@pytest.mark.parametrize(
    "case", [("population=4", *GENERATIONS), (*SIGNAL, "game.baseline=mean"), DIAL]
)
def test_a_frozen_role_keeps_its_weights_and_buffers_bit_for_bit(case, frozen):
    before, later = (after(rounds, *case, f"frozen={frozen}") for rounds in (0, 3))
    assert changed_roles(before, later) == set(ROLES) - set(frozen.split(","))


def test_each_role_has_its_own_optimizer():
    own = "optimizer.speaker.kind=sgd", "optimizer.speaker.learning_rate=0.5", "population=4"
    before, later = after(0, *own), after(1, *own)
    speaker, listener = (later[f"{r}.output.weight"] - before[f"{r}.output.weight"] for r in ROLES)
    np.testing.assert_allclose(speaker, -0.5 * later["speaker.output.mean"], atol=1e-7)
    assert np.median(abs(listener)) == pytest.approx(0.02, rel=0.01)  # Adam's first step


def test_a_network_steps_with_its_probability_and_otherwise_does_not_change():
    own = "optimizer.listener.update_probability=0.25", "population=400", "game.batch=2"
    before, later, plain = after(0, *own), after(1, *own), after(1, *own[1:])
    stepped = later["listener.steps"] == 1
    assert stepped.mean() == pytest.approx(0.25, abs=0.07)
    for key, values in later.items():
        learnt = stepped if key.startswith("listener") else np.ones_like(stepped)
        assert np.array_equal(values[learnt], plain[key][learnt])
        assert np.array_equal(values[~learnt], before[key][~learnt])


def test_unequal_probabilities_are_log_normal_capped_at_1(simulate):
    published = RoleOptimizer(update_probability=np.exp(-1), update_spread=1)
    chances = update_probabilities(published, "speaker", keys.from_seeds(np.arange(20_000)))
    assert np.log(np.quantile(chances, [0.1587, 0.5])) == pytest.approx([-2, -1], abs=0.03)
    assert (chances == 1).mean() == pytest.approx(0.1587, abs=0.01)
    own = "optimizer.update_probability=0.3", "optimizer.update_spread=1", "game.batch=2"
    recorded = simulate(*own, population=8, rounds=0).table("agents").speaker_update_probability
    shares = after(300, *own, "population=8")["speaker.steps"] / 300
    np.testing.assert_allclose(shares, recorded, atol=0.1)


def test_a_partitioned_listener_learns_only_from_its_own_speaker():
    one, kinds = worker("society.partitioning=1", "society.topology=ring", "population=5"), set()
    for round in range(1, 7):
        before, pairs = one.export(0, 5), one.shard.society.pairs(round)
        one.play_round()
        is_alone = np.array_equal(pairs.speaker, pairs.listener)
        assert changed_roles(before, one.export(0, 5)) == (set(ROLES) if is_alone else {"speaker"})
        kinds.add(is_alone)
    assert kinds == {True, False}


def test_softer_partitioning_lets_a_share_of_strangers_teach():
    own = "society.partitioning=0.8", "society.self_play=0", "population=200", "game.batch=2"
    assert after(5, *own)["listener.steps"].mean() / 5 == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("setting", "case"),
    [
        ("temperature", ("game.channel=gumbel", "game.signal=sampled", "game.channel_noise=0.5")),
        ("temperature", (*SIGNAL, "game.estimator=gumbel")),
        ("entropy_bonus", SIGNAL),
    ],
)
def test_a_scheduled_setting_has_its_value_of_the_round(setting, case):
    def gradient(value, round):
        one = worker("population=3", *case, f"game.{setting}={value}")
        one.round = round - 1
        one.play_round()
        return torch.cat(list(one.shard.stacks["speaker"].means.values()), 1)

    for round, value in ((5, 1.25), (30, 0.5)):
        scheduled = gradient("linear(2, 0.5 at 10)", round)
        torch.testing.assert_close(scheduled, gradient(value, round), rtol=1e-3, atol=1e-7)
        assert not torch.allclose(scheduled, gradient(2, round), rtol=1e-3, atol=1e-7)
