"""PPO for populations: its updates, the games that it serves, its actors and its old runs."""

import shutil

import numpy as np
import pytest
import ray
import torch

from emcomm.engine import resume
from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.rllib.environment import GameEnv, env_config
from emcomm.engine.rllib.loading import load_module
from emcomm.engine.rllib.ppo.worker import PpoWorker
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.runs import Run
from emcomm.tasks.color import chips
from tests.support.paths import FORMATS, ROOT
from tests.support.policies import assert_same_layers, plain_layers, start
from tests.support.runs import assert_same_run, state

pytestmark = pytest.mark.filterwarnings("ignore")
ROLES = "speaker", "listener"
SOCIETY = {"trainer": "ppo", "population": 4, "snapshot_every": 2, "exam_games": 200}
SOCIETY |= {"game": {"name": "signal", "batch": 10, "attributes": 2}}
SOCIETY |= {"society": {"lifespan": 3, "topology": "ring", "participation": 0.7}}


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    with private_ray(cpus=4, gpus=0):
        yield


def plain_ppo(layers, adam, moves, epochs=4):
    """Schulman et al. (2017) for one agent, with RLlib's clip of 0.3."""
    observations, actions, rewards = moves

    def evaluate():
        policy = torch.distributions.Categorical(
            logits=layers.output(layers.hidden(observations).tanh())
        )
        values = layers.value(layers.critic(observations).tanh())[:, 0]
        return policy.log_prob(actions), policy.entropy(), values

    with torch.no_grad():
        old_log_prob, _, old_values = evaluate()
    gains = rewards - old_values
    advantages = (gains - gains.mean()) / gains.std(correction=0).clamp(min=1e-4)
    for _ in range(epochs):
        log_prob, entropy, values = evaluate()
        ratio = (log_prob - old_log_prob).exp()
        surrogate = torch.minimum(ratio * advantages, ratio.clamp(0.7, 1.3) * advantages)
        adam.zero_grad()
        ((values - rewards) ** 2 - surrogate - 0.1 * entropy).mean().backward()
        adam.step()


def test_each_agent_learns_as_a_ppo_of_its_own_in_plain_torch():
    worker = start(
        PpoWorker,
        "trainer=ppo population=5 society.topology=scale-free society.degree=2 ppo.hidden=8",
        "society.participation=0.8",
        "game=signal game.attributes=2 game.values=2 game.words=3 game.batch=30",
        "ppo.entropy=0.1 ppo.learning_rate=0.01",
    )
    before = worker.export(0, 5)
    agents = {(role, seat): plain_layers(before, role, seat) for role in ROLES for seat in range(5)}
    adams = {key: torch.optim.Adam(layers.parameters(), 0.01) for key, layers in agents.items()}
    rows_of_agents = set()
    for round in range(1, 5):
        pairs = worker.shard.society.pairs(round)
        batch = worker.algorithm.env_runner.sample(pairs=pairs, round=round)
        for (role, seat), layers in agents.items():
            rows = batch[role]["seat"] == seat
            own = rows[:, None] & batch[role]["loss_mask"]
            moves = [torch.tensor(batch[role][c][own]) for c in ("obs", "actions", "value_targets")]
            rows_of_agents.add(rows.sum())
            if rows.any():
                plain_ppo(layers, adams[role, seat], moves)
        worker.play_round()
    assert rows_of_agents >= {0, 1, 2}
    assert_same_layers(agents, worker.export(0, 5), tolerance=1e-3)


def test_a_newborn_has_new_weights_and_no_moments():
    worker = start(PpoWorker, "trainer=ppo population=2 game.batch=5 society.lifespan=1000")
    founders = worker.export(0, 2)
    worker.play_round()
    trained = worker.export(0, 2)
    worker.replace(np.array([1]))
    for key, now in worker.export(0, 2).items():
        np.testing.assert_array_equal(now[0], trained[key][0])
        if key.endswith(".weight"):
            assert (now[1] != founders[key][1]).any()
            assert (now[1] != trained[key][1]).any()
        elif key != "seats":
            assert trained[key][1].any()
            assert not now[1].any()


def test_nothing_after_eos_is_heard_or_learnt_from():
    worker = start(PpoWorker, "trainer=ppo game=signal game.words=3 game.max_length=4")
    batch = worker.algorithm.env_runner.sample(pairs=worker.shard.society.pairs(1), round=1)
    said, counts = (batch["speaker"][c].reshape(4, -1).T for c in ("actions", "loss_mask"))
    lengths = [[*message[:-1], 0].index(0) + 1 for message in said]
    assert set(lengths) == {1, 2, 3, 4}
    is_spoken = np.arange(4) < np.array(lengths)[:, None]
    np.testing.assert_array_equal(counts, is_spoken)
    heard = batch["listener"]["obs"].reshape(-1, 4, 3)
    np.testing.assert_array_equal(heard, np.eye(3)[said] * is_spoken[..., None])


