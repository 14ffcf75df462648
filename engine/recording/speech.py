"""How a game's stimuli and messages stand in tables, and the figures that follow from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import torch

from emcomm.experiment.arrays import Arrays
from emcomm.populations import lexicons, messages
from emcomm.populations.game import Game
from emcomm.populations.language import synchronisation
from emcomm.populations.messages import Messages


def vocabulary(game: Game[Any]) -> int:
    """How many symbols a speaker has."""
    return max(turn.choices for turn in game.turns if turn.role == "speaker")


def symbol_type(game: Game[Any]) -> torch.dtype:
    return torch.int8 if vocabulary(game) <= 128 else torch.int32


def _mean_where_defined(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, -1) / np.isfinite(values).sum(-1))


class Speech:
    """Knows a game's names and symbols. It names no more stimuli than a table mentions."""

    def __init__(self, game: Game[Any]) -> None:
        self.game, self.symbols = game, vocabulary(game)
        self.listed = np.asarray(game.listed)
        self.meanings = game.meanings_of(self.listed)
        self._listed_names = self.names(self.listed)

    def names(self, stimuli: npt.NDArray[Any]) -> Any:
        """A column of names, with null for "none of them"."""
        used, places = np.unique(stimuli.ravel(), return_inverse=True)
        known = self.game.stimuli
        names = [known[index] if index < len(known) else None for index in used.tolist()]
        return pa.array(names, pa.string()).take(places)

    def listed_names(self, repeats: int) -> Any:
        places = np.tile(np.arange(len(self.listed), dtype=np.int32), repeats)
        return pa.DictionaryArray.from_arrays(places, self._listed_names)

    def stimuli(self) -> Any | None:
        """The table of what the listed stimuli mean, and of how the measures treat them."""
        if (meanings := self.meanings) is None:
            return None
        columns = {"stimulus": self._listed_names}
        columns |= {f"meaning.{name}": values for name, values in meanings.columns.items()}
        if meanings.frequencies is not None:
            columns["frequency"] = meanings.frequencies / meanings.frequencies.sum()
        conventions = {
            "eos": pa.scalar(self.game.eos, pa.int64()),
            "meaning_distance": meanings.distance,
            "message_distance": meanings.message_distance,
        }
        count = len(self.listed)
        return pa.table(columns | {k: pa.repeat(v, count) for k, v in conventions.items()})

    def lexicon_columns(self, said: Messages) -> dict[str, Any]:
        """Of `[agents, stimuli, positions]`."""
        columns, positions = {"stimulus": self.listed_names(len(said))}, said.shape[-1]
        if messages.fit_in_words(self.symbols, positions):
            columns["word"] = messages.as_words(said, self.symbols).ravel().astype(np.int64)
        if positions > 1:
            columns["symbols"] = messages.to_lists(said.reshape(-1, positions))
        return columns

    def game_columns(self, games: Arrays) -> dict[str, Any]:
        """Of sampled games."""
        message, symbols = games["message"], None
        if message.ndim > 1:
            said = messages.cut(message.astype(np.int32), self.game.eos)
            message, symbols = messages.to_texts(said), messages.to_lists(said)
        columns = {"stimulus": self.names(games["stimulus"]), "message": message}
        if symbols is not None:
            columns["symbols"] = symbols
        columns["guess"] = self.names(games["guess"])
        if "candidates" in games:
            shown = games["candidates"]
            columns["candidates"] = equal_lists(self.names(shown), shown.shape[1])
        return columns

    def mode_maps(self, said: Messages) -> lexicons.Words:
        """`[runs, stimuli]`: the commonest words in `[runs, agents, stimuli, positions]`."""
        commonest = messages.commonest(said, messages.labels(said, self.symbols))
        words = messages.as_words(commonest, self.symbols)
        return words if words.dtype == object else words.astype(np.int64)

    def language_figures(self, said: Messages, measured: Arrays) -> tuple[Arrays, Arrays]:
        """Each agent's measures, with those that compare agents, and each run's means."""
        by_agent = measured | {"synchronisation": np.concatenate(list(map(synchronisation, said)))}
        means = {k: _mean_where_defined(v.reshape(len(said), -1)) for k, v in by_agent.items()}
        return by_agent, means

    def shared_figures(self, said: Messages, rows: Sequence[Mapping[str, Any]]) -> Arrays:
        """Figures of each run's commonest words, the game's own among them, given its metrics."""
        mode_maps = self.mode_maps(said)
        figures = {"shared_terms": lexicons.term_usage(mode_maps)}
        measured = list(map(self.game.measure, mode_maps, rows))
        for name in measured[0]:
            values = np.array([run[name] for run in measured])
            figures[name] = values if values.dtype == bool else values.astype(np.float64)
        return figures


def equal_lists(values: Sequence[Any], length: int) -> Any:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length, dtype=np.int32), values)
