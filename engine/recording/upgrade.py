"""Brings the tables of a format-1 run up to date, so that new rows fit beside the old."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from emcomm.engine.recording.records import STIMULI
from emcomm.engine.recording.speech import Speech
from emcomm.engine.settings import Simulation
from emcomm.experiment import tables
from emcomm.experiment.runs import Run
from emcomm.populations import messages
from emcomm.populations.game import Game
from emcomm.populations.language import LanguageMeasures

_KEYS = ["run", "round", "agent"]


def _old_parts(run: Run, table: str) -> Iterator[tuple[str, Any]]:
    for name in tables.parts(run.folder, table).values():
        if tables.stored_version(run.folder, name) == 1:
            yield name, run.arrow(name)


def _positions(settings: Simulation, game: Game[Any]) -> int:
    """How many symbols a word has. Format 1 does not say, so a blank speaker is asked."""
    stack = game.architectures["speaker"].stack(1, settings.optimizer)
    return game.messages(stack.take(slice(0, 1)), torch.zeros(1, dtype=torch.int64)).shape[1]


def _add_symbols(run: Run, speech: Speech, positions: int) -> None:
    for name, rows in _old_parts(run, "interactions"):
        if pa.types.is_string(rows["message"].type):
            symbols = pc.split_pattern(rows["message"], " ").cast(pa.list_(pa.int32()))
            place = rows.column_names.index("message") + 1
            tables.write_table(run.folder, name, rows.add_column(place, "symbols", symbols))
    # Words that overflowed have lost their symbols for good.
    if positions > 1 and messages.fit_in_words(speech.symbols, positions):
        for name, rows in _old_parts(run, "lexicon"):
            spelt = messages.spell(rows["word"].to_numpy(), speech.symbols, positions)
            symbols = messages.to_lists(messages.cut(spelt, speech.game.eos))
            tables.write_table(run.folder, name, rows.append_column("symbols", symbols))


def _add_figures(run: Run, settings: Simulation, speech: Speech) -> None:
    """Measure each snapshot, as a run of today would have done."""
    snapshots = set(pc.unique(run.arrow("lexicon", ["round"])["round"]).to_pylist())
    measures = speech.meanings and LanguageMeasures(speech.meanings, speech.game.eos)
    for name, old in _old_parts(run, "metrics"):
        metrics, by_agent = [], []
        for round in pc.unique(old["round"]).to_pylist():
            rows = old.filter(pc.field("round") == round)
            if round in snapshots:
                lexicon = run.arrow("lexicon", round=round)
                said = messages.from_lexicon(lexicon)
                said = said.reshape(settings.seeds, settings.population, -1, said.shape[-1])
                if measures:
                    each, means = speech.language_figures(said, measures(np.concatenate(said)))
                    keys = lexicon.select(_KEYS)[:: said.shape[2]]
                    by_agent.append(tables.with_columns(keys, each))
                    rows = tables.with_columns(rows, means)
                rows = tables.with_columns(rows, speech.shared_figures(said, rows.to_pylist()))
            metrics.append(rows)
        if by_agent:
            part = name.replace("metrics", "measures")
            tables.write_table(run.folder, part, tables.joined(by_agent))
        tables.write_table(run.folder, name, tables.joined(metrics))


def upgrade(run: Run, settings: Simulation, game: Game[Any]) -> None:
    """Each file says its own format and is replaced whole, so an upgrade that was cut short is
    finished by the next."""
    if not next(_old_parts(run, "metrics"), None):
        return
    speech, positions = Speech(game), _positions(settings, game)
    if (stimuli := speech.stimuli()) is not None:
        tables.write_table(run.folder, STIMULI, stimuli)
    _add_symbols(run, speech, positions)
    if messages.fit_in_words(speech.symbols, positions):
        _add_figures(run, settings, speech)
        tables.align(run.folder, "metrics")
