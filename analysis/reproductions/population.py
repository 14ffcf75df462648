"""The thesis's open question: how do size, participation, topology and lifespan shape a language?

One factor at a time departs from a base society, at an equal number of games per agent.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.pipeline import tabulate
from emcomm.analysis.population.history import History
from emcomm.analysis.report import Plot, Section, Table, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.glossary import describe
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.reproductions import color_inputs
from emcomm.analysis.reproductions.study import Condition, Findings, Request, with_factors
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.wording import counted, listed

TITLE = "Languages in populations"
SIGNALS = {"default": 2000, "paper2": 10_000, "reward-only": 10_000}
"""Each preset, and the rounds in which each of its agents speaks."""
LEVELS: dict[str, Sequence[Any]] = {
    "size": (1, 2, 5, 10, 20, 50, 200, 1000),
    "participation": (0.1, 0.25, 0.5, 1),
    "topology": ("complete", "communities", "scale-free", "small-world", "lattice", "ring"),
    "lifespan": (0.05, 0.15, 0.5, 1.5, None),  # as a share of the run
}
QUICK_LEVELS: dict[str, Sequence[Any]] = {
    "size": (1, 3, 6),
    "participation": (0.5, 1),
    "topology": ("complete", "ring"),
    "lifespan": (0.5, None),
}
CONVERGED = "agreement >= 0.75 and shared_terms >= 3 and reward >= 0.4"
_MEASURES = ["terms", "agreement", "reward", "member_epsilon"]
_ALSO = [
    *("converged", "shared_terms", "dialects", "success_strangers", "kl_loss"),
    *("member_complexity", "complexity", "epsilon"),
]
check = color_inputs.check


def _departure(factor: str, level: Any, rounds: int) -> dict[str, Any]:
    if factor == "size":
        return {"population": level}
    if factor == "participation":
        return {"society.participation": level, "rounds": round(rounds / level)}
    if factor == "lifespan":
        return {"society.lifespan": level and round(level * rounds)}
    return {"society.topology": level}


def _design(quick: bool) -> Iterator[Condition]:
    """Every level of every factor. The base society is a level of each, under one name."""
    size = 6 if quick else 50
    usual = {"size": size, "participation": 1, "topology": "complete", "lifespan": None}
    for signal, full in SIGNALS.items():
        rounds = 200 if quick else full
        base = {"preset": signal, "population": size, "rounds": rounds, "seeds": 2 if quick else 10}
        factors = QUICK_LEVELS if quick else LEVELS
        if signal == "reward-only":  # its question is only how large a population can converge
            factors = {"size": [level for level in factors["size"] if level < 1000]}
        for factor, levels in factors.items():
            for level in levels:
                is_usual = level == usual[factor]
                yield Condition(
                    f"{signal}-base" if is_usual else f"{signal}-{factor}-{level}",
                    base if is_usual else base | _departure(factor, level, rounds),
                    {"signal": signal, "factor": factor, "level": str(level or "unlimited")},
                )


def conditions(request: Request) -> list[Condition]:
    return list({condition.name: condition for condition in _design(request.quick)}.values())


def _effect(rows: pd.DataFrame, factor: str) -> Figure:
    """Levels are evenly spaced, since they are names or rise by factors."""
    figure, grid = plotting.panels(len(_MEASURES), 2, height=2.7)
    place, levels = pd.factorize(rows.level)
    line = {"marker": "o", "linestyle": "none" if factor == "topology" else "-"}
    for signal, own in rows.assign(place=place).groupby("signal", sort=False):
        color = plotting.colors(SIGNALS)[signal]
        for axes, measure in zip(grid, _MEASURES, strict=True):
            axes.plot(own.place, own[measure], color=color, label=signal, markersize=4, **line)  # type: ignore[arg-type]
            axes.vlines(own.place, own[f"{measure}_low"], own[f"{measure}_high"], color)
    for axes, measure in zip(grid, _MEASURES, strict=True):
        axes.set_xticks(np.arange(len(levels)), levels, rotation=45, ha="right")
        axes.set(ylabel=describe(measure).title, ylim=(0, None))
        plotting.fit_to_means(axes)
        axes.set_xlabel("lifespan, as a share of the run" if factor == "lifespan" else factor)
    plotting.legend(figure, grid[0])
    return figure


def _in_short(runs: pd.DataFrame, effects: pd.DataFrame) -> Section:
    signal = effects.signal.iloc[0]
    sentences = [
        f"This study trained {counted(len(runs), 'population')} in the color game, and changed one "
        f"of {listed(effects.factor.unique().tolist())} at a time. A signal is a preset, which "
        "sets what the agents learn from."
    ]
    # A single pair always agrees with itself.
    own = effects[
        (effects.signal == signal) & ((effects.factor != "size") | (effects.level != "1"))
    ]
    named = own.assign(name=own.factor + " " + own.level)
    sentences.append(extremes(named, "name", "agreement", lead=f"With the preset {signal}, "))
    converged = int(runs.converged.sum())
    return opening(*sentences, f"Of all the populations, {converged:,} converged on a language.")


def findings(histories: Sequence[History], request: Request) -> Findings:
    runs = tabulate(histories, request.data, request.prior)["runs"]
    runs["converged"] = runs.eval(CONVERGED).astype(float)
    measures = [*_MEASURES, *_ALSO, *(["human_rand"] if request.data else [])]
    design = with_factors(runs, list(_design(request.quick)))
    effects = summarize(design, ["signal", "factor", "level"], [*measures, "games_per_agent"])
    shown = ["signal", "level", *_MEASURES, "shared_terms", "dialects", "converged"]
    sections = [_in_short(runs, effects)]
    for factor, rows in effects.groupby("factor", sort=False):
        caption = "Means over seeds, with 95% intervals, at an equal number of games per agent."
        converged = f"Converged is the share of seeds that end with {CONVERGED}."
        columns = rows.filter(regex=f"^({'|'.join(shown)})(_low|_high)?$")
        plot = Plot(factor, caption, partial(_effect, rows, factor), _MEASURES)
        blocks = plot, Table(converged, columns, plotting.colors(SIGNALS))
        sections.append(Section(factor.capitalize(), blocks))
    return Findings({"effects": effects, "runs": runs}, sections)
