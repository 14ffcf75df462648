"""The color game's parts of the report."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.color import figures
from emcomm.analysis.color.space import chip_input
from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.history import History
from emcomm.analysis.population.sections import examples, summary_table
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.page import Block, Plot, Section, Table, Widget
from emcomm.experiment.arrays import Floats
from emcomm.populations import lexicons
from emcomm.tasks.color.chips import CELLS

_MOST_ANIMATED = 60
_MOST_FRAMES = 30
_MOST_DRAWN = 6
_MOST_DIALECTS = 4


def _name(row: Any, histories: dict[str, History]) -> str:
    _, runs, communities, _ = histories[row.folder].modes.shape
    run, community = f", run {row.run}", f", community {row.community}"
    return f"{row.folder}{run * (runs > 1)}{community * (communities > 1)}"


def _animation(shown: pd.DataFrame, histories: dict[str, History], srgb: Floats) -> Widget:
    languages = []
    for row in shown.itertuples():
        history = histories[row.folder]
        frames = spread(len(history.rounds), _MOST_FRAMES)
        maps = history.modes[frames, history.source.place(row.run), row.community].tolist()
        rounds = history.rounds[frames].tolist()
        languages.append({"name": _name(row, histories), "rounds": rounds, "maps": maps})
    grid = {"cells": CELLS, "places": figures.PLACES, "srgb": (srgb * 255).round().tolist()}
    caption = "The commonest word for each chip, in the mean color of that word's chips."
    return Widget("color_maps.html", caption, grid | {"languages": languages})


def _final_maps(
    shown: pd.DataFrame, histories: dict[str, History], humans: pd.DataFrame | None
) -> Iterator[figures.Titled]:
    for row in shown.itertuples():
        yield f"{_name(row, histories)[-50:]}: {row.terms} terms", row.map
        if humans is not None:
            (human,) = humans[humans.lang == row.nearest_lang].itertuples()
            likeness = f"adjusted Rand index {row.nearest_rand:.2f}"
            yield f"{human.name[:30]}: {human.terms} terms, {likeness}", human.map


def _dialect_maps(histories: Sequence[History]) -> Iterator[figures.Titled]:
    for history in examples(histories):
        sizes = np.bincount(history.dialect[0])
        for dialect, size in enumerate(sizes[:_MOST_DIALECTS] if len(sizes) > 1 else []):
            words = lexicons.mode_map(history.words[0, history.dialect[0] == dialect])
            yield f"{history.source.name[-40:]}, dialect {dialect}: {size} of the agents", words


def _maps(histories: Sequence[History], tables: Tables, srgb: Floats) -> Section:
    by_name = {history.source.name: history for history in histories}
    # Every condition's first run comes before any second run.
    turn = tables["languages"].groupby(["condition", "community"]).cumcount()
    shown = tables["languages"].iloc[turn.argsort(kind="stable")[:_MOST_ANIMATED]]
    final = list(_final_maps(shown[:_MOST_DRAWN], by_name, tables.get("humans")))
    beside = ", each beside the most similar human language" if "humans" in tables else ""
    blocks: list[Block] = [
        _animation(shown.sort_index(), by_name, srgb),
        Plot("color-maps", f"Final maps{beside}.", partial(figures.color_maps, final, srgb)),
    ]
    if dialects := list(islice(_dialect_maps(histories), 2 * _MOST_DRAWN)):
        draw = partial(figures.color_maps, dialects, srgb)
        blocks.append(Plot("dialect-maps", "The first run's largest dialects.", draw))
    return Section("Color maps", blocks)


def _efficiency(tables: Tables) -> Section:
    needs = "equal needs" if np.ptp(tables["prior"].p) < 1e-12 else "the needs in the table prior"
    measures = ["kl_loss", "wellformedness", "surprisal", "complexity", "accuracy"]
    blocks: list[Block] = [
        Plot(
            "efficiency",
            "Dots are languages, lines their means, and shading the 95% interval. Lower is "
            "better, except for well-formedness.",
            partial(figures.efficiency_planes, tables, list(figures.TITLES)),
        ),
        Plot(
            "bottleneck",
            f"The information bottleneck under {needs}. No language can lie in the gray region.",
            partial(figures.bottleneck_plane, tables),
        ),
        summary_table(
            tables,
            "Means over runs. A language pools its community, as the survey pools speakers; "
            "member epsilon is that of single agents' maps.",
            [*measures, "epsilon", "gnid", "member_epsilon"],
        ),
    ]
    return Section("Efficiency", blocks)


def _likeness(tables: Tables, srgb: Floats) -> Section:
    caption = (
        "Mean adjusted Rand index between maps with the same number of terms, with 95% intervals "
        "from resampling the maps. 0 is chance, and 1 is the same division of the chips."
    )
    blocks: list[Block] = [Table(caption, tables["rand_index"])]
    if len(consensus := tables["consensus"]):
        draw = partial(figures.consensus_maps, consensus, srgb)
        blocks.append(Plot("consensus", "Consensus maps, by number of terms.", draw))
    if "humans" not in tables:
        hint = "To compare with human languages, give --wcs; `emcomm data fetch wcs` gets the data."
        return Section("Likeness between languages", [*blocks, hint])
    caption = "The index to the nearest human language, and to those with as many terms."
    blocks.insert(1, summary_table(tables, caption, ["nearest_rand", "human_rand"]))
    return Section("Likeness to human languages", blocks)


def color_sections(histories: Sequence[History], tables: Tables) -> list[Section]:
    srgb = chip_input(histories[0].source, "srgb")
    return [_maps(histories, tables, srgb), _efficiency(tables), _likeness(tables, srgb)]
