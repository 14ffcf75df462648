"""RLlib's Learner, the environment interface, and stock PPO."""

import numpy as np
import pytest
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

from emcomm.engine import resume
from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.rllib.environment import GameEnv, env_config
from emcomm.tasks.color import chips
from tests.support.runs import assert_same_run

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("preset", ["default", "paper1"])
def test_the_learner_trains_exactly_as_the_engine_does(simulate, preset):
    short = simulate(preset=preset, trainer="rllib", rounds=10)
    assert_same_run(
        resume(short.folder.location, rounds=20, progress=False), simulate(preset=preset)
    )
    assert not ray.is_initialized()


def test_an_episode_is_one_game_between_neighbours():
    env = GameEnv(env_config(population=9, society={"topology": "ring"}, game={"words": 4}))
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

    def test_ppo_beats_a_muted_channel_on_all_chips(self, simulate):
        best_blind_guess = chips.similarities(chips.cielab()).mean(0).max()
        run = simulate(trainer="ppo", population=1, rounds=80, workers=1)
        assert run.summary["reward"] > best_blind_guess + 0.1
        assert run.summary["games"] == 8000

    def test_ppo_plays_a_dialogue(self, simulate):
        run = simulate(
            trainer="ppo", game={"name": "guess-who", "questions": 2}, population=1, rounds=2
        )
        assert run.table("interactions").message.str.fullmatch(r"[0-7] [01] [0-7] [01]").all()
        assert run.summary["games"] == 2 * 128

    def test_ppo_resumes_a_population_with_turnover(self, simulate):
        settings = {"trainer": "ppo", "population": 3, "seeds": 2, "snapshot_every": 2}
        settings |= {"game": {"batch": 10}, "society": {"lifespan": 3}}
        short = simulate(rounds=4, **settings)
        extended = resume(short.folder.location, rounds=8, progress=False)
        assert_same_run(extended, simulate(rounds=8, **settings))
        assert np.isfinite(extended.table("metrics").reward).all()
