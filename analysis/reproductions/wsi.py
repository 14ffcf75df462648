"""Paper VII: sense induction on SemEval-2013 task 13, and Figure 4.3.1 of the thesis."""

import json
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from emcomm.analysis.report import frames
from emcomm.analysis.reproductions.study import Findings, Request
from emcomm.analysis.senses import comparison
from emcomm.analysis.senses.comparison import ICE, MEAN, NOISE, SAME_MEAN, SUBSTITUTES
from emcomm.analysis.senses.figure import project
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder
from emcomm.experiment.identity import file_contents
from emcomm.experiment.runs import CONFIG, Run, require_free
from emcomm.tasks.text.keys import format_line, parse_key
from emcomm.tasks.text.vectors import unit
from emcomm.tasks.wsi import clustering
from emcomm.tasks.wsi.induction import Induced, Senses, by_lemma, find_senses
from emcomm.tasks.wsi.semeval import Benchmark, read_benchmark
from emcomm.tasks.wsi.settings import Induction, from_keywords
from emcomm.tasks.wsi.sources import Lemmas, Source, prepare

TITLE = "Word sense induction"
KIND = "wsi"
_SEEDS, _QUICK_LEMMAS, _NOISE_DIMENSIONS = 5, 4, 100
_DRAWN = (SAME_MEAN, ICE, SUBSTITUTES)


def _systems(request: Request) -> dict[str, Induction]:
    ice = from_keywords(vectors=request.vectors)
    mean = from_keywords(vectors=request.vectors, method="mean")
    return ({SUBSTITUTES: from_keywords(encoder=request.encoder)} if request.encoder else {}) | {
        ICE: ice,
        "ICE, semantic only": ice.model_copy(update={"temporal": False}),
        "ICE, temporal only": ice.model_copy(update={"semantic": False}),
        SAME_MEAN: ice.model_copy(update={"method": "mean"}),
        MEAN: mean,
        NOISE: from_keywords(),
    }


def _benchmark(request: Request) -> Benchmark:
    if request.data is None:
        raise EmcommError("this study needs --data: SemEval-2013 task 13, packed or not")
    benchmark = read_benchmark(request.data)
    few = {*benchmark.lemmas[:_QUICK_LEMMAS], _drawn_lemma(benchmark)}
    return benchmark.only(few if request.quick else set(benchmark.lemmas))


def _drawn_lemma(benchmark: Benchmark) -> str:
    return "paper.n" if "paper.n" in benchmark.lemmas else benchmark.lemmas[0]


def _place(folder: Folder, system: str) -> Folder:
    return Folder(folder.location_of(f"runs/{'-'.join(system.lower().replace(',', '').split())}"))


def _description(settings: Induction, benchmark: Benchmark, quick: bool) -> dict[str, Any]:
    checksum = zlib.crc32(json.dumps([(e.id, e.text) for e in benchmark.instances]).encode())
    seeds = 1 if quick or settings.encoder else _SEEDS  # substitutes involve no chance
    return settings.model_dump(mode="json") | {"checksum": checksum, "seeds": seeds}


def _models(settings: Induction) -> Arrays:
    return file_contents(vectors=settings.vectors, encoder=settings.encoder)


def _stored(own: Folder, description: dict[str, Any], settings: Induction) -> Run:
    run = Run(own.location, KIND)
    run.require_same(description, _models(settings))
    return run


def _noise(lemmas: Lemmas, settings: Induction) -> Iterator[Senses]:
    """Random points, clustered and graded as ICE's are. It shows what grading alone is worth."""
    random = np.random.default_rng(settings.seed)
    for instances in lemmas.values():
        points = unit(random.standard_normal((len(instances), _NOISE_DIMENSIONS), np.float32))
        labels = clustering.cluster_by_k_means(points, settings)
        weights = clustering.grade(points, np.arange(len(points)), labels, settings)
        yield Senses(instances, points, weights)


def _induce(lemmas: Lemmas, source: Source | None, settings: Induction) -> Induced:
    found = _noise(lemmas, settings)
    if source is not None:
        found = (find_senses(instances, source, settings) for instances in lemmas.values())
    with threadpool_limits(1):
        return Induced(settings, dict(zip(lemmas, found, strict=True)))


def train(request: Request, folder: Folder, device: str | None, progress: bool) -> None:
    benchmark, sources = _benchmark(request), dict[str | None, Source]()
    lemmas = by_lemma(benchmark.instances)
    for system, settings in _systems(request).items():
        own, description = _place(folder, system), _description(settings, benchmark, request.quick)
        if own.has(CONFIG) and _stored(own, description, settings):
            continue
        require_free(own, ())
        if progress:
            print(system, file=sys.stderr)
        if system != NOISE and settings.encoder not in sources:
            placed = from_keywords(**settings.model_dump() | {"device": device or "auto"})
            sources[settings.encoder] = prepare(lemmas, placed, progress=progress)
        source = None if system == NOISE else sources[settings.encoder]
        for seed in range(description["seeds"]):
            induced = _induce(lemmas, source, settings.model_copy(update={"seed": seed}))
            lines = "".join(f"{format_line(line)}\n" for line in induced.key())
            own.write(f"seed-{seed}.key", lines.encode())
            table = induced.table().to_pandas().assign(seed=seed)
            frames.save(own, f"labels/seed-{seed}.parquet", table)
        if system in _DRAWN:
            drawn = next(
                lemma
                for lemma, each in lemmas.items()
                if each[0].key_lemma == _drawn_lemma(benchmark)
            )
            x, y = project(induced.lemmas[drawn].points).T
            points = pd.DataFrame({"instance": [each.id for each in lemmas[drawn]], "x": x, "y": y})
            frames.save(own, "points/points.parquet", points)
        Run.create(own, description, _models(settings), (), KIND)


def findings(request: Request, folder: Folder) -> Findings:
    benchmark, keys, views = _benchmark(request), {}, {}
    lemma = _drawn_lemma(benchmark)
    gold = {
        line.instance: line.labels[0]
        for line in benchmark.gold
        if line.lemma == lemma and line.labels
    }
    for system, settings in _systems(request).items():
        description = _description(settings, benchmark, request.quick)
        run = _stored(_place(folder, system), description, settings)
        names = (f"seed-{seed}.key" for seed in range(run.settings["seeds"]))
        keys[system] = [parse_key(run.folder.read(name).decode(), name) for name in names]
        if system in _DRAWN:
            points = run.table("points")
            views[system] = points.assign(label=points.instance.map(gold))
    tables = comparison.tables(benchmark, keys)
    drawn = {system: views[system] for system in _DRAWN if system in views}
    missing = [name for name in ("vectors", "encoder") if not getattr(request, name)]
    return Findings(tables, comparison.sections(tables, lemma, drawn, missing))
