"""Sweeps in this process: searching, ranking, going on, and refusing bad input."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from emcomm import analysis
from emcomm.analysis.sweeps.ranking import on_front
from emcomm.engine.sweeps import Sweep, run_sweep
from emcomm.engine.sweeps.space import Range
from emcomm.experiment.errors import EmcommError, Interrupted
from tests.support.paths import FORMATS, ROOT
from tests.support.runs import EMCOMM


def test_a_grid_is_tried_whole_and_ranked_by_the_mean_over_seeds(toy, tmp_path):
    trials = toy({"x": [0, 0.25, 1], "size": [1, 2, 2]}, seeds=3, seed=10)
    assert sorted(zip(trials.x, trials["size"], strict=True)) == [
        (x, size) for x in (0, 0.25, 1) for size in (1, 2)
    ]
    np.testing.assert_allclose(trials.score, 1 - (trials.x - 0.3) ** 2 + 0.11)
    assert Sweep(tmp_path / "out").best["x"] == 0.25
    curves = pd.read_parquet(tmp_path / "out/curves")
    assert len(curves) == 6 * 3 * 9
    assert set(curves.seed) == {10, 11, 12}


def test_the_goal_can_be_reversed(toy, tmp_path):
    toy({"x": [0, 0.25, 1]}, goal="min")
    assert Sweep(tmp_path / "out").best["x"] == 1
    toy({"x": [0, 0.25, 1]})
    assert run_sweep(tmp_path / "out", metric="cost").best["x"] == 0


def test_ranges_and_choices_are_drawn_in_their_settings_types(toy):
    space = {"x": {"log_uniform": ["1e-4", 1]}, "size": {"uniform": [1, 3]}}
    trials = toy(space | {"shape": {"choice": ["round", 4]}}, trials=60, seeds=1)
    assert set(trials["size"]) == {1, 2, 3}
    assert set(trials["shape"]) == {"round", "4"}
    assert trials.x.between(1e-4, 1).all()
    assert 1e-3 < trials.x.median() < 1e-1


@settings(derandomize=True, max_examples=200, database=None)
@given(st.integers(1, 1000), st.integers(1, 1000), st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_draw_stays_in_its_range(low, width, quantile, is_logarithmic):
    for kind in (int, float):
        axis = Range((kind(low), kind(low + width)), is_logarithmic)
        assert axis.at(quantile) in axis
        assert type(axis.at(quantile)) is kind


@pytest.mark.parametrize("search", ["random", "optuna"])
def test_a_small_space_is_used_up_without_repeats(toy, search):
    trials = toy({"size": {"choice": [1, 2, 3]}, "x": [0, 1]}, trials=50, search=search)
    assert len(trials) == len(trials.drop_duplicates(["size", "x"])) == 6


def test_a_budget_below_the_grid_samples_all_of_it(toy):
    trials = toy({"size": list(range(20)), "x": list(range(20))}, trials=15, seeds=1)
    assert len(trials) == 15
    assert trials["size"].nunique() > 5 < trials.x.nunique()


def test_optuna_closes_in_and_remembers_after_a_break(toy):
    space = {"x": {"uniform": [-5, 5]}}
    toy(space, search="optuna", trials=20, seeds=1)
    guided = toy(space, search="optuna", trials=30, seeds=1)
    blind = toy(space, out="blind", trials=30, seeds=1)
    assert guided.x.is_unique
    assert (guided.x[20:] - 0.3).abs().median() < (blind.x[20:] - 0.3).abs().median() / 2


def test_asha_stops_the_worse_trials_and_keeps_its_rungs_over_a_break(toy):
    space = {"x": {"uniform": [-1, 1]}}
    whole = toy(space, out="whole", scheduler="asha", trials=24)
    toy(space, scheduler="asha", trials=10)
    resumed = toy(space, scheduler="asha", trials=24)
    pd.testing.assert_frame_equal(*(t[["x", "status", "step", "score"]] for t in (whole, resumed)))
    assert set(whole.step[whole.status == "stopped"]) <= {1, 3}
    assert whole.step.sum() < 24 * 9 / 2
    assert whole.status[(whole.x - 0.3).abs().idxmin()] == "finished"


def test_an_extended_sweep_equals_a_larger_one_and_repeats_nothing(toy, diary):
    toy({"x": {"uniform": [0, 1]}}, trials=3, seeds=2)
    extended = toy({"x": {"uniform": [0, 1]}}, trials=5, seeds=4)
    seeds_run = [len(line.split()) - 2 for line in diary.read_text().splitlines()]
    assert sum(seeds_run) == 5 * 4
    larger = toy({"x": {"uniform": [0, 1]}}, out="larger", trials=5, seeds=4)
    pd.testing.assert_frame_equal(*(t[["x", "seeds", "score"]] for t in (extended, larger)))


def test_a_fixed_setting_may_come_to_vary_but_not_change(toy, diary):
    toy({"x": [0, 1]}, fixed={"size": 2})
    with pytest.raises(EmcommError, match="another size"):
        toy({"x": [0, 1]}, fixed={"size": 3})
    assert len(toy({"x": [0, 1], "size": [2, 3]})) == 4
    assert len(diary.read_text().splitlines()) == 4


def test_changed_data_is_not_mixed_in(toy, tmp_path):
    (data := tmp_path / "offset.txt").write_text("5")
    assert toy({"x": [0.3]}, data=data, seeds=1).score[0] == 6
    data.write_text("7")
    with pytest.raises(EmcommError, match="data has changed"):
        toy({"x": [0.3, 1]}, data=data, seeds=1)


def test_every_trials_data_is_checked(toy, tmp_path):
    for file in (files := [tmp_path / "a.txt", tmp_path / "b.txt"]):
        file.write_text("5")
    space = {"data": list(map(str, files))}
    toy(space | {"x": [0]})
    files[1].write_text("7")
    for values in ([0, 1], [1]):  # trials that have left the space are still ranked
        with pytest.raises(EmcommError, match="data has changed since trial 1"):
            toy(space | {"x": values})


def test_data_that_is_edited_during_a_sweep_is_not_mixed_in(toy, tmp_path):
    (data := tmp_path / "offset.txt").write_text("5")
    with pytest.raises(EmcommError, match="data has changed since trial 0"):
        toy({"fault": ["none", "edit", "nan"]}, data=data)
    assert len(Sweep(tmp_path / "out").rows()) == 2


@pytest.mark.parametrize("search", ["random", "optuna"])
def test_points_that_differ_only_in_an_idle_setting_run_once(toy, search):
    trials = toy({"shape": ["round", "square"], "corners": ["3", 4, 5]}, search=search)
    points = sorted(zip(trials["shape"], trials.corners.fillna(0), strict=True))
    assert points == [("round", 0), ("square", 3), ("square", 4), ("square", 5)]
    assert len(toy({"shape": ["round", "square"], "corners": [5, 6]}, search=search)) == 5


def test_a_shared_setting_need_only_act_somewhere(toy):
    assert list(toy({"shape": ["round", "square"]}, fixed={"corners": 7}).corners) == [4, 7]


def test_a_grid_of_channels_tries_temperatures_where_they_act(tmp_path):
    source = {
        "settings": {"population": 2, "rounds": 2},
        "space": {"game.channel": ["noisy", "gumbel"], "game.temperature": [0.5, 2]},
    }
    sweep = run_sweep(source, out=tmp_path, seeds=1, workers=0, progress=False)
    points = [(row["game.channel"], row["game.temperature"]) for row in sweep.rows("finished")]
    assert points == [("noisy", None), ("gumbel", 0.5), ("gumbel", 2)]


def test_failures_keep_their_cause_and_are_retried_or_dropped(toy, diary):
    trials = toy({"fault": ["raise", "none", "nan"]})
    assert list(trials.status) == ["failed", "finished", "failed"]
    assert trials.error[0].startswith("ZeroDivisionError: on purpose (toy_task.py, line")
    assert "finite score" in trials.error[2]
    assert list(toy({"fault": ["raise", "none"]}).fault) == ["raise", "none"]
    assert [line.split()[-1] for line in diary.read_text().splitlines()][3:] == ["raise"]


def test_an_interrupt_keeps_the_finished_trials(toy, tmp_path):
    space = {"x": [0, 1], "fault": ["none", "interrupt"]}
    with pytest.raises(Interrupted, match=r"2 trials are saved\. To go on: emcomm resume"):
        toy(space)
    resumed = run_sweep(tmp_path / "out", progress=False)
    assert (resumed.trials_run, len(resumed.rows("finished"))) == (2, 4)


def test_a_time_budget_cuts_a_trial_off(toy):
    trials = toy({"x": [0, 1]}, fixed={"pause": 0.01, "steps": 10**6}, seconds=0.2)
    assert list(trials.status) == ["unfinished"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": {"sise": [1]}}, "did you mean 'size'"),
        ({"settings": {"stepz": 1}}, "did you mean 'steps'"),
        ({"metrik": "score"}, "did you mean 'metric'"),
        ({"metric": "scor"}, "did you mean 'score'"),
        ({"metric": "test_score"}, "not measured on validation"),
        ({"second_metric": "process"}, "set second_goal"),
        ({"space": {}}, "needs a `space`"),
        ({"space": {"x": []}}, "from 1 to"),
        ({"space": {"x": 3}}, "should be a list"),
        ({"space": {"x": {"uniform": [2, 2]}}}, "is empty"),
        ({"space": {"x": {"uniform": [0, "inf"]}}}, "endless"),
        ({"space": {"x": {"uniform": [0, 1, 2]}}}, "two numbers"),
        ({"space": {"x": {"log_uniform": [0, 1]}}}, "above 0"),
        ({"space": {"x": {"unifrom": [0, 1]}}}, "did you mean 'uniform'"),
        ({"space": {"size": {"uniform": [0.5, 3]}}}, "size should be a valid integer"),
        ({"space": {"x": [1, "many"]}}, "x should be a valid number"),
        ({"space": {"x": [*range(101)], "size": [*range(101)]}}, "limit of 10,000"),
        ({"settings": {"x": 1}}, "both `settings` and `space`"),
        ({"space": {"seed": [1, 2]}}, "the sweep decides"),
        ({"space": {"corners": [3, 4], "shape": ["round", 2]}}, "corners .* needs shape=square"),
        ({"settings": {"corners": 3}}, "corners would have no effect"),
        ({"rungs": 3}, "rungs would have no effect"),
        ({"search": "optunna"}, "did you mean 'optuna'"),
        ({"search": {"name": "optuna", "sed": 1}}, "no argument 'sed'; did you mean 'seed'"),
        ({"search": {"name": "random", "seed": 1}}, "takes no arguments"),
        ({"search": {"seed": 1}}, "needs a `name`"),
        ({"search": object()}, "not a Searcher"),
        ({"search": "os:system"}, "not a subclass"),
        ({"scheduler": {"name": "asha", "brackets": 0}}, "brackets must be positive"),
        ({"scheduler": "hyperband"}, "needs Ray"),
        ({"scheduler": "ray.tune.schedulers:PopulationBasedTraining"}, "trials keep none"),
        ({"callbacks": ["csv"]}, "cannot call callbacks"),
        ({"cpus": 1024}, "needs 1024 CPUs"),
        ({"task": "simulat"}, "did you mean 'simulate'"),
        ({"task": "simulate", "space": {"rounds": [1]}, "settings": {"workers": 2}}, "decides"),
        ({"task": "simulate", "space": {"population": [10**8]}}, "GB of free memory"),
        ({"task": "simulate", "space": {"game.prior": ["uniform", "no.csv"]}}, "no.csv"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, change, message):
    source = {"task": "tests.support.toy_task:Toy", "space": {"x": [0, 1]}} | change
    with pytest.raises(EmcommError, match=message):
        run_sweep(source, out=tmp_path / "out", workers=0, progress=False)
    assert not list(tmp_path.glob("out/[!.]*"))


@pytest.mark.parametrize("game", ["color", "guess-who"])
def test_a_trial_of_a_game_equals_simulate_with_the_best_settings(tmp_path, simulate, game):
    (file := tmp_path / "sweep.yaml").write_text(
        f"seeds: 2\nsettings:\n  game: {game}\n  game.batch: 20\n  population: 3\n  rounds: 20\n"
        "space:\n  game.words: [2, 5]\n  optimizer: {learning_rate: [1e-2]}\n"
    )
    best = run_sweep(file, out=tmp_path / "out", workers=0, progress=False).best
    summary = simulate(config=tmp_path / "out/best.yaml", population=3, seeds=2).summary
    shared = summary["runs"][0].keys() & best.keys()
    assert summary["game"] == game
    assert {"reward", "terms", "agreement", "shared_terms"} < shared
    assert {name: best[name] for name in shared} == pytest.approx({n: summary[n] for n in shared})


def test_a_format_1_sweep_keeps_its_defaults_however_it_is_grown(tmp_path):
    folder = shutil.copytree(FORMATS / "sweep-1", tmp_path / "sweep")
    as_a_file = Sweep(folder).settings | {"space": {"game.words": [2, 4, 6]}}
    run_sweep(as_a_file, out=folder, progress=False)
    grown = run_sweep(folder, set=["space.game.words=[2, 8]"], seeds=3, progress=False)
    assert grown.table("trials")["society.self_play"].fillna(-1).tolist() == [0, -1, 0, 0]
    assert yaml.safe_load((folder / "best.yaml").read_text())["society"]["self_play"] == 0
    fresh = run_sweep(as_a_file, out=tmp_path / "fresh", trials=1, progress=False)
    assert fresh.best["society.self_play"] > 0


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (ROOT / "docs/sweeps.md").read_text()
    for language, name in {"toml": "search.toml", "python": "ridge.py"}.items():
        (tmp_path / name).write_text(manual.split(f"```{language}\n")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    here = {"workers": 0, "progress": False}
    game = run_sweep(
        tmp_path / "search.toml", out=tmp_path / "a", trials=2, set=["rounds=9"], **here
    )
    assert 3 <= game.best["game.words"] <= 20
    ridge = {"task": "ridge:Ridge", "seeds": 20, "space": {"alpha": [0, 10, 1000]}}
    assert run_sweep(ridge, out=tmp_path / "b", **here).best["alpha"] == 10


def test_the_lsigma_preset_and_its_report(tmp_path):
    small = {"out": tmp_path, "seeds": 3, "set": ["steps=300"], "workers": 0, "progress": False}
    result = analysis.sweep("lsigma", **small)
    ranking = result.tables["ranking"]
    assert {"tdv", "ud90", "mse"} < set(result.trials)
    assert ranking.penalty_weight.min() == 0 < ranking.penalty_weight[0]
    assert ranking.tdv.is_monotonic_decreasing
    assert (ranking.tdv.between(ranking.tdv_low, ranking.tdv_high)).all()
    assert ranking.front[[0, ranking.mse.idxmin()]].all()
    assert result.figures == ["metric", "second-metric", "front", "curves"]
    again = analysis.disentangle(config=tmp_path / "best.yaml", out=tmp_path / "best", seeds=3)
    curves = pd.read_parquet(f"{again.folder}/metrics").query("step == 300 and penalty != 'none'")
    assert curves.tdv.mean() == pytest.approx(ranking.tdv[0], abs=1e-4)
    with pytest.raises(EmcommError, match="not a simulation"):
        analysis.analyze(tmp_path)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_the_front_is_the_points_that_none_dominates(points):
    expected = [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
    assert (
        list(on_front(*(pd.Series(c, dtype=float) for c in zip(*points, strict=True)))) == expected
    )


def test_the_command_survives_kill_9_reports_failures_and_needs_no_ray(tmp_path, diary):
    (tmp_path / "ray.py").write_text("raise SystemExit('Ray was imported')")
    (tmp_path / "sweep.toml").write_text(
        'task = "tests.support.toy_task:Toy"\n'
        '[space]\nfault = ["none", "kill", "raise"]\nx = [0, 1]\n'
    )
    command = [EMCOMM, "sweep", "sweep.toml", "--workers", "0", "--out", "out", "--json"]
    command += ["--set", f"diary={diary}"]
    paths = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT), *sys.path])}
    killed, resumed = (
        subprocess.run(
            command, cwd=tmp_path, env=os.environ | paths, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert (killed.returncode, resumed.returncode) == (-signal.SIGKILL, 1)
    result = json.loads(resumed.stdout)
    assert (result["trials_run"], result["statuses"]) == (4, {"finished": 4, "failed": 2})
    assert diary.read_text().count("none") == 2
    assert resumed.stderr.splitlines()[-1].startswith(
        "Error: 2 of 6 trials failed. Trial 4: ZeroDivisionError: on purpose"
    )
