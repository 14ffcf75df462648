"""The color game against the survey's table, the papers' definitions and plain autograd."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from emcomm.populations import ops
from emcomm.tasks.color import chips
from emcomm.tasks.color.terminal import draw_map
from tests.support.runs import state, worker

KL_OPTIMUM = {6: 6.523, 7: 6.390, 8: 6.297, 9: 6.217, 10: 6.125, 11: 6.059}


def test_chips_match_published_spot_values():
    lab = dict(zip(chips.CELLS, chips.cielab(), strict=True))
    published = {
        "A0": (96, -0.06, 0.06),
        "E29": (61.7, -4.52, -39.18),
        "C12": (81.35, -17.25, 87.99),
    }
    assert len(lab) == 330
    assert all(np.linalg.norm(lab[cell] - value) < 0.1 for cell, value in published.items())


@pytest.mark.filterwarnings("ignore")
def test_the_chip_table_is_what_the_munsell_notation_gives():
    from emcomm.tasks.color import munsell

    np.testing.assert_allclose(
        np.hstack([chips.cielab(), chips.srgb()]), munsell.compute(), atol=1e-5
    )


def test_chips_match_the_survey(shared_data):
    table = pd.read_csv(shared_data / "wcs/cnum-vhcm-lab-new.txt", sep="\t")
    table.index = table.iloc[:, 1] + table.iloc[:, 2].astype(str)
    survey = table.loc[list(chips.CELLS)].iloc[:, 6:9].to_numpy()
    assert np.linalg.norm(chips.cielab() - survey, axis=1).max() < 0.1


def torch_layer(weight, bias=True):
    layer = nn.Linear(weight.shape[1] - bias, weight.shape[0], bias=bias)
    layer.weight.data = weight[:, : layer.in_features].clone()
    if bias:
        layer.bias.data = weight[:, -1].clone()
    return layer


def pick(probabilities, uniform):
    return (probabilities.cumsum(1) < uniform[:, None]).sum(1)


def paper1_loss(speaker, listener, draws, chip, lab):
    seen = lab[chip] + 40 * draws.normal("perception", 3, 100)[0].T
    message = (speaker(seen) + 0.125 * draws.normal("word noise", 50, 100)[0].T).softmax(1)
    belief = torch.distributions.Categorical(logits=listener(message))
    guess = pick(belief.probs, draws.uniform("guess", 100)[0])
    reward = torch.exp(-0.001 * (seen - lab[guess]).square().sum(1))
    return -(reward * belief.log_prob(guess)).mean()


def paper2_loss(speaker, listener, draws, chip, lab):
    words = torch.distributions.Categorical(logits=speaker(lab[chip]))
    word = pick(words.probs, draws.uniform("word", 100)[0])
    logits = listener(nn.functional.one_hot(word, 11).float())
    reward = torch.exp(-0.001 * (lab[chip] - lab[logits.argmax(1)]).square().sum(1))
    return 100 * -(reward * words.log_prob(word)).mean() + nn.functional.cross_entropy(logits, chip)


@pytest.mark.parametrize(
    ("preset", "activation", "loss"),
    [("paper1", nn.ReLU, paper1_loss), ("paper2", nn.Tanh, paper2_loss)],
)
def test_a_pair_learns_as_the_paper_written_in_plain_torch_does(preset, activation, loss):
    ours = worker(f"preset={preset}")
    shard, lab = ours.shard, torch.tensor(chips.cielab(), dtype=torch.float32)
    networks = {}
    for role, stack in shard.stacks.items():
        weights = {name: weight[0] for name, weight in stack.take(slice(0, 1)).items()}
        first = torch_layer(weights["hidden"], bias=(preset, role) != ("paper2", "listener"))
        networks[role] = nn.Sequential(first, activation(), torch_layer(weights["output"]))
    adam = torch.optim.Adam(nn.ModuleDict(networks).parameters())
    for round in range(1, 6):
        draws = shard.draws(shard.index("speaker", shard.society.pairs(round), learns=False))
        adam.zero_grad()
        loss(
            *networks.values(), draws, (draws.uniform("chip", 100)[0] * 330).long(), lab
        ).backward()
        adam.step()
    ours.advance(5)
    for role, network in networks.items():
        stack = shard.stacks[role]
        for name, layer in (("hidden", network[0]), ("output", network[2])):
            columns, shape = layer.in_features, stack.parameters[name].shape
            mean_gradient = stack.means[name][0].view(shape)[:, :columns]
            expected = adam.state[layer.weight]["exp_avg"]
            torch.testing.assert_close(
                mean_gradient, expected, rtol=1e-3, atol=1e-4 * expected.abs().max()
            )
            weight = stack.weights[name][0].view(shape)[:, :columns]
            assert (weight - layer.weight).abs().mean() < 1e-5


@pytest.mark.parametrize(
    ("channel", "signal", "objective", "target"),
    list(
        itertools.product(
            ["noisy", "symbolic", "gumbel"],
            ["sampled", "exact"],
            ["reward", "label", "smoothed"],
            ["chip", "percept"],
        )
    ),
)
def test_fused_gradients_equal_plain_autograds(channel, signal, objective, target):
    choices = {"channel": channel, "signal": signal, "objective": objective, "target": target}
    settings = [f"game.{name}={value}" for name, value in choices.items()]
    settings += ["population=3", "game.batch=37", "game.channel_noise=0.2", "log_every=1"]
    fused, plain = worker(*settings), worker(*settings)
    fused.advance(1)
    with ops.plain_torch():
        plain.advance(1)
    for role in ("speaker", "listener"):
        gradients = [one.shard.stacks[role].means for one in (fused, plain)]
        assert all(gradient.abs().max() > 0 for gradient in gradients[0].values())
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-6)


def test_the_exact_signal_is_the_mean_of_the_sampled_one():
    settings = "population=1", "game.objective=reward", "game.batch=400000", "game.words=3"
    gradients = []
    for signal in ("exact", "sampled"):
        one = worker(*settings, f"game.signal={signal}", "game.baseline=true")
        one.advance(1)
        gradients.append(one.shard.stacks["listener"].means["output"][0])
    assert torch.cosine_similarity(*gradients, dim=0) > 0.9


def test_the_default_population_converges_on_an_efficient_language(simulate):
    run = simulate(population=50, rounds=2000)
    assert run.table("metrics").agreement.iloc[0] < 0.15
    summary = run.summary
    assert summary["agreement"] >= 0.85
    assert summary["reward"] >= 0.55
    assert summary["kl_loss"] < KL_OPTIMUM[summary["shared_terms"]] + 0.15


def test_a_muted_channel_stays_at_chance(simulate):
    best_blind_guess = chips.similarities(chips.cielab()).mean(0).max()
    assert (
        simulate("game.words=1", rounds=300).table("metrics").reward.max()
        <= best_blind_guess + 1e-6
    )


def test_the_penalty_on_information_costs_terms(simulate):
    terms = [
        simulate(f"game.information_penalty={p}", rounds=500).summary["terms"] for p in (0, 0.8)
    ]
    assert terms[1] < terms[0] - 1


def test_each_community_meets_the_chips_that_it_needs(simulate, tmp_path):
    for row in "BH":
        lines = [f"{cell},{int(cell[0] == row)}" for cell in chips.CELLS]
        (tmp_path / f"{row}.csv").write_text("\n".join(["cell,p", *lines]))
    run = simulate(
        "society.communities=2", game={"prior": [tmp_path / "B.csv", tmp_path / "H.csv"]}
    )
    games = run.table("interactions")
    assert (games.stimulus.str[0] == np.where(games.speaker < 3, "B", "H")).all()
    assert games.stimulus.nunique() > 40


def test_agents_start_from_independent_weights(simulate):
    weights = state(simulate(rounds=0, seeds=2))["listener.output.weight"].reshape(12, -1)
    assert np.abs(np.corrcoef(weights) - np.eye(12)).max() < 0.06
    assert np.abs(weights).max() == pytest.approx(20**-0.5, rel=0.01)


def test_the_terminal_map_is_the_munsell_grid():
    words = np.array([column > 20 for _, column in chips.GRID])
    lines = draw_map(words, chips.srgb(), width=80).plain.splitlines()
    assert lines[1].rstrip() == "A a"
    assert lines[2] == "B a " + "a" * 20 + "b" * 20
