"""The measures of a language, from greedy messages `[agents, stimuli, positions]`."""

import numpy as np

from emcomm.experiment.arrays import Arrays, Floats
from emcomm.populations.compositionality import bosdis, entropy, posdis
from emcomm.populations.meanings import Meanings, categories
from emcomm.populations.messages import NOTHING, Messages, as_strings, hashes, lengths
from emcomm.populations.topsim import Topsim

_SYMBOLS_AT_ONCE = 1 << 17
_MOST_COMPARED = 50


class LanguageMeasures:
    """Measures each agent's language on its own, with the work on meanings done once."""

    def __init__(self, meanings: Meanings, eos: int | None) -> None:
        self._eos, self._frequencies = eos, meanings.frequencies
        self._topsim = Topsim(meanings, eos)
        self._attributes = categories(meanings.values) if meanings.are_attributes else None

    def _measure(self, messages: Messages) -> Arrays:
        eos, length = self._eos, lengths(messages)
        found = {"topsim": np.array([self._topsim(language) for language in messages])}
        if self._attributes is not None:
            found["posdis"] = posdis(self._attributes, messages, eos)
            found["bosdis"] = bosdis(self._attributes, messages, eos)
        content = messages if eos is None else np.where(messages == eos, NOTHING, messages)
        found["entropy"] = np.array([entropy(language) for language in hashes(content)])
        found["length"] = length.mean(1)
        if self._frequencies is not None:
            found["weighted_length"] = np.average(length, axis=1, weights=self._frequencies)
        return found

    def __call__(self, messages: Messages) -> Arrays:
        """An array `[agents]` for each measure. It is NaN where the measure is undefined."""
        at_once = max(1, _SYMBOLS_AT_ONCE // messages[0].size)
        blocks = np.split(messages, range(at_once, len(messages), at_once))
        parts = [self._measure(block) for block in blocks]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def synchronisation(messages: Messages) -> Floats:
    """`[agents]`: 1 - edit distance / the longer length, between an agent's message and another's
    for the same stimulus (Rita et al. 2022). Above 50 agents, the others are a random 50."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    agents, stimuli, _ = messages.shape
    if agents == 1:
        return np.ones(1)
    others = np.random.default_rng(0).permutation(agents)[:_MOST_COMPARED]
    totals = np.zeros((len(others), agents))
    for texts in as_strings(messages.swapaxes(0, 1)):
        scorer = Levenshtein.normalized_similarity
        totals += cdist(texts[others].tolist(), texts.tolist(), scorer=scorer, dtype=np.float64)
    is_other = others[:, None] != np.arange(agents)
    return np.asarray(totals.mean(0, where=is_other) / stimuli)
