"""Fuzzy B-cubed and fuzzy NMI for one lemma, as SemEval-2013 task 13 defines them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Flags, Floats, Ints
from emcomm.experiment.errors import EmcommError

Grades = Mapping[str, float]
"""An instance's weight in each of its clusters. The largest is 1."""

MAX_INSTANCE_PAIRS = 1_000_000_000
MAX_CLUSTER_PAIRS = 1_000_000
_PAIRS_AT_ONCE = 1 << 18
_BINS = 10
_BIN_ENDS = np.arange(1, _BINS) / _BINS


class _Memberships(NamedTuple):
    """An entry for each instance in each of its clusters."""

    instance: Ints
    cluster: Ints
    weight: Floats
    clusters: int

    @classmethod
    def of(cls, labelling: Iterable[Grades]) -> "_Memberships":
        numbers: dict[str, int] = {}
        entries = [
            (instance, numbers.setdefault(label, len(numbers)), weight)
            for instance, grades in enumerate(labelling)
            for label, weight in grades.items()
        ]
        instance, cluster, weight = np.array(entries, np.float64).reshape(-1, 3).T
        return cls(instance.astype(np.int64), cluster.astype(np.int64), weight, len(numbers))

    def bins(self) -> Ints:
        """[0, 0.1], (0.1, 0.2], ..., (0.9, 1]."""
        return np.searchsorted(_BIN_ENDS, self.weight)

    def agreement(self, rows: range, count: int) -> tuple[Floats, Flags]:
        """Of these instances with all `count`, and whether they share a cluster."""
        agreement, shared = np.zeros((len(rows), count)), np.zeros((len(rows), count), bool)
        inside = (self.instance >= rows.start) & (self.instance < rows.stop)
        for cluster in set(self.cluster[inside].tolist()):
            members = self.cluster == cluster
            some = members & inside
            pairs = np.ix_(self.instance[some] - rows.start, self.instance[members])
            agreement[pairs] += 1 - np.abs(self.weight[some, None] - self.weight[members])
            shared[pairs] = True
        return agreement, shared


def _ratio(above: Floats, below: Floats) -> Floats:
    quotient: Floats = np.divide(above, below, out=np.zeros_like(above), where=below > 0)
    return quotient


def fuzzy_b_cubed(gold: Sequence[Grades], system: Sequence[Grades]) -> tuple[float, float]:
    """Precision and recall, under the scorer's names: the reverse of ordinary B-cubed's."""
    # Instances that both keys label alike have the same sums, so each kind is computed once.
    kinds = Counter(
        (*(frozenset(x.items()) for x in both),) for both in zip(gold, system, strict=True)
    )
    copies = np.array(list(kinds.values()), np.float64)
    sides = [_Memberships.of(dict(kind[side]) for kind in kinds) for side in (0, 1)]
    count = len(kinds)
    pairs = count**2 + sum(int((np.bincount(side.cluster) ** 2).sum()) for side in sides)
    if pairs > MAX_INSTANCE_PAIRS:
        raise EmcommError(
            f"{count:,} differently labelled instances need {pairs:,} comparisons, more than the "
            f"limit of {MAX_INSTANCE_PAIRS:,}; round the weights, or score a sample"
        )
    sums, step = np.zeros(2), _PAIRS_AT_ONCE // count
    for start in range(0, count, step):
        rows = range(start, min(start + step, count))
        others = copies - np.eye(len(rows), count, start)
        found = [side.agreement(rows, count) for side in sides]
        common = np.minimum(found[0][0], found[1][0]) * others
        for side, (agreement, shared) in enumerate(found):
            means = _ratio(_ratio(common, agreement).sum(1), (shared * others).sum(1))
            sums[side] += means @ copies[rows]
    precision, recall = sums / sum(map(bool, gold))
    return float(precision), float(recall)


def _surprise(counts: npt.NDArray[np.number], total: int) -> Floats:
    """-p log p."""
    shares = counts.astype(np.float64) / total
    return -shares * np.log2(np.where(shares > 0, shares, 1))


def _histograms(keys: _Memberships, count: int) -> Ints:
    """`[clusters, bins]`, where the first bin also holds the instances outside the cluster."""
    places = keys.cluster * _BINS + keys.bins()
    counts = np.bincount(places, minlength=keys.clusters * _BINS).reshape(-1, _BINS)
    counts[:, 0] += count - counts.sum(1)
    return counts


def fuzzy_nmi(gold: Sequence[Grades], system: Sequence[Grades]) -> float:
    """NaN if neither key tells any two instances apart."""
    count, senses, clusters = len(gold), _Memberships.of(gold), _Memberships.of(system)
    if senses.clusters * clusters.clusters > MAX_CLUSTER_PAIRS:
        raise EmcommError(
            f"{senses.clusters:,} senses times {clusters.clusters:,} clusters are more than the "
            f"limit of {MAX_CLUSTER_PAIRS:,}"
        )
    sense_counts, sense_bins, cluster_bins = (
        _histograms(senses, count),
        senses.bins(),
        clusters.bins(),
    )
    of_senses = _surprise(sense_counts, count).sum(1)
    of_clusters = _surprise(_histograms(clusters, count), count).sum(1)
    sizes = np.bincount(clusters.cluster, clusters.weight > 0, clusters.clusters)
    senses_left, clusters_left = of_senses.copy(), of_clusters.copy()
    for sense in range(senses.clusters):
        members, bins, is_in = senses.cluster == sense, np.zeros(count, int), np.zeros(count, bool)
        bins[senses.instance[members]] = sense_bins[members]
        is_in[senses.instance[members]] = senses.weight[members] > 0

        places = (clusters.cluster * _BINS + bins[clusters.instance]) * _BINS + cluster_bins
        joint = np.bincount(places, minlength=clusters.clusters * _BINS**2).reshape(
            -1, _BINS, _BINS
        )
        joint[..., 0] += sense_counts[sense] - joint.sum(2)
        together = _surprise(joint, count).sum((1, 2))

        in_both = is_in[clusters.instance] & (clusters.weight > 0)
        both, size = np.bincount(clusters.cluster, in_both, clusters.clusters), is_in.sum()
        alike = _surprise(both, count) + _surprise(count - size - sizes + both, count)
        admissible = alike >= _surprise(size - both, count) + _surprise(sizes - both, count)
        senses_left[sense] = (together - of_clusters)[admissible].min(initial=of_senses[sense])
        np.minimum(clusters_left, together - of_senses[sense], out=clusters_left, where=admissible)
    information = (of_senses - senses_left).sum() + (of_clusters - clusters_left).sum()
    largest = max(of_senses.sum(), of_clusters.sum())
    return float(information / 2 / largest) if largest else math.nan
