"""The signalling game as users run it."""

import numpy as np
import pytest
import torch

from emcomm.engine import resume
from emcomm.engine.contract import CHECKS, check_game
from emcomm.engine.dialogue import Opponent
from emcomm.experiment.errors import EmcommError
from emcomm.populations.draws import Draws
from emcomm.populations.game import Side
from tests.support.runs import assert_same_run, state, worker

TINY = {"attributes": 2, "values": 4, "hidden": 16, "embedding_size": 8, "max_length": 3}


def signal(**settings):
    return {"name": "signal", **TINY, "batch": 32, **settings}


class Encoder(torch.nn.Sequential):
    def __init__(self, inputs, outputs):
        nn = torch.nn
        layers = nn.Linear(inputs, 12), nn.BatchNorm1d(12), nn.Dropout(0.1), nn.Linear(12, outputs)
        super().__init__(*layers)


class TooWide(torch.nn.Linear):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs + 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"baseline": "mean", "impatient": True},
        {"cell": "lstm", "estimator": "gumbel", "task": "discrimination"},
        {"cell": "rnn", "variable_length": False, "task": "discrimination", "candidates": "batch"},
        {"cell": "transformer"},
        {"cell": "transformer", "estimator": "gumbel"},
        {"encoder": f"{__name__}:Encoder"},
    ],
    ids=str,
)
def test_it_keeps_the_contract(settings):
    assert check_game("signal", game=signal(**settings)) == CHECKS


def test_a_pair_learns_a_language_that_is_measured(simulate):
    run = simulate(game=signal(hidden=32, batch=64), population=1, seeds=2, rounds=900)
    summary = run.summary
    assert summary["accuracy"] > 0.85
    assert 0 <= summary["held_out_accuracy"] <= summary["held_out_attribute_accuracy"]
    assert summary["topsim"] > 0.15
    assert summary["shuffle_loss"] > 0.6
    said = run.table("lexicon", round=900).symbols
    assert all(message[-1] == 0 and message[:-1].all() for message in said)
    assert summary["length"] == pytest.approx(said.map(len).mean())


def test_a_muted_channel_stays_at_chance(simulate):
    muted = signal(words=1, task="discrimination", candidates=4)
    assert simulate(game=muted, population=1, rounds=100).summary["accuracy"] < 0.3


def test_a_length_cost_shortens_messages(simulate):
    free, costly = (
        simulate(game=signal(length_cost=cost), population=1, rounds=150).summary["length"]
        for cost in (0, 1)
    )
    assert costly < 1.5 < 3 < free


def test_a_transformer_hears_nothing_after_eos():
    shard = worker("game=signal", "game.cell=transformer", "game.layers=2").shard
    game, draws = shard.game, Draws(torch.tensor([1]), torch.tensor([0]), torch.tensor(0.0))
    deal, guesses = game.deal(draws, 50), []
    for tail in (0, 7):
        moves = iter([deal.stimulus % 9 + 1, 0 * deal.stimulus, *[tail + 0 * deal.stimulus] * 3])
        sides = [
            Side(stack.take(slice(1)), deal, draws, lambda _, m=moves: next(m), False, True)
            for stack in shard.stacks.values()
        ]
        guesses.append(game.play(*sides).guess)
    assert torch.equal(*guesses)
    assert len(guesses[0].unique()) > 1


@pytest.mark.parametrize("cell", ["lstm", "transformer"])
def test_the_likelihoods_of_all_messages_sum_to_one(cell):
    shard = worker("game=signal", f"game.cell={cell}", "game.words=3", "game.max_length=2").shard
    messages = torch.tensor([[0, 2], [1, 0], [1, 1], [1, 2], [2, 0], [2, 1], [2, 2]]).T[None]
    weights, stimulus = shard.stacks["speaker"].take(slice(1)), torch.full((1, 7), 9)
    total = shard.game.log_likelihood(weights, stimulus, messages).exp().sum()
    assert total.item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("listed", [1000, 10])
def test_children_learn_their_elders_language(simulate, listed):
    generations = {"lifespan": 20, "lifetimes": "generations", "lessons": 150, "bottleneck": 200}
    game = signal(listed_objects=listed, held_out=0, variable_length=False)
    run = simulate(game=game, society=generations, population=1, rounds=21)
    elders, children = (run.table("lexicon", round=round).word for round in (20, 21))
    assert np.mean(elders == children) > 0.8


def test_resuming_and_stacking_change_nothing(simulate):
    game = signal(baseline="mean", encoder=f"{__name__}:Encoder")
    whole = simulate(game=game, population=3, rounds=20)
    half = simulate(game=game, population=3, rounds=10)
    assert_same_run(resume(half.folder.location, rounds=20, progress=False), whole)
    stacked = state(simulate(game=game, population=3, rounds=20, seeds=2))
    for key, array in state(whole).items():
        np.testing.assert_allclose(stacked[key][:3], array, atol=1e-5, err_msg=key)


def test_an_encoder_of_the_wrong_shape_is_named(simulate):
    with pytest.raises(EmcommError, match=r"game.encoder .*16.*17"):
        simulate(game=signal(encoder=f"{__name__}:TooWide"))


def test_a_person_is_not_asked_for_symbols_after_eos(simulate):
    class Terse(list):
        def see(self, deal):
            pass

        def move(self, turn):
            self.append(turn)
            return [5, 0][turn]

    opponent = Opponent(simulate(game=signal(), rounds=1).folder.location)
    opponent.play(person := Terse(), "speaker", 0)
    assert person == [0, 1]
