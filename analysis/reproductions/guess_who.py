"""Paper III's experiments: vocabulary, channel noise, and the answerer's memory (Figure 3.2.3).

Each is run with the paper's agents, for a tenth of its 50,000 updates, and with the default ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.population.history import History
from emcomm.analysis.report import Plot, Section, Table, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.reproductions.study import Condition, Findings, Request, with_factors
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.wording import counted
from emcomm.tasks.guess_who.bounds import accuracy_bound

TITLE = "Guess Who"
_BOARD = 24
_ROUNDS = {"paper3": 5000, "default": 2000}
_EXPERIMENTS = {
    "two candidates": "Accuracy against vocabulary: two candidates, one question.",
    "four candidates": "Accuracy against vocabulary: four candidates, two questions.",
    "noise": "Channel noise that rises from 0.1 to 1, against constant noise.",
    "memory": "An answerer with and without state. With two words, state is needed to pass 0.712.",
}


def check(request: Request) -> None:
    """The study uses the built-in board."""


def _variants(rounds: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    rising = {"noise_start": 0.1, "noise_end": 1, "noise_rounds": rounds}
    shape = {"candidates": 4, "questions": 2, "words": 8, "stateful": True}
    four = shape | rising
    for words in (2, 4, 8):
        yield (
            "two candidates",
            f"{words} words",
            four | {"candidates": 2, "questions": 1, "words": words},
        )
        yield "four candidates", f"{words} words", four | {"words": words}
    yield "noise", "rising", four
    for noise in (0, 0.1, 0.5, 1):
        yield "noise", f"σ = {noise}", shape | {"noise_start": noise, "noise_end": noise}
    for words in (8, 2):
        yield "memory", f"{words} words, state", four | {"words": words}
        yield "memory", f"{words} words, no state", four | {"words": words, "stateful": False}


def _design(quick: bool) -> Iterator[Condition]:
    for preset, full in _ROUNDS.items():
        rounds = 100 if quick else full
        base = {"game": "guess-who", "preset": preset, "population": 1, "seeds": 2 if quick else 5}
        base |= {"rounds": rounds, "log_every": rounds // 10, "snapshot_every": rounds, "panel": 0}
        base |= {"game.hidden": 32, "game.components": 23} if quick else {}
        for experiment, variant, game in _variants(rounds):
            shape = [game[name] for name in ("candidates", "questions", "words", "stateful")]
            name = "{}-n{candidates}-v{words}-noise{noise_start}-{noise_end}".format(preset, **game)
            factors = {"agents": preset, "experiment": experiment, "variant": variant}
            # A sample is quicker, but could pass the stateless bound by chance.
            exam = {"exam_games": 2000} if quick and game["stateful"] else {}
            yield Condition(
                name + "-stateless" * (not game["stateful"]),
                base | exam | {f"game.{key}": value for key, value in game.items()},
                factors | {"bound": accuracy_bound(_BOARD, *shape)},
            )


def conditions(request: Request) -> list[Condition]:
    return list({condition.name: condition for condition in _design(request.quick)}.values())


def _curves(rows: pd.DataFrame, colors: dict[str, str]) -> Figure:
    figure, grid = plotting.panels(len(_ROUNDS), sharey=True)
    for axes, (agents, own) in zip(grid, rows.groupby("agents", sort=False), strict=True):
        plotting.bands([axes], own, "variant", "round", {"accuracy": "accuracy"}, colors)
        for bound in own.bound.unique():
            axes.axhline(bound, color=plotting.GRAY, linestyle=":", linewidth=1)
        axes.set_title(f"preset {agents}")
    plotting.legend(figure, grid[0])
    return figure


def _colors(variants: Iterable[str]) -> dict[str, str]:
    """Some experiments share a condition, under different names."""
    same = {"rising": "8 words", "8 words, state": "8 words", "2 words, state": "2 words"}
    conditions = {variant: same.get(variant, variant) for variant in variants}
    colors = plotting.colors(conditions.values())
    return {variant: colors[condition] for variant, condition in conditions.items()}


def _in_short(final: pd.DataFrame, conditions: int) -> Section:
    gaps = (final.bound - final.accuracy).groupby(final.agents, sort=False).mean()
    named = final.assign(
        name="the preset " + final.agents + " (" + final.experiment + ", " + final.variant + ")"
    )
    return opening(
        f"This study trained Guess Who in {counted(conditions, 'condition')}, with "
        f"{counted(final.n.max(), 'seed')} each.",
        *(
            f"On average, the preset {agents} ends {gap:z.3f} below the best possible accuracy."
            for agents, gap in gaps.items()
        ),
        extremes(named, "name", "accuracy"),
    )


def findings(histories: Sequence[History], request: Request) -> Findings:
    sources = [history.source for history in histories]
    logs = pd.concat(
        s.table("metrics", ["run", "round", "reward"]).assign(folder=s.name) for s in sources
    )
    logs = with_factors(logs.rename(columns={"reward": "accuracy"}), list(_design(request.quick)))
    by = ["experiment", "agents", "variant", "bound"]
    curves = summarize(logs, [*by, "round"], ["accuracy"])
    last = logs[logs["round"] == logs.groupby("folder")["round"].transform("max")]
    spread = last.groupby(by, sort=False).accuracy.agg(median="median", worst="min", best="max")
    final = summarize(last, by, ["accuracy"]).join(spread, on=by)
    sections, colors = [_in_short(final, len(sources))], _colors(final.variant)
    for experiment, caption in _EXPERIMENTS.items():
        draw = partial(_curves, curves[curves.experiment == experiment], colors)
        plot = Plot(
            experiment.replace(" ", "-"), f"{caption} Dotted lines are bounds.", draw, ["accuracy"]
        )
        rows = final[final.experiment == experiment].drop(columns="experiment")
        table = Table("At the end.", rows[["variant", *rows.columns.drop("variant")]], colors)
        sections.append(Section(experiment.capitalize(), [plot, table]))
    return Findings({"accuracy": final, "curves": curves}, sections)
