"""A disk that fills up, or cannot be written to, costs nothing that was saved."""

import errno
import itertools
import os
import shutil

import pandas as pd
import pytest

from tests.support.command_line import printed, refusal
from tests.support.paths import FORMATS


def fail_from(patch, write, code):
    """Lets that many files be written, and then none."""
    count, sync = itertools.count(), os.fsync

    def failing(descriptor):
        if next(count) >= write:
            raise OSError(code, os.strerror(code))
        sync(descriptor)

    patch.setattr(os, "fsync", failing)


@pytest.mark.parametrize(
    ("write", "code"), [(0, errno.EROFS), (3, errno.ENOSPC), (8, errno.ENOSPC)]
)
def test_a_simulation_goes_on_when_there_is_room(tmp_path, monkeypatch, write, code):
    broken, whole = (shutil.copytree(FORMATS / "run-1-color", tmp_path / n) for n in "ab")
    more = "--rounds", 40, "--device", "cpu"
    with monkeypatch.context() as patch:
        fail_from(patch, write, code)
        assert os.strerror(code) in refusal("resume", broken, *more)
    assert not list(broken.rglob(".draft*"))
    for folder in (broken, whole):
        printed("resume", folder, *more)
    pd.testing.assert_frame_equal(*(pd.read_parquet(f / "lexicon") for f in (broken, whole)))


@pytest.mark.parametrize("write", [0, 1, 2])
def test_a_sweep_keeps_its_trials(tmp_path, monkeypatch, write):
    folder = shutil.copytree(FORMATS / "sweep-1", tmp_path / "sweep")
    before = pd.read_parquet(folder / "trials")
    fail_from(monkeypatch, write, errno.ENOSPC)
    assert "No space left" in refusal("sweep", folder, "--seeds", 3, "--workers", 0)
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "trials"), before)
