"""Puts together the report on simulations, from the common sections and the games' own."""

from collections.abc import Sequence
from dataclasses import replace

from emcomm.analysis.population.curves import learning
from emcomm.analysis.population.games import GameAnalysis
from emcomm.analysis.population.history import History
from emcomm.analysis.population.overview import in_short, results
from emcomm.analysis.population.society import society
from emcomm.analysis.population.tables import repeats
from emcomm.analysis.report import Measure, Section
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import describe
from emcomm.experiment.wording import counted


def title(histories: Sequence[History], tables: Tables) -> str:
    first = f"{counted(len(tables['runs']), 'run')} in {histories[0].source.name}"
    others = len(histories) - 1
    return f"{first} and {counted(others, 'more folder')}" if others else first


def _joined(common: Section, own: Sequence[Section]) -> Section:
    for section in own:
        if section.title == common.title:
            measures = {**common.measures, **section.measures}
            common = replace(common, blocks=[*common.blocks, *section.blocks], measures=measures)
    return common


def _rewards_that_are_accuracy(tables: Tables) -> dict[str, Measure]:
    """Where a game logs its reward again as accuracy, the page shows it once, under that name."""
    curves, names = tables["curves"], {}
    for prefix in ("", "held_out_"):
        reward, accuracy = f"{prefix}reward", f"{prefix}accuracy"
        if {reward, accuracy} <= {*curves} and repeats(curves, accuracy, reward):
            names[reward] = describe(accuracy)
    return names


def sections(
    histories: Sequence[History], games: Sequence[GameAnalysis], tables: Tables
) -> list[Section]:
    is_one_game = len({history.source.shape.game for history in histories}) == 1
    measures = _rewards_that_are_accuracy(tables) if is_one_game else {}
    for game in games:
        if len(game.histories) == len(histories):  # another game may mean something else by them
            measures |= game.measures
    headlines = [game.headline(tables) for game in games]
    before = [
        in_short(histories, tables, headlines, measures),
        results(histories, tables, measures),
    ]
    after = [learning(histories, tables, measures), *society(histories, tables)]
    own = [section for game in games for section in game.sections(tables)]
    common_titles = {section.title for section in (*before, *after)}
    return [
        *(_joined(section, own) for section in before),
        *(section for section in own if section.title not in common_titles),
        *(_joined(section, own) for section in after),
    ]