def test_a_population_beats_a_muted_channel_and_its_policies_load(simulate):
    best_blind_guess = chips.similarities(chips.cielab()).mean(0).max()
    run = simulate(trainer="ppo", population=3, rounds=80, workers=1)
    assert run.summary["reward"] > best_blind_guess + 0.1
    assert run.summary["games"] == 3 * 8000

    policies, env = load_module(run.folder.location), GameEnv(env_config(population=3))
    rewards = []
    for _ in range(100):
        observations, ended = env.reset()[0], {"__all__": False}
        while not ended["__all__"]:
            ((agent, observation),) = observations.items()
            role, seat = agent.split("_")
            row = {"seat": torch.tensor([int(seat)]), "obs": torch.tensor(observation)[None]}
            action = policies[role].forward_inference(row)["action_dist_inputs"].argmax()
            observations, reward, ended, _, _ = env.step({agent: action})
        rewards.append(reward[agent])
    assert np.mean(rewards) == pytest.approx(run.summary["reward"], abs=0.1)


def test_ppo_plays_a_dialogue(simulate):
    game = {"name": "guess-who", "questions": 2}
    run = simulate(trainer="ppo", game=game, population=1, rounds=2)
    assert run.table("interactions").message.str.fullmatch(r"[0-7] [01] [0-7] [01]").all()
    assert run.summary["games"] == 2 * 128


def test_a_listener_learns_to_pick_among_candidates(simulate):
    game = {"name": "signal", "task": "discrimination", "batch": 256}
    run = simulate(trainer="ppo", game=game, population=1, rounds=40, exam_games=1000)
    assert run.summary["preset"] == "ppo"
    assert run.summary["held_out_reward"] > 0.4  # chance is 0.2


def test_a_listener_compares_only_when_it_guesses():
    worker = start(PpoWorker, "trainer=ppo game=guess-who game.questions=2 game.batch=50")
    batch = worker.algorithm.env_runner.sample(pairs=worker.shard.society.pairs(1), round=1)
    assert (batch["listener"]["actions"].reshape(3, 50).max(1) > 1).tolist() == [True, True, False]


def test_ppo_plays_a_users_game(simulate, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    game = Run(FORMATS / "run-1-attributes").settings["game"]["name"]
    run = simulate(trainer="ppo", game=game, population=2, rounds=2)
    assert state(run)["speaker.steps"].tolist() == [8, 8]


def test_too_many_choices_are_refused(simulate):
    game = {"name": "signal", "attributes": 6, "values": 10}
    with pytest.raises(EmcommError, match=r"GB of memory.*an action for each"):
        simulate(trainer="ppo", game=game, population=5000)


def test_a_resumed_run_equals_an_unbroken_one_and_seeds_are_independent(simulate):
    short = simulate(rounds=4, seeds=2, **SOCIETY)
    whole = simulate(rounds=8, seeds=2, **SOCIETY)
    assert_same_run(resume(short.folder.location, rounds=8, progress=False), whole)
    second = state(simulate(rounds=8, seed=1, **SOCIETY))
    for key in second.keys() - {"seats"}:
        np.testing.assert_array_equal(second[key], state(whole)[key][4:])


def test_actors_give_the_results_of_one_process_though_one_is_lost(simulate, monkeypatch):
    alone, learn_round, killed = simulate(rounds=8, **SOCIETY), PpoWorker.learn_round, []

    def lose_a_learner(worker, seen):
        if worker.round == 6 and not killed:
            ask = worker.algorithm.ask_learners
            assert ask(lambda _: torch.distributed.is_initialized()) == [False, False]
            killed.extend(ask(lambda _: ray.get_runtime_context().current_actor))
            ray.kill(killed[1])
        return learn_round(worker, seen)

    monkeypatch.setattr(PpoWorker, "learn_round", lose_a_learner)
    actors = {"num_learners": 2, "num_env_runners": 2}
    run = simulate(rounds=8, ppo=actors, checkpoint_every=4, **SOCIETY)
    assert killed
    assert run.summary["workers"] == 4
    assert_same_run(run, alone)


def test_a_gpu_that_is_not_there_is_refused_at_once(simulate):
    with pytest.raises(EmcommError, match="need 1 GPUs, but Ray has 0"):
        simulate(trainer="ppo", device="auto", ppo={"num_learners": 2, "num_gpus_per_learner": 0.5})


@pytest.mark.parametrize("name", ["run-1-color-ppo", "run-1-guess-who-ppo"])
def test_a_released_run_keeps_its_weights_moments_and_words(name, tmp_path):
    run = Run(shutil.copytree(FORMATS / name, tmp_path / "run"))
    old, shard = state(run), load_module(run.folder.location)["speaker"].shard
    new = shard.export(slice(0, 2))
    assert sum(a.size for k, a in old.items() if not k.endswith("step")) == sum(
        a.size for k, a in new.items() if not k.endswith("steps")
    )
    assert new["listener.steps"].tolist() == old["listener.vf.net.mlp.0.bias.step"].tolist()
    for kind, old_kind in {"weight": "weight", "mean": "exp_avg", "square": "exp_avg_sq"}.items():
        bias = old[f"listener.encoder.critic_encoder.net.mlp.0.bias.{old_kind}"]
        np.testing.assert_array_equal(new[f"listener.critic.{kind}"][..., -1], bias)

    stimuli = torch.arange(len(shard.game.stimuli))
    said = shard.game.messages(shard.stacks["speaker"].take(slice(0, 2)), stimuli)
    resumed = resume(run.folder.location, rounds=31, device="cpu", progress=False)
    lexicon = resumed.table("lexicon", round=30)
    stored = np.stack(lexicon.symbols) if "symbols" in lexicon else lexicon.word.to_numpy()[:, None]
    np.testing.assert_array_equal(said.mT.flatten(0, 1), stored)
    assert (state(resumed)["speaker.steps"] == new["speaker.steps"] + 4).all()
