"""How measures and languages changed during training."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from emcomm.analysis.population.history import History
from emcomm.analysis.population.overview import condition_colors, worth_showing
from emcomm.analysis.population.tables import logged_measures
from emcomm.analysis.report import Plot, Section, plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import COUNT, SHARE, Measures, describe
from emcomm.populations.lexicons import COMMUNITY_MEASURES

_MOST_PANELS = 30


def _over_rounds(
    tables: Tables, name: str, measures: Sequence[str], own: Measures, contacts: dict[str, int]
) -> Figure:
    table, colors = tables[name], condition_colors(tables)
    figure, grid = plotting.panels(len(measures), plotting.across(len(measures)), height=2.6)
    titles = {measure: describe(measure, own).title for measure in measures}
    marker = "." if name == "change" else ""
    plotting.bands(grid, table, "condition", "round", titles, colors, marker=marker)
    for axes, measure in zip(grid, measures, strict=True):
        unit = describe(measure, own).unit
        if unit in (SHARE, COUNT) and table[measure].min() >= 0:
            is_share = unit == SHARE and table[measure].max() <= 1
            axes.set_ylim(0, 1.03 if is_share else None)
        for round in sorted(set(contacts.values())):
            first, *others = (name for name in contacts if contacts[name] == round)
            color = colors[first] if len(colors) > 1 and not others else plotting.DARK
            plotting.mark(axes, round, f"contact begins, round {round:,}", color)
    plotting.legend(figure, *grid)
    return figure


def learning(histories: Sequence[History], tables: Tables, own: Measures) -> Section:
    levels = tables["curves"].groupby("condition").nunique().max()
    changing = [name for name in logged_measures(tables) if levels[name] > 1 or name == "reward"]
    logged = worth_showing(histories, changing)[:_MOST_PANELS]
    changes = ["like_final", "renamed"]
    if tables["change"].agreement_between.notna().any():
        changes += [name for name in COMMUNITY_MEASURES if name not in logged]
    drawn = condition_colors(tables)
    sources = [history.source for history in histories if history.source.condition in drawn]
    contacts = {source.condition: source.contact for source in sources if source.contact}
    notes = []
    if (tables["summary"].n > 1).any():
        notes.append("Lines are means over runs, and shading is their 95% interval.")
    if contacts:
        notes.append("The dashed line marks the round in which the communities first meet.")
    if len(tables["summary"]) > len(plotting.PALETTE):
        notes.append(f"The first {len(plotting.PALETTE)} conditions are drawn.")
    logging = "Every logged measure that changed during training."
    if any(source.community[-1] for source in sources):
        logging += " Those of the commonest words pool the communities here, unlike in the tables."
    plots = [
        Plot(
            "learning",
            " ".join([logging, *notes]),
            partial(_over_rounds, tables, "curves", logged, own, contacts),
            logged,
        ),
        Plot(
            "change",
            " ".join(["How the language changed from snapshot to snapshot.", *notes]),
            partial(_over_rounds, tables, "change", changes, own, contacts),
            changes,
        ),
    ]
    return Section("Learning and change", plots, own)
