"""Sweeps on Ray Tune: the same results as in this process, whatever dies."""

import json
import shutil
import sys
import threading

import pandas as pd
import pytest
from ray import tune

from emcomm.engine.cluster.ray_session import private_ray
from emcomm.engine.sweeps import run_sweep
from emcomm.experiment.errors import EmcommError
from tests.support.paths import ROOT

pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.usefixtures("cluster")]
TOY = {"task": "tests.support.toy_task:Toy", "space": {"x": {"uniform": [-1, 1]}}}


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


class Witness(tune.Callback):
    def __init__(self):
        self.lock = threading.Lock()  # which cannot be pickled
        self.scores, self.has_ended = {}, False

    def on_trial_result(self, iteration, trials, trial, result, **info):
        self.scores.setdefault(trial.config["x"], []).append(result["score"])

    def on_experiment_end(self, trials, **info):
        self.has_ended = all(trial.status == "TERMINATED" for trial in trials)


@pytest.mark.parametrize(
    ("search", "scheduler", "first_seeds"),
    [("optuna", "asha", 2), ("hyperopt", "median_stopping_rule", 3)],
)
def test_tune_searches_and_schedules_as_this_process_does(tmp_path, search, scheduler, first_seeds):
    source = TOY | {"search": search, "scheduler": scheduler}
    for workers in (0, 1):
        trials(source, tmp_path / f"w{workers}", workers=0, trials=6, seeds=first_seeds)
    witness, kept = Witness(), ["x", "status", "seeds", "step", "score"]
    here = trials(source, tmp_path / "w0", workers=0, trials=14)
    there = trials(source, tmp_path / "w1", workers=1, trials=14, callbacks=[witness, "json"])
    pd.testing.assert_frame_equal(here[kept], there[kept])
    assert set(there.status) == {"finished", "stopped"}
    assert witness.has_ended
    for trial in there[6:].itertuples():
        assert witness.scores[trial.x][-1] == pytest.approx(trial.score)
        assert len(witness.scores[trial.x]) == trial.step
    logged = (tmp_path / "w1/tune/trial-00013/result.json").read_text().splitlines()
    assert json.loads(logged[-1])["config"] == {"x": there.x[13], "trial": 13}
    assert not list(tmp_path.rglob("*.pkl"))


def test_hyperband_pauses_trials_and_their_curves_stay_whole(tmp_path):
    table = trials(TOY, tmp_path, scheduler="hyperband", trials=17, seeds=1)
    assert sorted(table.step) == [1] * 6 + [3] * 5 + [9] * 6  # of brackets of 3, 5 and 9
    assert table.status[(table.x - 0.3).abs().idxmin()] == "finished"
    steps = pd.read_parquet(tmp_path / "curves").groupby("trial").step.agg(list)
    assert list(steps) == [list(range(1, last + 1)) for last in table.step]


def test_a_faulty_callback_ends_the_sweep_and_loses_nothing(tmp_path):
    class Faulty(tune.Callback):
        def on_trial_complete(self, **info):
            raise KeyError("on purpose")

    with pytest.raises(EmcommError, match="callback failed: KeyError: 'on purpose'"):
        trials(TOY, tmp_path, trials=3, workers=1, callbacks=[Faulty()])
    assert list(pd.read_parquet(tmp_path / "trials").status) == ["finished"]


def test_a_time_budget_cuts_off_a_trial_in_a_long_step(tmp_path):
    endless = {"set": {"pause": 10**6}, "workers": 1}
    assert not run_sweep(TOY, out=tmp_path, seconds=0.1, progress=False, **endless).rows()
