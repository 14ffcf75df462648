"""The GPU path against the CPU's. Skipped without a GPU."""

import numpy as np
import pytest
import torch

from emcomm.engine import resume
from tests.support.runs import assert_same_run, state, worker

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
CASES = [
    ["preset=default"],
    ["preset=paper1"],
    ["preset=paper2"],
    ["game.channel=gumbel", "game.signal=sampled", "game.target=percept"],
    ["society.topology=scale-free", "society.participation=0.7", "society.lifespan=4"],
    ["society.lifespan=3", "society.lifetimes=generations", "society.lessons=2"],
    ["optimizer.kind=adamw", "optimizer.clip_norm=0.1", "optimizer.update_probability=0.5"],
    ["game.channel=gumbel", "game.temperature=cosine(2, 0.5 at 5)", "frozen=listener"],
    ["resets.every=2", "resets.count=3", "imitation.every=3", "society.partitioning=0.5"],
    ["game=guess-who", "game.candidates=4", "game.questions=3", "game.penalty_weight=0.1"],
    ["game=guess-who", "preset=paper3", "game.hidden=16", "game.components=8", "log_every=10"],
]


@pytest.mark.parametrize("case", CASES)
def test_weights_follow_the_cpus(simulate, case):
    on_cpu, on_gpu = (
        state(simulate(*case, population=37, rounds=6, device=d)) for d in ("cpu", "cuda")
    )
    for key in on_cpu:
        # Rounding can flip a sampled choice, or the sign of a gradient that is nearly zero.
        assert np.isclose(on_cpu[key], on_gpu[key], rtol=1e-3, atol=1e-5).mean() > 0.9, key


@pytest.mark.parametrize("case", CASES)
def test_a_resumed_run_equals_an_unbroken_one(simulate, case):
    short, unbroken = (simulate(*case, population=37, rounds=r, device="cuda") for r in (20, 45))
    assert_same_run(resume(short.folder.location, rounds=45, progress=False), unbroken)


@pytest.mark.parametrize(("game", "is_captured"), [("Pointing", True), ("Naming", False)])
def test_modules_are_captured_unless_they_loop_over_pairs(game, is_captured):
    one = worker(f"game=tests.engine.test_module_games:{game}", "population=5", device="cuda")
    assert one.advance(3).is_finite
    assert (one._graphs is not None) == is_captured


def test_a_round_never_waits_for_the_device():
    one = worker("preset=paper1", "population=50", device="cuda")
    one.advance(1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert one.play_round().tolist() == [5000]
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_an_rllib_learner_trains_as_the_engine_does(simulate):
    pytest.importorskip("ray.rllib")
    runs = [
        simulate(device="cuda", cuda_graphs=False, trainer=name) for name in ("engine", "rllib")
    ]
    assert_same_run(*runs)


@pytest.mark.parametrize("trainer", ["engine", "rllib"])
def test_two_actors_share_a_gpu_and_a_population(simulate, trainer):
    pytest.importorskip("ray.rllib")
    run = simulate(population=20, rounds=400, device="auto", workers=2, trainer=trainer)
    assert run.summary["device"] == "cuda"
    assert run.summary["agreement"] > 0.7


def test_the_default_population_converges(simulate):
    summary = simulate(population=50, rounds=2000, device="auto").summary
    assert summary["device"] == "cuda"
    assert summary["agreement"] >= 0.85
    assert summary["reward"] >= 0.55
