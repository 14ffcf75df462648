"""`init.language`: reads a table of meanings and messages as utterances in a game."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from emcomm.engine.agents.agent import stimulus_indices
from emcomm.engine.recording.speech import vocabulary
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.language_tables import Column, LanguageTable
from emcomm.experiment.wording import listed
from emcomm.populations.game import Game

_TAKEN = "agent", "message"
"""`export` writes attributes of these names as `meaning.agent` and `meaning.message`."""


def _cell(value: Any) -> str:
    """Equal for one value however a file wrote it: 3 and 3.0, or `-x` and a spreadsheet's `'-x`."""
    text = str(value).removeprefix("'").strip()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else str(np.float32(number))


def _rows(columns: Mapping[str, Column], names: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(map(_cell, columns[name].tolist()) for name in names), strict=True))


def _plainly_named(columns: Mapping[str, Column]) -> dict[str, Column]:
    return {
        name.removeprefix("'").lower().replace(" ", "_"): column for name, column in columns.items()
    }


def _stimuli(table: LanguageTable, game: Game[Any]) -> Ints:
    """By the column `stimulus`, or else by the columns that `export` writes for this game."""
    given = _plainly_named(table.columns)
    if "stimulus" in given:
        texts = (_cell(x) if isinstance(x, float) else str(x) for x in given["stimulus"].tolist())
        return stimulus_indices(game, (text.removeprefix("'") for text in texts))
    for stimuli in (np.asarray(game.listed), np.arange(len(game.stimuli))):
        own = _plainly_named(game.table_columns(stimuli))
        own = {f"meaning.{name}" if name in _TAKEN else name: own[name] for name in own}
        if not own or not given.keys() >= own.keys():
            others = f", or the columns {listed(list(own))}" if own else ""
            raise EmcommError(f"{table.source} needs a column `stimulus` of names{others}")
        rows, known = _rows(given, list(own)), _rows(own, list(own))
        if rows == known * (len(rows) // len(known)):  # in order, so lookalikes can be told apart
            return np.tile(stimuli, len(rows) // len(known))
        alike: dict[tuple[str, ...], list[int]] = {}
        for row, index in zip(known, stimuli.tolist(), strict=True):
            alike.setdefault(row, []).append(index)
        if alike.keys() >= set(rows):
            break
    for number, row in enumerate(rows, 1):
        if (count := len(alike.get(row, ()))) != 1:
            raise EmcommError(
                f"{table.source}, row {number}: {count or 'no'} stimuli have {listed(row)}; "
                "a column `stimulus` can name them"
            )
    return np.array([alike[row][0] for row in rows])


def _numbered(table: LanguageTable, game: Game[Any]) -> list[list[int]]:
    """Numbers stand for themselves. Other symbols are numbered in sorted order, skipping EOS."""
    said, size = table.symbols(characters=False), vocabulary(game)
    symbols = sorted({symbol for message in said for symbol in message})
    if all(symbol.isdecimal() for symbol in symbols):
        numbers = {symbol: int(symbol) for symbol in symbols}
        if (highest := max(numbers.values(), default=0)) >= size:
            raise EmcommError(
                f"{table.source} has the symbol {highest}, but the game's are 0 to {size - 1}"
            )
    else:
        free = [number for number in range(size) if number != game.eos]
        if len(symbols) > len(free):
            raise EmcommError(
                f"{table.source} has {len(symbols)} symbols, and the game has room for {len(free)}"
            )
        numbers = dict(zip(symbols, free, strict=False))
    return [[numbers[symbol] for symbol in message] for message in said]


def _messages(table: LanguageTable, game: Game[Any]) -> Ints:
    """`[rows, positions]`, as `Game.messages` gives them."""
    newborn = game.architectures["speaker"].newborn()
    positions = game.messages(newborn, torch.zeros(1, dtype=torch.int64)).shape[1]
    longest = positions if game.eos is None else sum(t.role == "speaker" for t in game.turns)
    rows = []
    for number, message in enumerate(_numbered(table, game), 1):
        if game.eos is not None and game.eos in message:
            message = message[: message.index(game.eos)]
        if len(message) > longest or (game.eos is None and len(message) < longest):
            limit = longest if game.eos is None else f"at most {longest} before EOS"
            raise EmcommError(
                f"{table.source}, row {number}: the message has {len(message)} symbols, "
                f"and the game's have {limit}"
            )
        rows.append(message + [game.eos or 0] * (positions - len(message)))
    return np.array(rows)


def read_utterances(table: LanguageTable, game: Game[Any]) -> Arrays:
    """The stimuli and messages, and where each speaker's begin if a column `agent` has several."""
    if not table.messages:
        raise EmcommError(f"{table.source} holds no messages")
    stimuli, messages = _stimuli(table, game), _messages(table, game)
    agents = list(
        map(_cell, _plainly_named(table.columns).get("agent", np.zeros(len(stimuli))).tolist())
    )
    numbers = {agent: number for number, agent in enumerate(dict.fromkeys(agents))}
    speaker = np.array([numbers[agent] for agent in agents])
    order = np.lexsort((*messages.T, stimuli, speaker))  # the order of a file's rows is no input
    return {
        "language.stimuli": stimuli[order],
        "language.messages": messages[order],
        "language.starts": np.searchsorted(speaker[order], np.arange(len(numbers) + 1)),
    }
