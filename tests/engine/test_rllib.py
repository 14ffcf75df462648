"""RLlib's Learner, a run's RLModule, and the environment interface."""

import pytest
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

from emcomm.engine import resume
from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.rllib.environment import GameEnv, env_config
from emcomm.engine.rllib.learner import LearnerWorker
from emcomm.engine.rllib.loading import load_module
from emcomm.tasks.color import chips
from tests.support.policies import assert_same_layers, plain_layers, start
from tests.support.runs import assert_same_run

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("preset", ["default", "paper1"])
def test_the_learner_trains_exactly_as_the_engine_does(simulate, preset):
    short = simulate(preset=preset, trainer="rllib", rounds=10)
    assert_same_run(
        resume(short.folder.location, rounds=20, progress=False), simulate(preset=preset)
    )
    assert not ray.is_initialized()


def test_the_learner_takes_the_steps_of_plain_torch_on_the_games_in_its_batches(monkeypatch):
    worker = start(
        LearnerWorker,
        "trainer=rllib population=5 society.topology=ring society.participation=0.7",
        "game.objective=label game.activation=tanh game.information_penalty=0 game.batch=20",
        "optimizer.learning_rate=0.01 optimizer.epsilon=0.0001 optimizer.half_life=none",
    )
    before, batches, update = worker.export(0, 5), [], worker.group.update

    def record(batch):
        batches.append(dict(batch["default_policy"]))
        return update(batch=batch)

    monkeypatch.setattr(worker.group, "update", record)
    for _ in range(4):
        worker.play_round()

    agents = {
        (r, seat): plain_layers(before, r, seat)
        for r in ("speaker", "listener")
        for seat in range(5)
    }
    adam = torch.optim.Adam([p for a in agents.values() for p in a.parameters()], 0.01, eps=1e-4)
    centre = torch.tensor(chips.cielab().mean(0), dtype=torch.float32)
    for batch in batches:
        assert all(torch.is_tensor(column) for column in batch.values())
        adam.zero_grad()
        for row, seen in enumerate(batch["seen"]):
            speaker, listener = (agents[r, int(batch[r][row])] for r in ("speaker", "listener"))
            words = speaker.output(speaker.hidden((seen.T - centre) / 30).tanh()).softmax(1)
            beliefs = listener.output(listener.hidden(torch.eye(words.shape[1])).tanh())
            worth = beliefs.log_softmax(1)[:, batch["stimulus"][row]].T
            (-(words * worth).sum(1).mean()).backward()
        adam.step()
    assert_same_layers(agents, worker.export(0, 5))


def test_a_loaded_module_speaks_and_guesses_as_the_tables_say(simulate):
    run = simulate(trainer="rllib", population=3, seeds=2, rounds=10)
    module = load_module(run.folder.location)
    games = {"speaker": torch.tensor([4]), "listener": torch.tensor([5])}
    games["stimulus"] = torch.arange(330)[None]
    played = module.forward_inference(games)
    words = run.table("lexicon", round=10, run=1).query("agent == 1").word.to_numpy()
    guesses = run.table("guesses", round=10, run=1).query("agent == 2").guess.to_numpy()
    assert played["message"][0].tolist() == words.tolist()
    assert [chips.CELLS[chip] for chip in played["actions"][0]] == guesses[words].tolist()
    with pytest.raises(ValueError, match="no seat 6"):
        module.forward_inference(games | {"speaker": torch.tensor([6])})

    module.forward_train(games)["loss"].backward()
    gradient = dict(module.named_parameters())["speaker/output"].grad
    assert gradient.flatten(1).any(1).tolist() == [seat == 4 for seat in range(6)]
    module.set_state({k: v if k == "seats" else 0 * v for k, v in module.get_state().items()})
    assert not module.forward_inference(games)["message"].any()


def test_after_eos_the_environment_asks_for_the_guess():
    env = GameEnv(env_config(game="signal"))
    env.reset()
    assert list(env.step({"speaker_0": 3})[0]) == ["speaker_0"]
    heard = env.step({"speaker_0": 0})[0]["listener_0"]
    assert heard.nonzero()[0].tolist() == [3, 10]
    assert env.step({"listener_0": int(env.deal.stimulus)})[1]["listener_0"] == 1


def test_an_episode_is_one_game_between_neighbours():
    society = {"topology": "ring", "self_play": 0}
    env = GameEnv(env_config(population=9, society=society, game={"words": 4}))
    check_multiagent_environments(env)
    similarity = chips.similarities(chips.cielab())
    for guess in range(40):
        (speaker,) = env.reset()[0]
        ((listener, heard),) = env.step({speaker: 2})[0].items()
        _, rewards, ended, _, _ = env.step({listener: guess})
        assert (int(speaker[-1]) - int(listener[-1])) % 9 in (1, 8)
        assert heard.tolist() == [0, 0, 1, 0]
        reward = pytest.approx(similarity[env.deal.stimulus.item(), guess], abs=1e-5)
        assert rewards == {speaker: reward, listener: reward}
        assert ended["__all__"]


@pytest.fixture(scope="class")
def cluster():
    with private_ray(cpus=1, gpus=0):
        yield


def percepts(seed, rllib_seed, environments, calls=1, **options):
    """What the speaker saw in each game that RLlib sampled. With noise, no two should be equal."""
    config = (
        PPOConfig()
        .environment(GameEnv, env_config=env_config(population=1, seed=seed))
        .multi_agent(
            policies={"speaker_0", "listener_0"}, policy_mapping_fn=lambda agent, *_, **__: agent
        )
        .env_runners(num_envs_per_env_runner=environments, **options)
        .debugging(seed=rllib_seed)
    )
    runner = MultiAgentEnvRunner(config)
    episodes = [e for _ in range(calls) for e in runner.sample(num_episodes=environments)]
    return [tuple(e.agent_episodes["speaker_0"].get_observations(0)) for e in episodes]


@pytest.mark.usefixtures("cluster")
class TestOnRay:
    def test_a_seed_that_rllib_repeats_does_not_repeat_the_game(self):
        assert (
            len(set(percepts(0, 1, environments=1, calls=20, batch_mode="complete_episodes"))) == 20
        )

    def test_sibling_environments_differ_after_rllibs_check(self):
        assert len(set(percepts(0, None, environments=16))) == 16

    def test_consecutive_seeds_share_no_games(self):
        first, again, second = (set(percepts(seed, seed, environments=8)) for seed in (0, 0, 1))
        assert first == again
        assert not first & second
