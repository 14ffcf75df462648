"""Groups one lemma's instances, which are rows of unit length, and grades their memberships."""

import itertools
from typing import Any

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.tasks.text.vectors import Matrix, unit
from emcomm.tasks.wsi.settings import Induction

FEWEST_INSTANCES = 4
"""With fewer, a lemma is given one sense."""
_RESTARTS = 10
_MOST_ITERATIONS = 50
_OUTLIER_SHARE = 0.01


def k_means(points: Matrix, k: int, random: np.random.Generator) -> tuple[Ints, float]:
    """The best of several k-means++ starts, and its sum of squares.

    The starts run as one array: for a hundred points, a library's overhead is most of its time.
    """
    squares, chosen = (points**2).sum(1), []
    gaps = np.full((_RESTARTS, len(points)), 4.0)  # no squared distance is larger
    for _ in range(k):
        shares = gaps.cumsum(1)
        chosen.append((shares >= random.random((_RESTARTS, 1)) * shares[:, -1:]).argmax(1))
        distances = squares[chosen[-1], None] - 2 * points[chosen[-1]] @ points.T + squares
        gaps = np.minimum(gaps, distances.clip(0))
    centres, moving = points[np.transpose(chosen)], np.arange(_RESTARTS)
    labels, costs = np.full(gaps.shape, -1), np.zeros(_RESTARTS)
    for _ in range(_MOST_ITERATIONS):
        products = (centres.reshape(-1, points.shape[1]) @ points.T).reshape(len(moving), k, -1)
        distances = (centres**2).sum(2)[..., None] - 2 * products
        nearest, costs[moving] = distances.argmin(1), (distances.min(1) + squares).sum(1)
        has_moved = (nearest != labels[moving]).any(1)
        labels[moving] = nearest
        if not len(moving := moving[has_moved]):
            break
        members = (labels[moving, None] == np.arange(k)[:, None]).astype(points.dtype)
        sums = (members.reshape(-1, len(points)) @ points).reshape(len(moving), k, -1)
        centres = sums / members.sum(2, keepdims=True).clip(1)
    return labels[costs.argmin()], max(float(costs.min()), 0.0)


def pham_distortions(costs: list[float], dimensions: int) -> list[float]:
    """f(k) of Pham, Dimov and Nguyen (2005), from the sums of squares for k = 1, 2, ..."""
    distortions, alpha = [1.0], 1 - 3 / (4 * dimensions)
    for earlier, cost in itertools.pairwise(costs):
        distortions.append(cost / (alpha * earlier) if earlier > 1e-4 else 1.0)
        alpha += (1 - alpha) / 6
    return distortions


def silhouette(points: Matrix, labels: Ints) -> float:
    """The mean silhouette by cosine distance, from the clusters' sums and not from all pairs."""
    members = labels[:, None] == np.unique(labels)
    sizes = members.sum(0)
    if len(sizes) < 2:
        return 0.0
    distances = (sizes - points @ (points.T @ members.astype(points.dtype))).clip(0)
    others = members @ sizes - 1
    within, between = distances[members] / others.clip(1), (distances / sizes + 9 * members).min(1)
    return float(
        ((between - within) / np.maximum(within, between).clip(1e-6) * (others > 0)).mean()
    )


def _most_senses(count: int, settings: Induction) -> int:
    return min(settings.max_senses, max(count // 3, 2))


def cluster_by_k_means(points: Matrix, settings: Induction) -> Ints:
    random = np.random.default_rng(settings.seed)
    if settings.senses:
        return k_means(points, min(settings.senses, len(points)), random)[0]
    most = _most_senses(len(points), settings)
    fewest = min(settings.min_senses, most)
    if settings.rule == "silhouette":
        tried = [k_means(points, k, random)[0] for k in range(fewest, most + 1)]
        return max(tried, key=lambda labels: silhouette(points, labels))
    fits = [k_means(points, k, random) for k in range(1, most + 1)]
    distortions = pham_distortions([cost for _, cost in fits], points.shape[1])
    return fits[min(range(fewest - 1, most), key=distortions.__getitem__)][0]


def cluster_by_linkage(points: Any, settings: Induction) -> Ints:
    """Average linkage on sparse rows. A cluster too small to be a sense is labelled -1."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    count = points.shape[0]
    distances = (1 - (points @ points.T).toarray()).round(12).clip(0)
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    # Among many instances the top splits only peel off outliers, so those splits do not count.
    sizes = np.concatenate([np.ones(count), tree[:, 3]])[tree[:, :2].astype(int)]
    fewest = int(_OUTLIER_SHARE * count)
    splits = np.flatnonzero(sizes.min(1) >= fewest)[::-1]
    made = splits[: (settings.senses or _most_senses(count, settings)) - 1]
    labels: Ints = hierarchy.fcluster(tree, count - made.min(initial=count - 1), "maxclust")
    members = np.bincount(labels)
    if not settings.senses:
        fewest = max(fewest, 2, int(settings.min_share * count))
    return np.where(members[labels] >= min(fewest, members.max()), labels, -1)


def grade(points: Any, sample: Ints, labels: Ints, settings: Induction) -> Matrix:
    """`[instances, senses]`, from cosines with the centres of the sample's clusters.

    An instance's nearest sense has weight 1, and the commonest sense comes first.
    """
    members = np.unique(labels[labels >= 0])[:, None] == labels
    cosines = points @ unit(members.astype(np.float32) @ points[sample]).T
    wins = np.bincount(cosines.argmax(1)[cosines.any(1)], minlength=len(members))
    cosines = cosines[:, np.argsort(-wins, kind="stable")[: max(np.count_nonzero(wins), 1)]]
    weights: Matrix = np.eye(cosines.shape[1], dtype=np.float32)[cosines.argmax(1)]
    if settings.softness:
        soft = np.exp((cosines - cosines.max(1, keepdims=True)) / settings.softness)
        is_kept = (soft >= settings.min_weight) & cosines.any(1, keepdims=True)
        weights[is_kept] = soft[is_kept]
    return weights
