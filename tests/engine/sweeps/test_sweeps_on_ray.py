"""Sweeps on Ray Tune: the same results as in this process, whatever dies."""

import shutil
import sys

import pandas as pd
import pytest

from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.errors import EmcommError
from tests.support.paths import ROOT

pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.usefixtures("cluster")]


@pytest.fixture(scope="module")
def cluster():
    with private_ray(cpus=2, gpus=0):
        yield


def trials(source, out, **options):
    return run_sweep(source, out=out, progress=False, **options).table("trials")


def test_actors_are_reused_and_asha_stops_trials(tmp_path, capfd):
    source = {
        "task": "tests.support.toy_task:Toy",
        "space": {"x": {"uniform": [-1, 1]}},
        "scheduler": "asha",
    }
    table = trials(source, tmp_path, trials=20)
    assert len(table) == 20
    assert table.process.nunique() <= 2
    assert set(table.status) == {"finished", "stopped"}
    assert not capfd.readouterr().out


def test_a_dead_actor_is_replaced_and_a_failure_is_kept(tmp_path):
    (diary := tmp_path / "diary").touch()
    source = {
        "task": "tests.support.toy_task:Toy",
        "space": {"fault": ["raise", "die once", "none"]},
    }
    table = trials(source, tmp_path / "out", set={"diary": str(diary)}, workers=1)
    assert list(table.status) == ["failed", "finished", "finished"]
    assert table.error[0].startswith("ZeroDivisionError: on purpose")
    assert diary.read_text().count("die once") == 2


def test_a_users_game_and_files_need_not_be_on_the_workers(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples/attributes.py", tmp_path / "sweep_game.py")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("sweep_game")
    (tmp_path / "sweep_game.py").unlink()
    source = {
        "settings": {"game": "sweep_game:AttributeGame", "population": 2, "rounds": 20},
        "space": {"game.symbols": [2, 6]},
    }
    here, there = (trials(source, tmp_path / f"w{workers}", workers=workers) for workers in (0, 1))
    del sys.modules["sweep_game"]
    assert set(there.status) == {"finished"}
    pd.testing.assert_frame_equal(here.drop(columns="seconds"), there.drop(columns="seconds"))


@pytest.mark.parametrize(("wanted", "message"), [({"cpus": 3}, "3 CPUs"), ({"gpus": 0.5}, "a GPU")])
def test_resources_that_no_node_has_are_refused(tmp_path, wanted, message):
    with pytest.raises(EmcommError, match=f"needs {message}.* no node of the cluster has"):
        trials({"task": "tests.support.toy_task:Toy", "space": {"x": [0]}}, tmp_path, **wanted)
    assert not list(tmp_path.glob("[!.]*"))
