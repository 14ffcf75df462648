"""What a game adds to the analysis. A run of any other game gets only the common parts."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from emcomm.analysis.population.history import History
from emcomm.analysis.report.frames import Tables

if TYPE_CHECKING:
    from emcomm.analysis.report.page import Section

# A closed list: the name in a run folder must never choose what is imported.
_MODULES = {"color": "emcomm.analysis.color.game", "guess-who": "emcomm.analysis.guess_who.game"}


@dataclass(frozen=True)
class References:
    """The user's files to compare runs with."""

    wcs: Path | None = None
    prior: Path | None = None


class GameAnalysis(Protocol):
    """A module with these two functions."""

    def tables(self, histories: Sequence[History], references: References) -> Tables:
        """The game's own tables. The columns of one named `runs` join those of the common one."""

    def sections(self, histories: Sequence[History], tables: Tables) -> list["Section"]:
        """The game's parts of the report."""


def by_game(histories: Sequence[History]) -> list[tuple[GameAnalysis, list[History]]]:
    return [
        (cast(GameAnalysis, importlib.import_module(module)), played)
        for game, module in _MODULES.items()
        if (played := [history for history in histories if history.source.shape.game == game])
    ]
