"""Folders written by released versions must open, resume and be analysed for ever."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from emcomm.analysis import measure
from emcomm.engine import resume
from emcomm.experiment.runs import Run

FOLDERS = sorted(Path(__file__).with_name("formats").glob("run-*"))


@pytest.mark.parametrize("stored", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_run_opens_and_goes_on(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    before = Run(folder).table("metrics")
    assert measure(folder)["runs"].reward.item() == before.reward.iloc[-1]
    extended = resume(folder, rounds=31, device="cpu", progress=False)
    assert extended.summary["resumed_from"] == 30
    assert extended.summary["reward"] == pytest.approx(before.reward.iloc[-1], abs=0.08)
    pd.testing.assert_frame_equal(extended.table("metrics")[: len(before)][list(before)], before)
