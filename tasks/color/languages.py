"""Human languages, as counts of the terms that speakers gave to each chip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emcomm.experiment.arrays import Floats, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.populations.lexicons import Words
from emcomm.tasks.color.chips import CELLS
from emcomm.tasks.color.priors import capacity_achieving_prior

NOT_TERMS = ("", "*", "?")
FEWEST_CHIPS = 10
FEWEST_RESPONSES = 5
MOST_LANGUAGES = 1000
MOST_TERMS = 5000


@dataclass(frozen=True)
class Language:
    number: int
    name: str
    speakers: int
    counts: Ints
    """`[chips, terms]`: the responses."""
    ranked: Ints
    """The terms that a mode map may use. The earlier one wins a tie."""

    @property
    def fewest_responses(self) -> int:
        return int(self.counts.sum(1).min())

    def encoder(self) -> Floats | None:
        """The response frequencies, if every chip was named."""
        return self.counts / self.counts.sum(1, keepdims=True) if self.fewest_responses else None

    def mode_map(self) -> Words | None:
        """Each chip's most frequent term, if every chip was named."""
        counts = self.counts[:, self.ranked]
        return counts.argmax(1) if counts.sum(1).all() else None


def tally(chips: Ints, terms: Ints) -> tuple[Ints, Ints]:
    """Responses as `[chips, terms]`, and the term that each column counts."""
    used, column = np.unique(terms, return_inverse=True)
    counts = np.bincount(chips * len(used) + column, minlength=len(CELLS) * len(used))
    return counts.reshape(len(CELLS), len(used)), used


def without_minor_terms(words: Words, similarities: Floats) -> Words:
    """A term that wins under 10 chips gives each to the term of the nearest chip that is kept."""
    kept = np.flatnonzero(np.bincount(words)[words] >= FEWEST_CHIPS)
    return np.asarray(words[kept[similarities[:, kept].argmax(1)]]) if len(kept) else words


def choose(languages: Sequence[Language], choice: str) -> list[Language]:
    """`all`, `odd`, `even`, or numbers and names separated by commas."""
    known: dict[str, list[Language]] = {}
    for language in languages:
        parity = "odd" if language.number % 2 else "even"
        for key in ("all", parity, str(language.number), language.name.casefold()):
            known.setdefault(key, []).append(language)
    keys = [key.strip().casefold() for key in choice.split(",")]
    if unknown := [key for key in keys if key not in known]:
        raise EmcommError(
            f"no language matches {unknown[0]!r}; give all, odd, even, or numbers and names"
        )
    chosen = {language.number for key in keys for language in known[key]}
    return [language for language in languages if language.number in chosen]


def mean_prior(languages: Sequence[Language]) -> tuple[Floats, list[Language]]:
    """The mean capacity-achieving prior, and the languages with enough responses to count."""
    used = [language for language in languages if language.fewest_responses >= FEWEST_RESPONSES]
    if not used:
        raise EmcommError(f"no chosen language has {FEWEST_RESPONSES} responses for every chip")
    encoders = (language.encoder() for language in used)
    priors = [capacity_achieving_prior(encoder) for encoder in encoders if encoder is not None]
    return np.mean(priors, 0), used
