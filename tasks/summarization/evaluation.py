"""Scores summaries of a corpus's topics, by that corpus's protocol."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from emcomm.experiment.settings import Tree
from emcomm.tasks.summarization.collection import Collection, Matrix
from emcomm.tasks.summarization.rouge import VARIANTS, Rouge, Score
from emcomm.tasks.summarization.selection import select
from emcomm.tasks.summarization.settings import BUDGETS, Summarization
from emcomm.tasks.summarization.topics import Topic

METRICS = [f"{variant}_{part}" for variant in VARIANTS for part in Score._fields]


class Protocol(NamedTuple):
    title: str
    budget: Tree
    drop_stop_words: bool
    metrics: tuple[str, ...]
    """Those reported. Settings are chosen by the first."""


PROTOCOLS = {
    "opinosis": Protocol(
        "Opinosis, two sentences",
        {"sentences": 2},
        True,
        ("rouge1_f", "rouge1_recall", "rouge1_precision", "rouge2_f", "rouge_su4_f"),
    ),
    "duc": Protocol(
        "DUC 2004, 100 words",
        {"words": 100},
        False,
        ("rouge1_recall", "rouge2_recall", "rouge4_recall", "rouge1_precision", "rouge1_f"),
    ),
}


class Benchmark:
    """Topics, split into sentences as `summarize` would split them."""

    def __init__(self, topics: Sequence[Topic]) -> None:
        self.names, self.protocol = [topic.name for topic in topics], PROTOCOLS[topics[0].corpus]
        self.collections = [Collection(topic.documents) for topic in topics]
        limit = self.protocol.budget.get("words")
        self._rouges = [Rouge(t.references, self.protocol.drop_stop_words, limit) for t in topics]
        self._scores: dict[tuple[int, ...], dict[str, float]] = {}

    @property
    def sentences(self) -> list[str]:
        """Of all topics in turn."""
        return [each.text for collection in self.collections for each in collection.sentences]

    def attach(self, embeddings: Mapping[str, Matrix]) -> None:
        """Take vectors for `sentences`, by kind."""
        ends = np.cumsum([len(collection) for collection in self.collections])
        for kind, vectors in embeddings.items():
            for collection, own in zip(self.collections, np.split(vectors, ends[:-1]), strict=True):
                collection.embeddings[kind] = own

    def summaries(self, settings: Summarization) -> list[list[int]]:
        """Under the protocol's budget, unless the settings have one."""
        if not any(getattr(settings, name) for name in BUDGETS):
            settings = settings.model_copy(update=self.protocol.budget)
        return [select(collection, settings) for collection in self.collections]

    def leads(self) -> list[list[int]]:
        """The baseline: the start of each topic's last document. ROUGE cuts off spare words."""
        (count,), leads = self.protocol.budget.values(), []
        for collection in self.collections:
            sources = [each.source for each in collection.sentences]
            leads.append(list(range(sources.index(sources[-1]), len(sources)))[:count])
        return leads

    def text(self, topic: int, summary: Sequence[int]) -> str:
        return "\n".join(self.collections[topic].sentences[number].text for number in summary)

    def score(self, summaries: Sequence[Sequence[int]]) -> list[dict[str, float]]:
        """Each topic's `METRICS`, from 0 to 100."""
        keys = [(topic, *summary) for topic, summary in enumerate(summaries)]
        for key in set(keys) - self._scores.keys():  # many settings give the same summary
            scores = self._rouges[key[0]].ngram_scores(self.text(key[0], key[1:])).values()
            values = (100 * value for score in scores for value in score)
            self._scores[key] = dict(zip(METRICS, values, strict=True))
        return [self._scores[key] for key in keys]
