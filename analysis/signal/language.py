"""A run's commonest messages, beside what its objects mean."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from emcomm.analysis.population.history import History
from emcomm.populations import messages
from emcomm.populations.compositionality import entropy
from emcomm.populations.messages import NOTHING, Messages

_PREFIX = "meaning."


class Language:
    """Of one run: each object's commonest message, in its first community."""

    def __init__(self, history: History, place: int, stimuli: pd.DataFrame) -> None:
        self.history, self.place, self.stimuli = history, place, stimuli

    @classmethod
    def of_each_run(cls, history: History) -> list["Language"]:
        stimuli = history.source.table("stimuli")
        return [cls(history, place, stimuli) for place in range(len(history.source.runs))]

    @cached_property
    def messages(self) -> Messages:
        """`[objects, positions]`."""
        if self.history.mode_messages is None:  # each is one symbol
            return self.history.modes[-1, self.place, 0, :, None].astype(np.int64)
        return np.asarray(self.history.mode_messages[self.place, 0])

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """Feature vectors are left out."""
        meanings = self.stimuli.filter(like=_PREFIX).select_dtypes(exclude="floating")
        return meanings.rename(columns=lambda name: name.removeprefix(_PREFIX))

    def rows(self) -> pd.DataFrame:
        columns = {
            "object": self.stimuli.stimulus,
            "message": messages.to_texts(self.messages).to_pylist(),
            "symbols": messages.lengths(self.messages),
        }
        if "frequency" in self.stimuli:
            columns["frequency"] = self.stimuli.frequency
        return pd.DataFrame(self.history.source.keys(self.place) | columns)

    def length_and_frequency(self) -> float:
        """Spearman's correlation, which Zipf's law of abbreviation says is negative."""
        lengths = messages.lengths(self.messages)
        if "frequency" not in self.stimuli:
            return np.nan
        trained = self.stimuli.frequency.to_numpy() > 0
        if len(set(lengths[trained])) < 2:
            return np.nan
        return float(spearmanr(self.stimuli.frequency[trained], lengths[trained]).statistic)

    def positions(self) -> Iterator[dict[str, Any]]:
        """What each position tells of each attribute. A position after EOS counts as EOS."""
        said = self._padded()
        for name, values in self.attributes.items():
            codes = pd.factorize(values)[0]
            for position, symbols in enumerate(said.T, 1):
                both = entropy(codes * (symbols.max() + 1) + symbols)
                told = max(0.0, entropy(codes) + entropy(symbols) - both)
                yield {"attribute": name, "position": position, "bits": told} | {
                    "share_told": told / entropy(codes) if codes.any() else np.nan
                }

    def _padded(self) -> Messages:
        """Less the positions at which every message has ended."""
        eos = self.stimuli.eos.iloc[0]
        said = np.where(self.messages == NOTHING, 0 if pd.isna(eos) else eos, self.messages)
        spoken = max(1, int((said != eos).any(0).sum())) if pd.notna(eos) else said.shape[1]
        return np.asarray(said[:, :spoken], np.int64)

    def by_value(self, attribute: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By value and position: the commonest symbol, and the share of messages that have it."""
        said = pd.DataFrame(self._padded()).rename(columns=lambda position: position + 1)
        groups = said.groupby(self.attributes[attribute].to_numpy())
        commonest = groups.agg(lambda symbols: np.bincount(symbols).argmax())
        return commonest, groups.agg(lambda symbols: np.bincount(symbols).max() / len(symbols))
