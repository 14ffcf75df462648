import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from emcomm.analysis.population.dialects import MOST_CLUSTERED, dialects
from emcomm.analysis.report import frames
from emcomm.analysis.statistics.intervals import summarize
from emcomm.analysis.statistics.partitions import adjusted_rand, mean_rand
from emcomm.experiment.folder import Folder
from emcomm.tasks.color import annealing, chips, clustering, measures
from emcomm.tasks.color.bottleneck import Needs
from emcomm.tasks.color.priors import UNIFORM, capacity_achieving_prior

ROWS = np.array([row for row, _ in chips.GRID])


@pytest.fixture(scope="module")
def similarities():
    return chips.similarities(chips.cielab())


@pytest.mark.parametrize(
    ("words", "kl", "kl_within", "wellformedness"),
    [
        (np.zeros(330, int), 8.46577, 8.46577, 6120.61),
        (ROWS, 7.23181, 5.37843, 45201.97),
        (np.arange(330), 5.15207, 0, 48164.39),
    ],
)
def test_maps_that_need_no_data(similarities, words, kl, kl_within, wellformedness):
    assert measures.kl_loss(words, similarities) == pytest.approx(kl, abs=1e-3)
    assert measures.kl_loss(words, similarities, True) == pytest.approx(kl_within, abs=1e-3)
    assert measures.wellformedness(words, similarities) == pytest.approx(wellformedness, abs=1)


@pytest.mark.parametrize(
    ("terms", "best", "random"), [(3, 39509, 34154), (6, 46733, 41157), (11, 48868, 44340)]
)
def test_baselines(similarities, terms, best, random):
    def score(maps):
        return np.mean([measures.wellformedness(words, similarities) for words in maps])

    assert score([clustering.optimal_map(similarities, terms)]) == pytest.approx(best, abs=30)
    assert score(clustering.random_maps(330, terms, 100)) == pytest.approx(random, abs=30)
    assert random < score(clustering.kmeans_maps(chips.cielab(), UNIFORM, terms, 2)) < best


def test_kmeans_spends_its_terms_where_the_need_is():
    needed = ROWS < 4
    (words,) = clustering.kmeans_maps(chips.cielab(), needed / needed.sum(), 12, 1)
    assert len(set(words[needed])) == 12


def test_consensus_sees_through_noise_and_renaming():
    random = np.random.default_rng(0)
    noisy = np.where(random.random((15, 330)) < 0.15, random.integers(5, size=(15, 330)), ROWS // 2)
    renamed = np.stack([random.permutation(5)[words] for words in noisy])
    assert adjusted_rand_score(clustering.consensus_map(renamed, 5), ROWS // 2) == 1


def test_adjusted_rand_is_scikit_learns():
    random = np.random.default_rng(1)
    maps = [random.integers(terms, size=40) * 1000 for terms in (1, 1, 2, 3, 7, 30)]
    maps = np.stack([*maps, np.arange(40), np.arange(40)[::-1]])
    expected = [[adjusted_rand_score(one, other) for other in maps[1:]] for one in maps]
    np.testing.assert_allclose(adjusted_rand(maps, maps[1:]), expected, atol=1e-12)


def test_a_map_is_never_compared_with_itself():
    mean, low, high = mean_rand(clustering.random_maps(330, 5, 6))
    assert -0.02 < low < mean < high < 0.02
    assert np.isnan(mean_rand(ROWS[None])).all()


def test_information_of_hand_worked_encoders():
    needs = Needs.of(chips.cielab(), UNIFORM)
    halves, mute = np.eye(2)[np.arange(330) % 2], np.ones((330, 1))
    assert needs.complexity(halves) == pytest.approx(1)
    assert measures.surprisal(halves) == pytest.approx(np.log2(165))
    assert needs.accuracy(np.eye(330)) == pytest.approx(4.8291, abs=1e-3)
    assert needs.accuracy(mute) == pytest.approx(0, abs=1e-9)
    assert needs.gnid(halves, halves[:, ::-1]) == pytest.approx(0, abs=1e-9)
    assert needs.gnid(halves, mute) == pytest.approx(1)


def test_capacity_of_the_z_channel():
    prior = capacity_achieving_prior(np.array([[1, 0], [0.5, 0.5]]))
    np.testing.assert_allclose(prior, [0.6, 0.4], atol=1e-6)


@pytest.fixture
def few_needs(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    prior = np.append(np.random.default_rng(2).dirichlet(np.ones(28)), [0, 0])
    return Needs.of(chips.cielab()[::11], prior)


def test_no_encoder_beats_the_bound(few_needs):
    bound, random = annealing.bound(few_needs), np.random.default_rng(3)
    for words in range(1, 30):
        assert bound.fit(random.dirichlet(np.full(words, 0.1), 30))["epsilon"] > -1e-4
    optimal = bound.fit(bound.encoders[200])
    assert (optimal["epsilon"], optimal["gnid"]) == pytest.approx((0, 0), abs=1e-3)


def test_the_bound_is_cached_for_each_prior_and_mended(few_needs, tmp_path, monkeypatch):
    first = annealing.bound(few_needs)
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:1000])
    annealing.bound(few_needs)
    other = annealing.bound(Needs(np.full(30, 1 / 30), few_needs.meanings))
    assert other.complexity[-1] > first.complexity[-1]
    monkeypatch.delattr(annealing, "anneal")
    np.testing.assert_array_equal(annealing.bound(few_needs).accuracy, first.accuracy)


@pytest.mark.parametrize("agents", [30, 3 * MOST_CLUSTERED])
def test_planted_dialects_are_found_largest_first(agents):
    random = np.random.default_rng(4)
    planted = random.permutation(np.repeat([0, 1, 2], np.array([5, 3, 2]) * agents // 10))
    words = random.integers(10, size=(3, 100))[planted]
    words = np.where(random.random(words.shape) < 0.1, random.integers(10, size=words.shape), words)
    np.testing.assert_array_equal(dialects(words), planted)
    assert dialects(words, agreement=0).max() == 0


def test_intervals_agree_with_scipy_and_skip_missing_values():
    values = np.random.default_rng(5).normal(size=40)
    table = pd.DataFrame({"group": ["few", *["many"] * 41], "x": [7, np.nan, *values]})
    few, many = summarize(table, ["group"], ["x"]).itertuples()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert many.x == pytest.approx(values.mean())
    assert (many.x_low, many.x_high) == pytest.approx(expected)
    assert (few.n, few.x) == (1, 7)
    assert np.isnan(few.x_low)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", " @x", "NA"], "value": [-1.5, 2, 3]})
    frames.save(Folder(tmp_path), "t.csv", table)
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["name,value", "'=1+1,-1.5", "' @x,2.0", "NA,3.0"]
