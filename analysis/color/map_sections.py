"""The parts of the color game's report that show maps: of languages, dialects and needs."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.color import figures
from emcomm.analysis.population.conditions import by_condition
from emcomm.analysis.population.dialects import spread
from emcomm.analysis.population.folders import RunFolder
from emcomm.analysis.population.history import History
from emcomm.analysis.population.society import DIALECTS, examples
from emcomm.analysis.report import Block, Plot, Section, Table, Widget
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.plotting import label
from emcomm.experiment.arrays import Floats
from emcomm.experiment.wording import counted, spans
from emcomm.populations import lexicons
from emcomm.tasks.color.chips import CELLS, GRID

_MOST_ANIMATED, _MOST_FRAMES = 60, 30
_MOST_DRAWN = 6
_MOST_DIALECTS, _DIALECTS_IN_A_FIGURE = 42, 14
_HUES = (
    *("red", "yellow-red", "yellow", "green-yellow", "green"),
    *("blue-green", "blue", "purple-blue", "purple", "red-purple"),
)
"""Munsell's, with four columns each."""


def needs(source: RunFolder) -> list[str]:
    """The name of each community's prior, if they have different ones."""
    priors = source.settings["game"].get("prior") or []
    names = [PurePath(str(prior)).name for prior in priors]
    return names if len(set(priors)) > 1 and len(names) == source.community[-1] + 1 else []


def _name(source: RunFolder, run: int, community: int) -> str:
    parts = [source.name]
    if source.shape.seeds > 1:
        parts.append(f"run {run}")
    if source.community[-1]:
        parts.append(f"community {community}")
    own_needs = needs(source)
    return ", ".join(parts) + (f" ({own_needs[community]})" if own_needs else "")


def named_languages(histories: Sequence[History], tables: Tables) -> pd.DataFrame:
    """The table `languages`, with the name of each as `language`."""
    sources, rows = (
        {history.source.name: history.source for history in histories},
        tables["languages"],
    )
    keys = zip(rows.folder, rows.run, rows.community, strict=True)
    return rows.assign(language=[_name(sources[folder], *rest) for folder, *rest in keys])


def drawn(languages: pd.DataFrame, most: int = _MOST_DRAWN) -> pd.DataFrame:
    """Every condition's first run is chosen before any second run."""
    turn = languages.groupby(["condition", "community"]).cumcount()
    return languages.iloc[turn.argsort(kind="stable")[:most]].sort_index()


def _animation(shown: pd.DataFrame, histories: Sequence[History], srgb: Floats) -> Widget:
    by_name, languages = {history.source.name: history for history in histories}, []
    for row in shown.itertuples():
        history = by_name[row.folder]
        contact = history.source.contact
        at_contact = np.flatnonzero(history.rounds == contact)
        frames = np.union1d(spread(len(history.rounds), _MOST_FRAMES), at_contact)
        language: dict[str, Any] = {"name": row.language, "contact": contact}
        language["maps"] = history.modes[
            frames, history.source.place(row.run), row.community
        ].tolist()
        languages.append(language | {"rounds": history.rounds[frames].tolist()})
    grid = {"cells": CELLS, "places": figures.PLACES, "srgb": (srgb * 255).round().tolist()}
    caption = (
        "The commonest word for each of the 330 chips, in the mean color of that word's chips. "
        "Hue runs across the grid, and lightness down it. The slider goes through the snapshots."
    )
    return Widget("color_maps.html", caption, grid | {"languages": languages})


def _final_maps(shown: pd.DataFrame, humans: pd.DataFrame | None) -> Iterator[figures.Titled]:
    for row in shown.itertuples():
        yield f"{label(row.language)}: {counted(row.terms, 'term')}", row.map
        if humans is not None:
            (human,) = humans[humans.lang == row.nearest_lang].itertuples()
            likeness = f"likeness {row.nearest_rand:.2f}"
            yield f"{human.name[:24]}: {counted(human.terms, 'term')}, {likeness}", human.map


def _dialect_maps(histories: Sequence[History], srgb: Floats) -> Iterator[Block]:
    number = 0
    for history in examples(histories):
        source, sizes = history.source, np.bincount(history.dialect[0])
        maps = [
            (
                f"dialect {dialect}: {counted(size, 'agent')}",
                lexicons.mode_map(history.words[0, history.dialect[0] == dialect]),
            )
            for dialect, size in enumerate(sizes[:_MOST_DIALECTS] if len(sizes) > 1 else [])
        ]
        figures_needed = -(-len(maps) // _DIALECTS_IN_A_FIGURE)
        for chosen in np.array_split(range(len(maps)), figures_needed) if maps else []:
            some, which, number = [maps[each] for each in chosen], spans(chosen), number + 1
            yield Plot(
                "dialect-maps" if number == 1 else f"dialect-maps-{number}",
                f"The maps of dialects {which}, of the {len(sizes):,} in {source.name}, "
                f"run {source.first_run}.",
                partial(figures.color_maps, some, srgb),
            )


def _most_needed(prior: Floats) -> str:
    """The hues whose chips come up clearly more often than under equal needs."""
    hue = np.array([(column + 3) // 4 for _, column in GRID])  # 0 is the neutral column
    ratios = np.bincount(hue, prior) / np.bincount(hue) * len(prior)
    favoured = [name for name, ratio in zip(("gray", *_HUES), ratios, strict=True) if ratio > 1.25]
    return ", ".join(favoured) or "none in particular"


def _communities(histories: Sequence[History], tables: Tables) -> Iterator[Table]:
    languages = tables["languages"]
    firsts = (first.source for first, *_ in by_condition(histories).values())
    for source in [source for source in firsts if needs(source)][:_MOST_DRAWN]:
        own = languages[languages.condition == source.condition].groupby("community")
        numbers = range(source.community[-1] + 1)
        rows = {
            "community": numbers,
            "seats": [spans(np.flatnonzero(source.community == n).tolist()) for n in numbers],
            "needs": needs(source),
            "hues_most_needed": [_most_needed(prior) for prior in source.inputs["prior"]],
            "terms": own.terms.mean().to_numpy(),
        }
        caption = f"The communities of {source.condition}. Needs say how often each chip comes up."
        if source.contact:
            caption += f" They first meet in round {source.contact:,}."
        yield Table(caption, pd.DataFrame(rows))


def sections(
    histories: Sequence[History], languages: pd.DataFrame, tables: Tables, srgb: Floats
) -> list[Section]:
    final = list(_final_maps(drawn(languages), tables.get("humans")))
    caption = "Final maps"
    if len(languages) > _MOST_DRAWN:
        caption += f" of {_MOST_DRAWN} of the {len(languages):,} languages"
    if "humans" in tables:
        caption += ", each followed by the most similar human language"
    blocks: list[Block] = [
        *_communities(histories, tables),
        _animation(drawn(languages, _MOST_ANIMATED), histories, srgb),
        Plot("color-maps", f"{caption}.", partial(figures.color_maps, final, srgb)),
    ]
    return [Section("Color maps", blocks), Section(DIALECTS, list(_dialect_maps(histories, srgb)))]
