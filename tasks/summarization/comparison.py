"""The methods that `emcomm reproduce summarization` compares, each over a grid of settings."""

import itertools
from collections.abc import Iterator
from typing import Any

from emcomm.experiment.progress import progress_bar
from emcomm.experiment.settings import Stored, Tree
from emcomm.tasks.summarization.evaluation import Benchmark
from emcomm.tasks.summarization.sentence_vectors import embed
from emcomm.tasks.summarization.settings import METHODS, TUNED, resolve

GROUPS = {
    "terms": ("tfidf", "overlap", "textrank", "keyword", "tfidf,positive,negative"),
    "vectors": (
        *("mean-cosine", "mean-euclid", "sum-euclid"),  # sums have the cosines of means
        *(METHODS[name]["similarity"] for name in ("vectors", "multsum")),
    ),
    "rae": ("rae-cosine", "rae-euclid", METHODS["rae"]["similarity"]),
    "encoder": ("encoder-cosine", METHODS["encoder"]["similarity"]),
}
"""Similarities to tune, by the model that they need."""
SHIPPED, LIN_BILMES, MULTSUM = "shipped default", "lin-bilmes", "multsum"
_FIXED = {
    "terms": {SHIPPED: "default", LIN_BILMES: "lin-bilmes"},
    "vectors": {MULTSUM: "multsum"},
}


def _plan(group: str, quick: bool) -> Iterator[tuple[str, Tree]]:
    for name, method in _FIXED.get(group, {}).items():
        yield name, {"method": method}
    for similarity in GROUPS[group]:
        axes = {"cost_exponent": [0.15, 0.3]} if quick else TUNED
        axes = axes | ({"idf": [None, 1]} if "tfidf" in similarity else {})
        for values in itertools.product(*axes.values()):
            point = {"similarity": similarity} | dict(zip(axes, values, strict=True))
            yield "default" if similarity == "tfidf" else similarity, point


def compare(
    benchmark: Benchmark, group: str, models: Tree, quick: bool, progress: bool
) -> list[dict[str, Any]]:
    """A row for each method, point of its grid, and topic."""
    plan = [
        (name, point, resolve({"method": "default"}, Stored(models | point)))
        for name, point in _plan(group, quick)
    ]
    kinds = {kind: settings.models for _, _, settings in plan for kind in settings.embeddings}
    benchmark.attach({k: embed(k, benchmark.sentences, kinds[k], progress) for k in kinds})
    rows = []

    def record(method: str, point: Tree, summaries: list[list[int]]) -> None:
        label = " ".join(f"{name}={value}" for name, value in point.items())
        for topic, scores in enumerate(benchmark.score(summaries)):
            place = {"method": method, "point": label, "topic": benchmark.names[topic]}
            rows.append(place | scores | {"summary": benchmark.text(topic, summaries[topic])})

    if group == "terms":
        record("lead", {}, benchmark.leads())
    with progress_bar(group, len(plan), shown=progress) as report:
        for done, (name, point, settings) in enumerate(plan, 1):
            record(name, point, benchmark.summaries(settings))
            report(done, name)
    return rows
