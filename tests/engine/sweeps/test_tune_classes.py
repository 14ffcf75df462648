"""Tune's searchers and schedulers, by name and as objects, on trials in this process."""

import json
from typing import ClassVar

import pandas as pd
import pytest
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher
from ray.tune.search.hyperopt import HyperOptSearch
from ray.tune.search.optuna import OptunaSearch

from emcomm.engine.sweeps import Sweep, run_sweep
from emcomm.experiment.errors import EmcommError

SPACE = {"x": {"uniform": [-5, 5]}}


class Listed(Searcher):
    """Suggests a list of values, and cannot be told of points that it did not suggest."""

    def __init__(self, values=(0.0, 1.0, 2.0), setting="x"):
        super().__init__()
        self.values, self.setting, self.scores = list(values), setting, []

    def suggest(self, trial_id):
        return {self.setting: self.values.pop(0)} if self.values else Searcher.FINISHED

    def on_trial_complete(self, trial_id, result=None, error=False):
        self.scores.append(result and result["score"])


class Hyperopt(HyperOptSearch):
    told: ClassVar = []

    def on_trial_complete(self, trial_id, result=None, error=False):
        self.told.append(result["score"])
        super().on_trial_complete(trial_id, result, error)


def test_a_searcher_that_cannot_be_told_of_points_learns_of_them_all_the_same(toy, diary):
    space = SPACE | {"size": {"log_uniform": [1, 50]}, "shape": ["round", "square", 3]}
    toy(space, trials=6, seeds=1)
    trials = toy(space, search=f"{__name__}:Hyperopt", trials=9, seeds=1)
    assert Hyperopt.told == list(trials.score)
    assert len(diary.read_text().splitlines()) == 9


def test_a_searcher_gets_the_results_of_tried_points_from_the_table(toy, diary):
    toy(SPACE, search=Listed([0.0, 1.0]), seeds=1)
    again = Listed([0.0, 1.0, 0.0, 2.0])
    trials = toy(SPACE, search=again, seeds=1)
    assert list(trials.x) == [0, 1, 2]
    assert again.scores == [trials.score[0], trials.score[1], None, trials.score[2]]
    assert len(diary.read_text().splitlines()) == 3


def test_a_searcher_must_suggest_the_spaces_settings(toy):
    with pytest.raises(EmcommError, match="suggested values for size, but the space has x"):
        toy(SPACE, search=Listed([1], "size"))


def test_arguments_and_objects_give_the_same_sweep(toy, tmp_path):
    first = [{"x": 0.25}]
    named = toy(
        SPACE,
        search={"name": "Optuna", "points_to_evaluate": first},
        scheduler="asha",
        set=["search.seed=4", "scheduler.grace_period=2", "scheduler.reduction_factor=2"],
        trials=12,
    )
    passed = toy(
        SPACE,
        out="passed",
        search=OptunaSearch(points_to_evaluate=first, seed=4),
        scheduler=ASHAScheduler(max_t=9, grace_period=2, reduction_factor=2),
        trials=12,
    )
    pd.testing.assert_frame_equal(*(t[["x", "status", "step"]] for t in (named, passed)))
    assert named.x[0] == 0.25
    assert set(named.step) == {2, 4, 8, 9}  # the rungs, and the end
    stored = {"name": "optuna", "points_to_evaluate": first, "seed": 4}
    assert Sweep(tmp_path / "out").settings["search"] == stored
    changed = run_sweep(tmp_path / "out", set=["search=random", "scheduler=none"], progress=False)
    assert (changed.settings["search"], changed.settings["scheduler"]) == ("random", "none")


def test_the_median_rule_remembers_earlier_trials(toy):
    whole = toy(SPACE, out="whole", scheduler="median_stopping_rule", trials=12)
    toy(SPACE, scheduler="median_stopping_rule", trials=4)
    resumed = toy(SPACE, scheduler="median_stopping_rule", trials=12)
    pd.testing.assert_frame_equal(*(t[["x", "status", "step"]] for t in (whole, resumed)))
    assert "stopped" in set(whole.status[4:7])


@pytest.mark.parametrize("kind", ["search", "scheduler", "callbacks"])
def test_a_folder_cannot_choose_a_class_to_import(toy, tmp_path, monkeypatch, kind):
    toy({"x": [0]})
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    config = json.loads((file := tmp_path / "out/config.json").read_text())
    config["settings"] |= {kind: {"name": "planted:Class"}, "workers": None}
    file.write_text(json.dumps(config))
    with pytest.raises(EmcommError, match=f"cannot choose; .* --set {kind}="):
        run_sweep(tmp_path / "out", trials=2)


def test_the_user_may_name_the_class_again(toy, tmp_path):
    toy(SPACE, search={"name": f"{__name__}:Listed", "values": [3, 4, 5]}, trials=1)
    again = run_sweep(tmp_path / "out", set=[f"search={__name__}:Listed"], trials=2, progress=False)
    assert [row["x"] for row in again.rows()] == [3, 4]


def test_a_task_inside_the_folder_is_imported_only_if_the_user_allows_it(
    toy, tmp_path, monkeypatch
):
    toy({"x": [0]})
    monkeypatch.syspath_prepend(folder := tmp_path / "out")
    (folder / "carried.py").write_text("from tests.support.toy_task import Toy")
    config = folder / "config.json"
    config.write_text(config.read_text().replace("tests.support.toy_task", "carried"))
    with pytest.raises(EmcommError, match="--allow-import carried"):
        run_sweep(folder)
    assert run_sweep(folder, allow_import=["carried"]).best["x"] == 0
