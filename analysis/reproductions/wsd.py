"""Paper VI's table: the LSTM and its ablations on Senseval-2 and -3, beside other methods."""

import sys
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.blocks import opening
from emcomm.analysis.report.sentences import extremes
from emcomm.analysis.reproductions.study import Findings, Request
from emcomm.analysis.statistics.significance import paired_test
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.tables import write_table
from emcomm.experiment.wording import counted, listed
from emcomm.tasks import wsd
from emcomm.tasks.text.keys import format_line, parse_key
from emcomm.tasks.wsd.predictions import as_table
from emcomm.tasks.wsd.senseval import FILES, Sample, find_samples

TITLE = "Word sense disambiguation"
PUBLISHED = {
    "lstm": (66.9, 73.4),
    "lstm-paper": (66.9, 73.4),
    "no-dropword": (66.5, 72.9),
    "no-vectors": (54.6, 59.0),
    "shuffled": (58.8, 64.7),
    "encoder": (76.5, 80.1),
}
"""On the whole sets: Paper VI's, with GloVe; for `encoder`, Wiedemann et al.'s, with BERT-large."""
_QUICK_LEMMAS, _QUICK_EPOCHS = 4, 4
_ABLATIONS: dict[str, dict[str, Any]] = {
    "no-dropword": {"lstm.dropword": 0},
    "no-vectors": {"lstm.pretrained": False, "lstm.dimensions": 100},
    "shuffled": {"lstm.shuffle_words": True},
    "no-means": {"lstm.passage": 0},
}


def systems(request: Request) -> dict[str, dict[str, Any]]:
    """Each one's settings. Without vectors, the only LSTM is the ablation that needs none."""
    short = {"lstm.epochs": _QUICK_EPOCHS, "lstm.final_epochs": 1} if request.quick else {}
    lstm = {"method": "lstm", "vectors": request.vectors} | short
    ablated = {name: lstm | change for name, change in _ABLATIONS.items()}
    paper = lstm | {"preset": "paper"}
    paper.pop("lstm.final_epochs", None)  # it holds nothing out
    lstms = {"lstm": lstm, **ablated, "lstm-paper": paper}
    return (
        {"mfs": {"method": "mfs"}, "collocations": {}}
        | (lstms if request.vectors else {"no-vectors": lstm | {"lstm.dimensions": 100}})
        | ({"encoder": {"encoder": request.encoder}} if request.encoder else {})
    )


def _samples(request: Request) -> dict[str, Sample]:
    if not (samples := find_samples(request.data) if request.data else {}):
        names = " or ".join(", ".join(names) for names in FILES.values())
        raise EmcommError(f"give --data, a folder or archive with Senseval's {names}")
    return {name: s.first(_QUICK_LEMMAS) if request.quick else s for name, s in samples.items()}


def train(request: Request, folder: Folder, device: str | None, progress: bool) -> None:
    for task, sample in _samples(request).items():
        for system, settings in systems(request).items():
            if progress:
                print(task, system, file=sys.stderr)
            name, place = f"{task}-{system}", {"device": device or "auto"}
            out = folder.location_of(f"runs/{name}")
            model = wsd.train(sample.training, out, set=settings | place, progress=progress)
            found = model.predict(sample.test)
            key = "".join(format_line(line) + "\n" for line in wsd.key_lines(found))
            write_table(folder, f"predictions/{name}.parquet", as_table(found))
            folder.write(f"predictions/{name}.key", key.encode())


def _scores(folder: Folder, name: str, sample: Sample) -> wsd.Scores:
    if not folder.has(path := f"predictions/{name}.key"):
        raise EmcommError(f"{folder} has no {path}; train it first")
    return wsd.score(sample.gold, parse_key(folder.read(path).decode(), path), sample.groups)


def _draw(results: pd.DataFrame) -> Figure:
    figure, grid = plotting.panels(results.task.nunique(), sharex=True, sharey=True)
    for axes, (task, rows) in zip(grid, results.groupby("task", sort=False), strict=True):
        axes.plot(rows.fine, rows.system, "o", color=plotting.PALETTE[0], label="here")
        axes.plot(rows.published, rows.system, "x", color=plotting.PALETTE[1], label="published")
        axes.set(title=task, xlabel="fine-grained F1 (%)")
        axes.grid(axis="y", alpha=0.3)
    grid[0].invert_yaxis()
    plotting.legend(figure, grid[0])
    return figure


def findings(request: Request, folder: Folder) -> Findings:
    results, tests, lemmas = [], [], []
    for task, sample in _samples(request).items():
        found = {name: _scores(folder, f"{task}-{name}", sample) for name in systems(request)}
        by_lemma = {name: [100 * s.f1 for s in found[name].by_lemma.values()] for name in found}
        sizes = [each.total for each in found["mfs"].by_lemma.values()]
        for system, scores in found.items():
            row: dict[str, Any] = {"task": task, "system": system}
            grains = {"fine": scores.fine, "coarse": scores.coarse}
            published = dict(zip(FILES, PUBLISHED.get(system, ()), strict=False)).get(task)
            f1 = {grain: 100 * score.f1 for grain, score in grains.items() if score}
            results.append(row | f1 | {"published": published})
            lemmas += [row | {"lemma": n} | s.as_dict() for n, s in scores.by_lemma.items()]
            if system != (against := "lstm" if "lstm" in found else "mfs"):
                test = paired_test(by_lemma[system], by_lemma[against], sizes)
                tests.append(row | {"against": against} | test._asdict())
    rows = {"results": results, "differences": tests, "lemmas": lemmas}
    tables = {name: pd.DataFrame(each) for name, each in rows.items()}
    caption = (
        "F1 in percent, from one seed. Published figures are fine-grained and of the whole sets: "
        "Paper VI's with GloVe, and for the encoder Wiedemann et al.'s with BERT-large. `lstm` and "
        "its ablations have emcomm's settings; `no-means` is the paper's network with them, and "
        "`lstm-paper` has the paper's settings too."
    )
    blocks: list[Block] = [
        Plot("senseval", "Each method on the test sets.", partial(_draw, tables["results"])),
        Table(caption, tables["results"]),
        Table("Differences in F1, paired over lemmas, with 95% intervals.", tables["differences"]),
    ]
    if not request.vectors:
        blocks.append("Give --vectors for the LSTM and its other ablations.")
    if not request.encoder:
        blocks.append("Give --encoder for a frozen encoder.")
    by_task = tables["results"].groupby("task", sort=False)
    in_short = opening(
        f"This study trained {counted(len(systems(request)), 'method')} to tell word senses apart, "
        f"and tested them on {listed(list(by_task.groups))}.",
        *(extremes(rows, "system", "fine", lead=f"On {task}, ") for task, rows in by_task),
    )
    return Findings(tables, [in_short, Section("Senseval's English lexical samples", blocks)])
