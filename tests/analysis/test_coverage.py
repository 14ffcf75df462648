"""Every kind of 95% interval holds the true value at least 93% of the time, from 2 seeds up."""

import numpy as np
import pandas as pd
import pytest

from emcomm.analysis.statistics.intervals import summarize
from emcomm.analysis.statistics.partitions import mean_of_pairs
from emcomm.analysis.statistics.significance import paired_test, weighted_margin

REPEATS = 1500
SEEDS = [2, 3, 5, 10, 30]


def covers_zero(low, high):
    return np.mean((np.asarray(low) <= 0) & (np.asarray(high) >= 0))


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_mean(seeds):
    values = np.random.default_rng(seeds).normal(size=4000 * seeds)
    table = pd.DataFrame({"group": np.arange(4000).repeat(seeds), "x": values})
    means = summarize(table, ["group"], ["x"])
    assert 0.93 < covers_zero(means.x_low, means.x_high) < 0.97


@pytest.mark.parametrize("pairs", SEEDS)
@pytest.mark.parametrize("inequality", [0, 0.5, 2])
def test_a_weighted_difference(pairs, inequality):
    random = np.random.default_rng(pairs)
    gaps = random.normal(size=(REPEATS, pairs))
    weights = random.lognormal(0, inequality, gaps.shape)
    margins = list(map(weighted_margin, gaps, weights))
    assert np.mean(abs(np.average(gaps, 1, weights)) <= margins) > 0.93


@pytest.mark.parametrize(
    ("rows", "columns"), [(3, None), (4, None), (10, None), (2, 2), (2, 20), (3, 5), (12, 12)]
)
def test_a_mean_over_pairs_that_share_their_items(rows, columns):
    random, found = np.random.default_rng(rows), []
    for _ in range(REPEATS):
        scores = random.normal(size=(rows, 1)) + 0.3 * random.normal(size=(rows, columns or rows))
        scores = scores + (random.normal(size=columns) if columns else scores.T)
        found.append(mean_of_pairs(scores, np.arange(rows), columns and np.arange(columns)))
    assert covers_zero(*np.transpose(found)[1:]) > 0.93


def test_one_seed_gives_no_interval():
    assert np.isnan(paired_test([2], [1]).difference_low)
    assert np.isnan(mean_of_pairs(np.eye(1, 9), np.arange(1), np.arange(9))[1])
    communities_of_one_run = np.zeros(4, int)
    assert np.isnan(mean_of_pairs(np.ones((4, 4)), communities_of_one_run, None)[1])
