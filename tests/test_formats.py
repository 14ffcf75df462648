"""Folders written by released versions must open, resume and be analysed for ever."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emcomm.analysis import measure
from emcomm.engine import resume
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.runs import Run
from emcomm.tasks.disentanglement.runs import Models

FORMATS = Path(__file__).with_name("formats")
FOLDERS = sorted(FORMATS.glob("run-*"))


@pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_run_opens_and_goes_on(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    before = Run(folder).table("metrics")
    assert measure(folder)["runs"].reward.item() == before.reward.iloc[-1]
    extended = resume(folder, rounds=31, device="cpu", progress=False)
    assert extended.summary["resumed_from"] == 30
    assert extended.summary["reward"] == pytest.approx(before.reward.iloc[-1], abs=0.08)
    pd.testing.assert_frame_equal(extended.table("metrics")[: len(before)][list(before)], before)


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
