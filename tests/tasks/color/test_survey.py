"""Against reference values that were computed independently, from the survey's own CIELAB."""

import numpy as np
import pandas as pd
import pytest

from emcomm.tasks.color import annealing, chips
from emcomm.tasks.color.bottleneck import Needs
from emcomm.tasks.color.priors import read_prior
from tests.support.command_line import printed, refusal, result

TOLERANCES = {"wellformedness": 1, "surprisal": 1e-5, "beta": 0.01, "epsilon": 0.01, "gnid": 0.03}


@pytest.fixture(scope="module")
def wcs(shared_data):
    return shared_data / "wcs"


@pytest.fixture(scope="module")
def measured(wcs, tmp_path_factory):
    out = tmp_path_factory.mktemp("wcs") / "languages.parquet"
    summary = result("wcs", wcs, "--prior", wcs / "prior_2018.csv", "--out", out)
    return pd.read_parquet(out).set_index("lang"), summary


def test_every_reference_value(wcs, measured):
    ours, reference = measured[0], pd.read_csv(wcs / "reference.csv", index_col="lang")
    assert list(ours.index) == list(range(1, 111))
    for name, expected in reference.items():
        found = ours.loc[reference.index, name].astype(float)
        np.testing.assert_allclose(found, expected, 0, TOLERANCES.get(name, 1e-3), err_msg=name)
    assert ours.responses.sum() == 839_243
    assert list(ours.name[[21, 47]]) == ["Cavineña", "Iduna"]


def test_the_thesiss_human_column(measured):
    rows = pd.DataFrame(measured[1]["rand_index"])
    published = [0.701, 0.452, 0.476, 0.528, 0.472, 0.471, 0.584, 0.718, 0.472]
    assert list(rows.human_human.round(3)) == published
    assert list(rows.human_maps) == [5, 9, 21, 32, 20, 11, 6, 2, 2]


def test_the_fit_over_odd_and_even_languages(measured):
    complete = measured[0].query("min_responses_per_chip >= 5")[["epsilon", "gnid", "beta"]]
    assert len(complete) == 107
    np.testing.assert_allclose(complete.mean(), [0.184, 0.176, 1.035], atol=0.003)
    np.testing.assert_allclose(complete.std(), [0.074, 0.097, 0.011], atol=0.003)


def test_the_bound(wcs):
    bound = annealing.bound(Needs.of(chips.cielab(), read_prior(wcs / "prior_2018.csv")))
    curve = pd.read_csv(wcs / "ib_curve.csv").query("complexity < 5")
    ours = np.interp(curve.complexity, bound.complexity, bound.accuracy)
    np.testing.assert_allclose(ours, curve.accuracy, atol=0.005)


def test_the_prior_of_the_odd_languages(wcs, tmp_path):
    summary = result("data", "prior", wcs, "--languages", "odd", "--out", tmp_path / "p.csv")
    assert len(summary["languages"]) == 53
    expected = read_prior(wcs / "prior_odd.csv")
    np.testing.assert_allclose(read_prior(tmp_path / "p.csv"), expected, atol=1e-12)


def test_choosing_languages(wcs):
    assert printed("wcs", wcs, "--no-bound", "--languages", "iduna, 31").startswith(
        "2 languages, of which 1 have"
    )
    assert "'111'" in refusal("wcs", wcs, "--languages", "111")
