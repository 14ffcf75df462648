"""Cross-play, voting and ease of learning."""

import numpy as np
import pytest
import torch

from emcomm import engine
from emcomm.engine.agents.matches import Panel, converse
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from tests.engine.agents.conftest import GAMES, SIGNAL
from tests.support.command_line import printed, refusal, result
from tests.support.runs import state


def test_color_runs_understand_themselves_and_not_each_other(color, simulate):
    other = simulate("game.hidden=12", population=1, seed=7, rounds=400)
    found = result("crossplay", color.folder, other.folder)
    (own, theirs), (ours, others) = found["reward"]
    assert min(own, others) > 0.3
    assert max(theirs, ours) < 0.4 * min(own, others)
    assert found["reward_across"] == pytest.approx(found["reward_by_chance"], abs=0.06)
    matches = color.table("matches").query("speaker != listener").groupby("run").reward.mean()
    assert np.diagonal(found["reward_by_run"])[:2] == pytest.approx(matches.tolist())
    assert "seed 1" in printed("crossplay", color.folder)


def test_agents_of_two_copies_of_a_game_talk_as_those_of_one(simulate, any_game):
    run = simulate(**any_game)
    one, other = (Panel(engine.load(run), 2) for _ in range(2))
    draws, rows = one.draws(np.arange(2, dtype=np.uint64), np.zeros(2, int)), np.arange(2)
    deal = one.population.game.deal(draws, 20)
    with torch.no_grad():
        together, apart = (
            converse(one.players(rows), p.players(1 - rows), draws, deal) for p in (one, other)
        )
    torch.testing.assert_close(apart, together)
    voted = engine.vote(run, games=20)
    assert 0 <= voted["voted_reward"] <= 1


def test_games_with_other_rules_are_refused(color, simulate):
    others = {"different games": GAMES["signal"], "different symbols": {"game": {"words": 4}}}
    for message, settings in others.items():
        assert message in refusal("crossplay", color.folder, simulate(**settings, rounds=0).folder)
    assert "needs 2 to 500 runs, not 1" in refusal("crossplay", simulate(rounds=0).folder)


def test_a_vote_is_the_argmax_of_the_mean_probabilities(color):
    population, rewards = engine.load(color), []
    agents, lab = [population.agent(n) for n in range(3)], population.game.features.T
    for agent in agents:
        word = agent.speaker(lab)[0]
        guess = sum(each.listener(word).softmax(1) for each in agents).argmax(1)
        rewards.append(torch.exp(-0.001 * (lab[guess] - lab).square().sum(1)).mean().item())
    found = result("vote", color.folder)["runs"][0]
    assert found["voted_reward"] == pytest.approx(np.mean(rewards), abs=1e-5)
    assert found["reward"] == pytest.approx(color.table("matches", run=0).reward.mean(), abs=1e-5)
    assert "voting" in printed("vote", color.folder)


def test_a_frozen_speaker_stays_bit_for_bit_while_a_new_listener_catches_up(color, tmp_path):
    options = "--speakers", 1, "--listeners", 2, "--rounds", 300, "--workers", 0, "--out", tmp_path
    found = result("ease", color.folder, *options)
    before, after = state(color), state(Run(tmp_path))
    for key in (key for key in before if key.startswith("speaker.") and key.endswith(".weight")):
        assert after[key].tobytes() == before[key][[0, 3, 0, 3]].tobytes()
    for speaker in found["speakers"]:
        assert speaker["reward"] > 0.9 * speaker["source_reward"]
        assert speaker["rounds_to_90"] > 0
    assert found["curve"]["reward"][0] < found["mean_reward"] < found["reward"]
    assert "rounds to 90" in printed("ease", color.folder, *options)  # it is not trained again
    assert "another rounds" in refusal("ease", color.folder, *options, "--rounds", 5)


def test_new_listeners_can_learn_another_task(simulate, tmp_path):
    source = simulate(game=SIGNAL, population=1, rounds=300)
    game = {"task": "discrimination", "listener_hidden": 24}
    found = engine.ease_of_learning(
        source, listeners=1, game=game, rounds=100, workers=0, out=tmp_path / "new", progress=False
    )
    assert found["curve"]["reward"][0] < 0.4 < 0.7 < found["reward"]
    assert "source_reward" not in found


@pytest.mark.parametrize("name", ["color", "signal", "modules"])
def test_a_greedy_speaker_trains_its_listener_on_its_lexicon(simulate, name):
    quiet = ["game.perception_noise=0"] if name == "color" else []
    run = simulate("frozen=speaker", "greedy=true", *quiet, **GAMES[name], population=1, rounds=1)
    games = run.table("interactions")
    said = engine.load(run).agent(0).speak(games.stimulus)
    assert games.message.astype(str).tolist() == [" ".join(map(str, each)) for each in said]


def test_another_task_refuses_objects_that_have_been_edited(simulate, tmp_path):
    objects = tmp_path / "objects.txt"
    objects.write_text("0 0\n0 1\n1 0\n1 1\n")
    source = simulate(game=SIGNAL | {"objects": objects}, population=2, rounds=1)
    test = {"game": {"listener_hidden": 4}, "rounds": 1, "workers": 0, "progress": False}
    engine.ease_of_learning(source, listeners=1, out=tmp_path / "before", **test)
    objects.write_text("0 0\n0 1\n1 0\n")
    with pytest.raises(EmcommError, match=r"objects\.txt has changed"):
        engine.ease_of_learning(source, listeners=1, out=tmp_path / "after", **test)
