"""Features that need no download: the words at and around a target, and those of its passage.

Each feature is known by a 64-bit hash. The weights of the kinds were chosen by leave-one-out
accuracy on the Senseval training sets.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from scipy import sparse

from emcomm.experiment.arrays import Floats, Ints
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.wsd.stems import stems
from emcomm.tasks.wsd.windows import windows

Hashes = npt.NDArray[np.uint64]
_PASSAGE, _NEAR, _FADING = 80, 16, 0.83
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_WEIGHTS = {"form": 0.15, "capital": 0.3, "next": 0.3, "second": 0.2, "pair": 0.1, "ending": 0.3}
_BAG_WEIGHT = 2.0


def _hashes(texts: Iterable[str]) -> Hashes:
    return np.fromiter((zlib.crc32(text.encode(errors="replace")) for text in texts), np.uint64)


def _ending(word: str) -> str:
    """Stands in for a tagger: short words are mostly function words, and endings show the rest."""
    return word if len(word) <= 3 else "-" + word[-2:]


class _Bag(NamedTuple):
    kind: int
    stems: npt.NDArray[np.uint32]
    """`[instances, places]`, nearest first; 0 is padding."""
    weights: npt.NDArray[np.floating[Any]]
    """Of each place."""

    def entries(self, rows: Ints) -> tuple[Ints, Hashes, Floats]:
        """Each instance's distinct stems, weighted by their nearest place, to a common length."""
        # With its place in its low bits, a stem needs only a sort, which is faster than argsort.
        keys = np.sort(self.stems[rows].astype(np.int64) << 8 | np.arange(len(self.weights)))
        is_first = np.diff(keys >> 8, prepend=0) != 0
        (owners, _), keys = is_first.nonzero(), keys[is_first]
        weights = self.weights[keys & 255]
        weights *= np.sqrt(_BAG_WEIGHT / np.bincount(owners, weights**2)[owners])
        return owners, (keys & ~255 | self.kind).astype(np.uint64), weights


class Collocations:
    def __init__(self, instances: Sequence[Instance]) -> None:
        seen = windows(instances, 2)
        words, endings = _hashes(seen.words), _hashes(map(_ending, seen.words))
        (before, after), (second_before, second_after) = seen.sides[..., -1], seen.sides[..., -2]
        pairs = (second_before, before), (before, after), (after, second_after)
        kinds = {
            "form": [_hashes(each.target.lower() for each in instances)],
            "capital": [np.array([each.target[:1].isupper() for each in instances], np.uint64)],
            "next": [words[before], words[after]],
            "second": [words[second_before], words[second_after]],
            "pair": [words[first] * _MIXER + words[second] for first, second in pairs],
            "ending": [endings[before], endings[after]],
        }
        local = np.stack([column for columns in kinds.values() for column in columns], 1)
        self._local = (local * _MIXER + np.arange(1, local.shape[1] + 1, dtype=np.uint64)) * _MIXER
        self._weights = np.sqrt([_WEIGHTS[kind] for kind in kinds for _ in kinds[kind]])
        left = stems([each.left for each in instances], _PASSAGE, from_end=True)
        right = stems([each.right for each in instances], _PASSAGE, from_end=False)
        outwards = np.stack([left, right], 2).reshape(len(instances), -1)
        self._bags = [
            _Bag(kind, outwards[:, : 2 * reach], fading ** np.arange(reach).repeat(2))
            for kind, (reach, fading) in enumerate([(_PASSAGE, 1.0), (_NEAR, _FADING)])
        ]

    def _entries(self, rows: Ints) -> list[npt.NDArray[Any]]:
        """The row, feature and value of each entry, and whether it is of a bag."""
        count, kinds = len(rows), len(self._weights)
        local = (
            np.arange(count).repeat(kinds),
            self._local[rows].ravel(),
            np.tile(self._weights, count),
        )
        parts = zip(local, *(bag.entries(rows) for bag in self._bags), strict=True)
        places, hashes, values = map(np.concatenate, parts)
        return [places, hashes, values, np.arange(len(places)) >= count * kinds]

    def learn(self, rows: Ints) -> tuple[Any, Hashes, Floats]:
        """One lemma's sparse matrix, the feature in each column, and the scale it was given."""
        places, hashes, values, is_bagged = self._entries(rows)
        features, columns, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        scales, bagged = np.ones(len(features)), columns[is_bagged]
        if len(bagged):
            rarity = np.log((len(rows) + 1) / (counts[bagged] + 0.5))
            scales[bagged] = rarity / np.sqrt(np.average(rarity**2, weights=values[is_bagged] ** 2))
        entries = (values * scales[columns]).astype(np.float32), (places, columns)
        return sparse.csr_array(entries, (len(rows), len(features))), features, scales

    def matrix(self, rows: Ints, features: Hashes) -> Any:
        """Unscaled, in the columns that `learn` gave."""
        places, hashes, values, _ = self._entries(rows)
        columns = features.searchsorted(hashes).clip(max=len(features) - 1)
        known = features[columns] == hashes
        entries = values[known].astype(np.float32), (places[known], columns[known])
        return sparse.coo_array(entries, (len(rows), len(features)))
