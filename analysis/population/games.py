"""What a game adds to the analysis. A run of any other game gets only the common parts."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from emcomm.analysis.population.history import History
from emcomm.analysis.report import Section
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import Measures
from emcomm.experiment.classes import find_named
from emcomm.experiment.errors import EmcommError

# A closed list: the name in a run folder must never choose what is imported.
_BUILT_IN = {
    "color": "emcomm.analysis.color.game",
    "guess-who": "emcomm.analysis.guess_who.game",
    "signal": "emcomm.analysis.signal.game",
}
Modules = str | ModuleType | Sequence[str | ModuleType]


@dataclass(frozen=True)
class References:
    """The user's files to compare runs with."""

    wcs: Path | None = None
    prior: Path | None = None


@dataclass(frozen=True)
class GameAnalysis:
    """A module that adds to the analysis of some folders. It needs only `sections`."""

    module: ModuleType
    histories: Sequence[History] = field(repr=False)

    def _call(self, function: str, default: Any, *arguments: Any) -> Any:
        found = getattr(self.module, function, None)
        return found(*arguments) if callable(found) else default

    @property
    def measures(self) -> Measures:
        """`MEASURES`: what the game's own columns mean."""
        return dict(getattr(self.module, "MEASURES", {}))

    def tables(self, references: References) -> Tables:
        """The game's own tables. The columns of one named `runs` join those of the common one."""
        return dict(self._call("tables", {}, self.histories, references))

    def headline(self, tables: Tables) -> str:
        """A sentence or two for the report's opening."""
        return str(self._call("headline", "", self.histories, tables))

    def resolved(self, history: History) -> dict[str, Any]:
        """What the settings that were left open came to, by their dotted names."""
        is_own = any(history is each for each in self.histories)
        return dict(self._call("resolved", {}, history)) if is_own else {}

    def sections(self, tables: Tables) -> list[Section]:
        """The game's parts of the report. One with the title of a common section joins that."""
        found = list(self.module.sections(self.histories, tables) or [])
        if not all(isinstance(section, Section) for section in found):
            raise EmcommError(f"{self.module.__name__}.sections must return a list of Section")
        return [replace(each, measures={**self.measures, **each.measures}) for each in found]


def users_modules(given: Modules) -> list[ModuleType]:
    modules = []
    for each in [given] if isinstance(given, str | ModuleType) else given:
        module = find_named("sections", each.removesuffix(".py")) if isinstance(each, str) else each
        if not (isinstance(module, ModuleType) and callable(getattr(module, "sections", None))):
            raise EmcommError(f"{each!r} is not a module with a function `sections`")
        modules.append(module)
    return modules


def game_analyses(
    histories: Sequence[History], users: Sequence[ModuleType] = ()
) -> list[GameAnalysis]:
    """Those of the built-in games that were played, and then the user's, for all the folders."""
    built_in = [
        GameAnalysis(importlib.import_module(module), played)
        for game, module in _BUILT_IN.items()
        if (played := [history for history in histories if history.source.shape.game == game])
    ]
    return [*built_in, *(GameAnalysis(module, histories) for module in users)]
