"""Comparisons of conditions and of a sweep's trials, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from emcomm.analysis import measure
from emcomm.analysis.statistics.differences import Sample, difference
from emcomm.analysis.sweeps.effects import effects
from emcomm.experiment.errors import EmcommError


def assert_equals_scipy(ours, theirs):
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.difference_low, ours.difference_high) == pytest.approx(
        theirs.confidence_interval()
    )


def test_matching_seeds_are_paired_and_others_are_not():
    one, other = np.random.default_rng(0).normal(size=(2, 7))
    seeds = np.arange(7)
    paired = difference(Sample(seeds, one), Sample(seeds[::-1], other[::-1]))
    assert (paired.test, paired.seeds) == ("paired t-test", 7)
    assert_equals_scipy(paired, stats.ttest_rel(one, other))
    apart = difference(Sample(seeds, one), Sample(seeds[:5] + 6, other[:5]))
    assert apart.test == "Welch's t-test"
    assert_equals_scipy(apart, stats.ttest_ind(one, other[:5], equal_var=False))


def test_no_test_is_made_of_one_seed_or_of_constants():
    seeds = np.arange(3)
    single = difference(Sample(seeds[:1], np.ones(1)), Sample(seeds, np.arange(3.0)))
    constant = difference(Sample(seeds, np.full(3, 0.3)), Sample(seeds, np.full(3, 0.1)))
    assert (single.test, constant.test) == ("too few seeds", "no variation over seeds")
    assert np.isnan([single.p, single.difference_low, constant.p]).all()


@pytest.mark.parametrize(
    ("sizes", "offset"), [((2, 2), 0), ((2, 2), 99), ((2, 20), 99), ((5, 40), 99)]
)
@pytest.mark.parametrize("spread", [1, 4])
def test_the_interval_covers_the_true_difference(sizes, offset, spread):
    random, found = np.random.default_rng(1), []
    for _ in range(1500):
        one = Sample(np.arange(sizes[0]), spread * random.normal(size=sizes[0]))
        found.append(
            difference(one, Sample(np.arange(sizes[1]) + offset, random.normal(size=sizes[1])))
        )
    assert np.mean([each.difference_low <= 0 <= each.difference_high for each in found]) > 0.93


def test_conditions_are_compared_with_each_other_or_with_a_baseline(simulate, tmp_path):
    for words in (1, 3, 8):
        simulate(f"game.words={words}", population=1, seeds=3, rounds=40)
    tables = measure(tmp_path)
    rows = tables["differences"].query("measure == 'reward'").set_index(["condition", "against"])
    rewards = tables["runs"].pivot(index="seed", columns="condition", values="reward")
    assert_equals_scipy(rows.loc["run2", "run0"], stats.ttest_rel(rewards.run2, rewards.run0))
    assert len(rows) == 3
    assert rows.p_holm.min() == pytest.approx(3 * rows.p.min())
    assert set(measure(tmp_path, baseline="run1")["differences"].against) == {"run1"}
    with pytest.raises(EmcommError, match="did you mean 'run"):
        measure(tmp_path, baseline="run9")


def sweep_runs(points, seeds=4):
    """The score is twice `a`, with a little noise. `b` does nothing."""
    runs = pd.DataFrame(points, columns=["a", "b"]).reset_index(names="trial")
    runs = runs.merge(pd.DataFrame({"seed": range(seeds)}), "cross")
    runs["loss"] = 2 * runs.a + np.random.default_rng(2).normal(0, 0.05, len(runs))
    return runs, effects(runs, {"metric": "loss", "goal": "min", "space": ["a", "b"]})


def test_a_grids_effects_are_tested_over_the_seeds():
    grid = [(a, b) for a in (0, 1) for b in ("x", "y", "z")]
    runs, found = sweep_runs(grid)
    a, b = found["effects"].itertuples()
    assert (a.setting, a.best_value, a.effect) == ("a", "0", pytest.approx(2, abs=0.1))
    by_seed = runs.pivot_table("loss", "seed", "a")
    assert a.p == pytest.approx(stats.ttest_rel(by_seed[0], by_seed[1]).pvalue)
    assert b.effect < 0.1
    assert set(sweep_runs(grid, seeds=1)[1]["effects"].test) == {"too few seeds"}


def test_a_random_search_does_not_credit_a_setting_with_anothers_effect():
    runs, found = sweep_runs(np.random.default_rng(3).random((30, 2)))
    a, b = found["effects"].itertuples()
    trials = runs.groupby("trial").mean()
    thirds = [some for _, some in trials.loss.groupby(pd.qcut(trials.b, 3, labels=False))]
    assert a.p < 0.001
    assert 0.05 < b.p == pytest.approx(stats.f_oneway(*thirds).pvalue)
