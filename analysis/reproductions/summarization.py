"""Papers IV and V: sentence similarities for summarising, on Opinosis or DUC 2004."""

import json
import zlib
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.report import Plot, Section, Table, frames, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.glossary import describe
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.reproductions.study import Findings, Request
from emcomm.analysis.statistics.cross_validation import FOLDS, REPEATS, held_out_choices
from emcomm.analysis.statistics.intervals import summarize
from emcomm.analysis.statistics.significance import paired_tests
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.identity import file_contents
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.settings import Tree
from emcomm.experiment.wording import counted
from emcomm.tasks.summarization.comparison import LIN_BILMES, MULTSUM, SHIPPED, compare
from emcomm.tasks.summarization.evaluation import METRICS, PROTOCOLS, Benchmark
from emcomm.tasks.summarization.topics import read_topics

TITLE = "Extractive summarisation"
KIND, BEST = "summarization", "best of all"


def _groups(request: Request) -> dict[str, Tree]:
    """Those that the given models allow, with the models that each uses."""
    if request.parser and not request.vectors:
        raise EmcommError("the auto-encoder needs --vectors as well as --parser")
    needs = {"terms": (), "vectors": ("vectors",), "rae": ("vectors", "parser")}
    needs["encoder"] = ("encoder",)
    groups = {group: {name: getattr(request, name) for name in needs[group]} for group in needs}
    return {group: models for group, models in groups.items() if all(models.values())}


def train(request: Request, folder: Folder, device: str | None, progress: bool) -> None:
    if request.data is None:
        raise EmcommError("this study needs --data: Opinosis, or your own copy of DUC 2004")
    if len(topics := read_topics(request.data)) < 2:
        raise EmcommError(f"{request.data}: cross-validation needs two topics or more")
    benchmark = Benchmark(topics)
    data = {"corpus": topics[0].corpus, "checksum": zlib.crc32(json.dumps(topics).encode())}
    for group, models in _groups(request).items():
        own = Folder(folder.location_of(f"runs/{group}"))
        settings = data | models | {"quick": request.quick}
        inputs = file_contents(**models)
        if own.has(CONFIG):
            Run(own.location, KIND).require_same(settings, inputs)
            continue
        placed = models | {"device": device or "auto"}
        rows = compare(benchmark, group, placed, request.quick, progress)
        frames.save(own, "scores/scores.parquet", pd.DataFrame(rows))
        Run.create(own, settings, inputs, (), KIND)


def _held_out(scores: pd.DataFrame, method: str, metric: str) -> pd.DataFrame:
    """Each topic's scores at the points chosen without it. `scores` has topics in turn."""
    names = scores.topic.unique()
    values = scores[METRICS].to_numpy().reshape(-1, len(names), len(METRICS))
    choices = held_out_choices(values[..., METRICS.index(metric)])
    means = pd.DataFrame(values[choices, np.arange(len(names))].mean(0), columns=METRICS)
    labels = {"method": method, "settings": "tuned" if len(values) > 1 else "fixed"}
    return pd.concat([pd.DataFrame(labels | {"topic": names}), means], axis="columns")


def _draw(results: pd.DataFrame, metric: str) -> Figure:
    figure, (axes,) = plotting.panels(1, height=1 + 0.22 * len(results))
    for color, (kind, rows) in zip(plotting.PALETTE, results.groupby("settings"), strict=False):
        axes.hlines(rows.index, rows[f"{metric}_low"], rows[f"{metric}_high"], color)
        axes.plot(rows[metric], rows.index, "o", color=color, label=kind)
    axes.set_yticks(results.index, results.method)
    axes.set(xlabel=describe(metric).name)
    axes.invert_yaxis()
    plotting.legend(figure, axes)
    return figure


def findings(request: Request, folder: Folder) -> Findings:
    runs = [Run(folder.location_of(f"runs/{group}"), KIND) for group in _groups(request)]
    protocol = PROTOCOLS[runs[0].settings["corpus"]]
    scores, metric = pd.concat([run.table("scores") for run in runs]), protocol.metrics[0]
    tuned = scores[scores.point.str.startswith("similarity")]
    methods = [*scores.groupby("method", sort=False), (BEST, tuned)]
    topics = pd.concat([_held_out(rows, name, metric) for name, rows in methods], ignore_index=True)
    results = summarize(topics, ["method", "settings"], protocol.metrics)
    results = results.sort_values(metric, ascending=False, kind="stable", ignore_index=True)
    pairs = [(name, "default") for name in results.method if name != "default"]
    pairs += [(MULTSUM, LIN_BILMES)] * ("vectors" in _groups(request))
    tests = paired_tests(topics, "method", "topic", metric, pairs)
    points = tuned.groupby(["method", "point"], sort=False, as_index=False)[METRICS].mean()
    examples = scores.loc[scores.method == SHIPPED, ["topic", metric, "summary"]]
    about = (
        f"{protocol.title}: means of {results.n[0]} topics, with 95% intervals. A tuned "
        f"row scores each topic at the settings that were best on the other folds ({FOLDS} folds, "
        f"dealt {REPEATS} times); “{BEST}” chooses the similarity there too. The shipped "
        "defaults were set with Opinosis in view. --vectors, --parser and --encoder add methods."
    )
    test = f"Paired permutation tests of {describe(metric).name} over topics."
    sections = [
        opening(
            f"This study compared {counted(len(results), 'way')} to choose a summary's sentences, "
            f"on {counted(results.n[0], 'topic')} ({protocol.title}).",
            extremes(results, "method", metric),
            f"In paired tests with Holm's correction, {(tests.p_holm < 0.05).sum()} of "
            f"{counted(len(tests), 'difference')} are unlikely to be chance.",
        ),
        Section(
            "ROUGE",
            [
                Plot("rouge", about, partial(_draw, results, metric), [metric]),
                Table("The same, in numbers.", results),
            ],
        ),
        Section("Significance", [Table(test, tests)]),
        Section("Summaries", [Table("By the default method, as shipped.", examples)]),
    ]
    tables = {"results": results, "tests": tests, "topics": topics, "points": points}
    return Findings(tables | {"summaries": examples}, sections)
