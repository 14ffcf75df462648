"""Color maps made without communication: optimal, consensus, k-means and random ones."""

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.populations.lexicons import Words


def correlation_clustering(weights: Floats, terms: int, starts: int, seed: int = 0) -> Words:
    """At most `terms` clusters with the greatest weight inside them that a local search finds.

    From random labels, each chip in turn moves to the cluster that it is drawn to most.
    """
    random, chips = np.random.default_rng(seed), len(weights)
    weights = weights * (1 - np.eye(chips))
    labels = random.integers(terms, size=(starts, chips))
    pull = np.eye(terms)[labels].swapaxes(1, 2) @ weights  # [starts, terms, chips]

    def own_pull() -> Floats:
        return np.take_along_axis(pull, labels[:, None], 1)[:, 0]

    while (restless := pull.max(1) > own_pull() + 1e-9).any():
        for chip in random.permutation(np.flatnonzero(restless.any(0))):
            best = pull[:, :, chip].argmax(1)
            moved = np.flatnonzero(best != labels[:, chip])
            pull[moved, labels[moved, chip]] -= weights[chip]
            pull[moved, best[moved]] += weights[chip]
            labels[:, chip] = best
    return np.asarray(labels[own_pull().sum(1).argmax()])


def optimal_map(similarities: Floats, terms: int) -> Words:
    """The most well-formed map. Its KL loss is low, but need not be the lowest."""
    return correlation_clustering(similarities - 0.5, terms, starts=50)


def consensus_map(maps: Words, terms: int) -> Words:
    """The map that best keeps together the chips that most of `[maps, chips]` keep together."""
    together = sum(words[:, None] == words for words in maps)
    return correlation_clustering(2.0 * np.asarray(together) - len(maps), terms, starts=10)


def random_maps(chips: int, terms: int, count: int) -> Words:
    return np.random.default_rng(terms).integers(terms, size=(count, chips))


def kmeans_maps(lab: Floats, prior: Floats, terms: int, count: int) -> Words:
    """k-means in CIELAB with chips weighted by need: the best of 5 starts, for `count` seeds."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    weights = prior.clip(1e-12)  # a prior may need fewer chips than there are terms
    with threadpool_limits(1):  # for 330 points, threads only wait for each other
        models = (KMeans(terms, n_init=5, random_state=seed) for seed in range(count))
        return np.stack([model.fit_predict(lab, sample_weight=weights) for model in models])
