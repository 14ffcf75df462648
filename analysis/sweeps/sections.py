"""The report of a sweep."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import yaml

from emcomm.analysis.report import Block, Command, Plot, Section, Table, plotting, provenance
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.glossary import describe
from emcomm.analysis.report.sentences import SIGNIFICANT, estimate, verdict
from emcomm.analysis.sweeps import figures
from emcomm.analysis.sweeps.effects import is_full_grid
from emcomm.experiment.identity import INCIDENTAL
from emcomm.experiment.runs import Run
from emcomm.experiment.wording import counted, listed, shown, shown_setting, spans

_MOST_SETTINGS = 12
_BEST = "best.yaml"


def _trial(row: dict[str, Any], varied: list[str]) -> str:
    values = [f"{name}={shown_setting(row[name])}" for name in varied]
    return f"trial {row['trial']} ({listed(values, 4)})"


def _in_short(trials: pd.DataFrame, tables: Tables, settings: dict[str, Any]) -> Iterator[str]:
    varied, metric = list(settings["space"]), settings["metric"]
    counts = [f"{count:,} {status}" for status, count in trials.status.value_counts().items()]
    yield (
        f"This sweep of the task {settings['task']} varied {listed(varied)}, with "
        f"{counted(settings['seeds'], 'seed')} for each trial. Trials: {listed(counts) or 'none'}."
    )
    leaders = tables["ranking"].dropna(subset=metric)[:2].to_dict("records")
    if not leaders:
        return
    best = "highest" if settings["goal"] == "max" else "lowest"
    yield (
        f"The {best} {describe(metric).name} is {estimate(leaders[0], metric)}, in "
        f"{_trial(leaders[0], varied)}."
    )
    if "best_against_second" in tables:
        yield f"Second is {_trial(leaders[1], varied)}, with {estimate(leaders[1], metric)}."
        yield verdict(tables["best_against_second"].to_dict("records")[0])
    if len(effects := tables.get("effects", pd.DataFrame())) > 1:
        first = effects.iloc[0]
        doubt = "" if first.p < SIGNIFICANT else ", though that may be chance"
        yield f"Of the settings, {first.setting} moves it most: by {shown(first.effect)}{doubt}."


def _ranking(tables: Tables, settings: dict[str, Any]) -> Section:
    ranking, varied = tables["ranking"], list(settings["space"])
    caption = (
        "Finished trials, best first, with 95% intervals over the seeds. The winner's figure and "
        "its lead are optimistic, since it was chosen for them: confirm it on other seeds with "
        f"{_BEST}."
    )
    blocks: list[Block] = [Table(caption, ranking, plotting.colors(ranking.trial), varied)]
    if "best_against_second" in tables:
        caption = f"The best trial less the second, in {describe(settings['metric']).name}."
        blocks.append(
            Table(caption, tables["best_against_second"].drop(columns=["measure", "p_holm"]))
        )
    if (folds := tables.get("cross_validation")) is not None:
        mean = shown(folds[settings["metric"]].mean())
        caption = f"Each fold at the other folds' best trial: mean {mean}."
        blocks.append(Table(caption, folds, settings=varied))
    return Section("Ranking", blocks)


def _effects(tables: Tables, settings: dict[str, Any]) -> Section:
    ranking, varied = tables["ranking"], list(settings["space"])
    first, second = settings["metric"], settings["second_metric"]
    blocks: list[Block] = []
    if "effects" in tables:
        is_grid = is_full_grid(ranking.dropna(subset=first)[varied])
        means = (
            f"The mean {describe(first).name} at each value, with 95% intervals over the "
            f"{'seeds' if is_grid else 'trials, whose other settings differ'}."
        )
        caption = "Each setting's effect, averaged over the other settings."
        blocks += [Table(caption, tables["effects"]), Table(means, tables["by_value"])]
    metrics = {"metric": first}
    if second and ranking.front.any():
        metrics["second-metric"] = second
    for name, metric in metrics.items():
        caption = (
            f"Each trial's {describe(metric).name} against each setting, with 95% intervals. The "
            "best trials have their colors from the ranking, and the winner is a star."
        )
        draw = partial(figures.against_settings, ranking, varied[:_MOST_SETTINGS], metric)
        blocks.append(Plot(name, caption, draw, [metric]))
    if "second-metric" in metrics:
        caption = "The trade-off. No trial is better on both metrics than one on the line."
        blocks.append(
            Plot("front", caption, partial(figures.front, ranking, varied, first, second))
        )
    return Section("The settings' effects", blocks)


def _settings(run: Run) -> Section:
    settings = {name: value for name, value in run.settings.items() if name not in INCIDENTAL}
    shared, space = settings["settings"], settings["space"]
    own = {name: value for name, value in settings.items() if name not in ("settings", "space")}
    own["seed"] = spans(range(own["seed"], own["seed"] + own["seeds"]))
    own |= {
        "trained by emcomm": provenance.trained_by(run),
        "report by emcomm": provenance.this_version(),
    }
    file = {"sweep.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)}
    blocks: list[Block] = [
        Command(
            "To repeat this sweep in a new folder, save this file and run:",
            ["emcomm", "sweep", *file],
            file,
        ),
        provenance.settings_table("The sweep's own settings.", own),
        provenance.settings_table("The settings that vary.", space),
    ]
    if shared:
        blocks.append(provenance.settings_table("What was set for all trials.", shared))
    if run.folder.has(_BEST) and isinstance(best := yaml.safe_load(run.folder.read(_BEST)), dict):
        caption = f"Every setting of the best trial, as in {_BEST}."
        blocks.append(provenance.settings_table(caption, provenance.deciding(best)))
    return Section("Settings", blocks)


def sections(run: Run, trials: pd.DataFrame, curves: pd.DataFrame, tables: Tables) -> list[Section]:
    settings, failures = run.settings, tables["failures"]
    varied, metric = list(settings["space"]), settings["metric"]
    parts = [opening(*_in_short(trials, tables, settings))]
    if len(tables["ranking"]):
        caption = "Means over the seeds. The best trials are in color, with 95% intervals."
        draw = partial(figures.curves, curves, tables["learning"], varied, metric)
        learning = Section("Learning", [Plot("curves", caption, draw, [metric])])
        parts += [_ranking(tables, settings), _effects(tables, settings), learning]
    if len(failures):
        table = Table("Going on with the sweep retries these.", failures, settings=varied)
        parts.append(Section("Failures", [table]))
    return [*parts, _settings(run)]
