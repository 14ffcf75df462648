"""Folders written by released versions must open, resume and be analysed for ever."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from emcomm.analysis import measure
from emcomm.engine import resume
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.runs import Run
from emcomm.tasks.disentanglement.runs import Models
from tests.support.paths import FORMATS, ROOT

FOLDERS = sorted(FORMATS.glob("run-*"))


@pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_run_opens_and_goes_on_as_it_began(stored, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    folder = shutil.copytree(stored, tmp_path / "run")
    before = Run(folder).table("metrics")
    assert measure(folder)["runs"].reward.item() == before.reward.iloc[-1]
    extended = resume(folder, rounds=40, device="cpu", progress=False)
    assert extended.summary["resumed_from"] == 30
    metrics, games = extended.table("metrics"), extended.table("interactions", round=40)
    pd.testing.assert_frame_equal(metrics[: len(before)][list(before)], before)

    # What the release that made the run gave. Another CPU rounds differently.
    expected = json.loads((FORMATS / "round-40.json").read_text())[stored.name]
    pairs = games[["speaker", "listener"]].drop_duplicates().to_numpy().tolist()
    assert sorted(pairs) == expected.pop("pairs")
    # Format 1's PPO drew its games in another way, which differed between processes.
    tolerance = 0.15 if stored.name.endswith("ppo") else 0.02
    assert metrics.iloc[-1][list(expected)].to_dict() == pytest.approx(expected, abs=tolerance)


def test_a_released_sweep_opens_and_grows(tmp_path):
    folder = shutil.copytree(FORMATS / "sweep-1", tmp_path / "sweep")
    before = Run(folder, "sweep").table("trials")
    grown = run_sweep(folder, set=["space.game.words=[2, 4, 6]"], workers=0, progress=False)
    assert grown.trials_run == 1
    kept = ["trial", "game.words", "reward", "seconds"]
    pd.testing.assert_frame_equal(grown.table("trials")[kept][:2], before[kept])


def test_a_released_autoencoder_gives_its_stored_codes():
    models = Models(FORMATS / "disentanglement-1")
    examples = np.random.default_rng(0).normal(size=(40, 3))
    np.testing.assert_allclose(models.encode(examples), models.table("codes"), atol=1e-5)
