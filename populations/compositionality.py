"""How far the structure of messages follows that of meanings. Information is in bits.

Meanings are `[stimuli, attributes]` and messages `[..., stimuli, positions]`, both categorical.
"""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats, Ints
from emcomm.populations.meanings import MeaningDistance, Meanings, MessageDistance, categories
from emcomm.populations.messages import NOTHING, Messages, spell
from emcomm.populations.topsim import Topsim

__all__ = [
    "bosdis",
    "entropy",
    "posdis",
    "positional_disentanglement",
    "spell",
    "topographic_similarity",
]

_LEAST_ENTROPY = 1e-9


class _Variables(NamedTuple):
    """Variables with a value for each stimulus. Only the values other than 0 are listed, since
    most symbols of a large vocabulary are missing from most messages."""

    total: int
    variable: Ints
    stimulus: Ints
    value: Ints


def _n_log_n(counts: Ints) -> Floats:
    return np.asarray(counts * np.log2(np.maximum(counts, 1)))


def _joint_entropies(variables: _Variables, attribute: Ints) -> Floats:
    """Of each variable together with an attribute."""
    sizes, values = np.bincount(attribute), variables.value.max(initial=0) + 1
    groups = variables.variable * len(sizes) + attribute[variables.stimulus]
    cells, counts = np.unique(groups * values + variables.value, return_counts=True)
    groups, group_of_cell = np.unique(cells // values, return_inverse=True)
    listed = np.bincount(group_of_cell, counts, len(groups)).astype(np.int64)
    size = sizes[groups % len(sizes)]
    # Begin as if all values were 0, and correct the groups of stimuli in which some are not.
    of_cells = np.bincount(group_of_cell, _n_log_n(counts), len(groups))
    corrections = of_cells + _n_log_n(size - listed) - _n_log_n(size)
    totals = _n_log_n(sizes).sum() + np.bincount(groups // len(sizes), corrections, variables.total)
    return np.asarray(np.log2(len(attribute)) - totals / len(attribute))


def _disentanglement(attributes: Ints, variables: _Variables, shape: tuple[int, ...]) -> Floats:
    """Chaabouni et al. (2020): how much more a variable tells of one attribute than of the next,
    as a share of its entropy, averaged over a language's variables that vary."""
    entropies = _joint_entropies(variables, np.zeros(len(attributes), np.int64))
    told = [entropies + entropy(a) - _joint_entropies(variables, a) for a in attributes.T]
    *_, second, first = np.sort([np.zeros(variables.total), *told], axis=0)
    varies = entropies > _LEAST_ENTROPY
    gaps = np.divide(first - second, entropies, out=np.zeros(variables.total), where=varies)
    with np.errstate(invalid="ignore"):
        return np.asarray(gaps.reshape(*shape, -1).sum(-1) / varies.reshape(*shape, -1).sum(-1))


def _spoken(messages: Messages, eos: int | None) -> tuple[Ints, Ints, Ints, Ints]:
    """The language, stimulus, position and symbol of everything said before an EOS."""
    languages = messages.reshape(-1, *messages.shape[-2:])
    is_said = (languages != NOTHING) & (languages != eos if eos is not None else True)
    language, stimulus, position = np.nonzero(is_said)
    return language, stimulus, position, languages[is_said].astype(np.int64)


def posdis(attributes: Ints, messages: Messages, eos: int | None = None) -> Floats:
    """Positional disentanglement of each language. Attributes are numbered from 0."""
    *shape, _, positions = messages.shape
    language, stimulus, position, symbol = _spoken(messages, eos)
    count = int(np.prod(shape)) * positions
    variables = _Variables(count, language * positions + position, stimulus, symbol + 1)
    return _disentanglement(attributes, variables, tuple(shape))


def bosdis(attributes: Ints, messages: Messages, eos: int | None = None) -> Floats:
    """Bag-of-symbols disentanglement: `posdis` with each symbol's count for the positions."""
    *shape, stimuli, _ = messages.shape
    language, stimulus, _, symbol = _spoken(messages, eos)
    symbols = int(symbol.max(initial=0)) + 1
    uses = (language * symbols + symbol) * stimuli + stimulus
    uses, counts = np.unique(uses, return_counts=True)
    variables = _Variables(int(np.prod(shape)) * symbols, uses // stimuli, uses % stimuli, counts)
    return _disentanglement(attributes, variables, tuple(shape))


def entropy(labels: npt.NDArray[Any]) -> float:
    """Of the values in a vector."""
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(shares @ np.log2(1 / shares))


def positional_disentanglement(meanings: npt.NDArray[Any], messages: Messages) -> float:
    """`posdis` of one language of fixed length, with any values and symbols."""
    return float(posdis(categories(meanings), categories(messages)))


def topographic_similarity(
    meanings: npt.NDArray[Any],
    messages: Messages,
    metric: MeaningDistance = "hamming",
    message_distance: MessageDistance = "hamming",
) -> float:
    """`Topsim` of one language of fixed length, by default position by position."""
    stated = Meanings(np.asarray(meanings), (), None, metric, message_distance)
    symbols = np.unique(messages, return_inverse=True)[1].reshape(messages.shape)
    return Topsim(stated)(symbols)
