"""Chooses a collection's sentences, in memory that does not grow with their square."""

import re
from collections.abc import Callable
from itertools import groupby

import numpy as np

from emcomm.experiment.arrays import Floats
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.summarization.collection import Collection, Indices, Matrix, NoSummaryError
from emcomm.tasks.summarization.measures import similarity, unit_terms
from emcomm.tasks.summarization.objective import Objective, lazy_greedy
from emcomm.tasks.summarization.readability import are_opinions, introductions, reading_costs
from emcomm.tasks.summarization.settings import DEFAULT_SENTENCES, Summarization

MAX_WEIGHTS = 1 << 26
"""Of the objective. Candidates beyond them are left out, those that cover least first."""
_HEADING_OR_ROW = re.compile(r"#+ |\| ")
_ROWS_AT_ONCE = 512
_MEDOID_ROUNDS = 5


def _budget(text: Collection, settings: Summarization) -> tuple[Indices, int]:
    """Each sentence's cost, and what may be spent."""
    if settings.words:
        unit, costs, budget = "words", text.words, settings.words
    elif settings.bytes:
        sizes = [len(each.text.encode(errors="replace")) + 1 for each in text.sentences]
        unit, costs, budget = "bytes", np.array(sizes), settings.bytes
    else:
        return np.ones(len(text), np.int64), settings.sentences or DEFAULT_SENTENCES
    if costs.min() > budget:
        raise NoSummaryError(f"no sentence fits in {budget} {unit}; the shortest has {costs.min()}")
    return costs, budget


def _is_markup(sentence: str) -> bool:
    return "| |" in sentence or bool(_HEADING_OR_ROW.match(sentence))


def _candidates(text: Collection, costs: Indices, budget: int, min_words: int) -> Indices:
    is_markup = np.array([_is_markup(each.text) for each in text.sentences])
    fits = costs <= budget
    is_proper = fits & (text.words >= min_words) & ~is_markup
    needed = 1 if np.ptp(costs) else min(budget // costs[0], len(text))
    return np.flatnonzero(is_proper if is_proper.sum() >= needed else fits)


def medoids(weights: Matrix, count: int, random: np.random.Generator) -> Indices:
    """k-medoids, on a square matrix of similarities."""
    centres = random.permutation(len(weights))[:count]
    for _ in range(_MEDOID_ROUNDS):
        labels = weights[centres].argmax(0)
        within = (weights * (labels[:, None] == labels)).sum(1)
        order = np.lexsort((-within, labels))
        earlier, centres = centres, order[np.unique(labels[order], return_index=True)[1]]
        if np.array_equal(earlier, centres):
            break
    return centres


def _blocks(rows: Indices) -> list[Indices]:
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def _earliness(text: Collection, candidates: Indices) -> Floats:
    """1, 1/2, 1/3, ... down each document."""
    sources = groupby(text.sentences[each].source for each in candidates.tolist())
    return np.array([1 / place for _, run in sources for place, _ in enumerate(run, 1)])


def build_objective(
    text: Collection, candidates: Indices, expected: float, settings: Summarization
) -> tuple[Objective, Indices, Floats]:
    """F for a summary of about `expected` sentences, the candidates that it keeps, and what the
    search divides their gains by."""
    random = np.random.default_rng(settings.seed)
    columns = np.sort(random.permutation(len(text))[: settings.sample])
    compare = similarity(text, columns, settings)
    square = compare(columns)
    caps = square.mean(0) * np.float32(settings.alpha or 2 * expected)
    lead = settings.lead * _earliness(text, candidates)
    divisors, introduces = _divisors(text, candidates, settings), np.zeros(len(candidates), bool)
    documents = len({each.source for each in text.sentences})
    if settings.readable and not are_opinions(text):
        divisors *= reading_costs(text, candidates)
        introduces[introductions(text, candidates)] = True

    def compared(rows: Indices) -> Matrix:
        return square[rows] if len(columns) == len(text) else compare(rows)

    if len(candidates) > (most := MAX_WEIGHTS // len(columns)):
        if expected > most / 2:
            raise EmcommError(f"a summary of so much text is limited to {most // 2:,} sentences")
        alone = [np.minimum(compared(rows), caps).sum(1) for rows in _blocks(candidates)]
        worth = np.concatenate(alone) * (1 + lead) / divisors
        worth[introduces] += worth.max() / documents
        kept = np.sort(np.argpartition(-worth, most)[:most])
        candidates, lead = candidates[kept], lead[kept]
        divisors, introduces = divisors[kept], introduces[kept]

    count = max(round(settings.clusters * len(columns)), 1)
    centres = medoids(square, count, random) if settings.diversity else np.zeros(1, np.int64)
    weights = np.empty((len(candidates), len(columns)), np.float32)
    clusters, coverage = np.empty(len(candidates), np.int64), np.empty(len(candidates))
    for rows in _blocks(np.arange(len(candidates))):
        weights[rows] = block = compared(candidates[rows])
        clusters[rows] = block[:, centres].argmax(1)
        coverage[rows] = np.minimum(block, caps).sum(1)
    rewards = weights.mean(1).astype(np.float64)
    bonuses = lead * coverage
    if introduces.any():  # a lone document's introduction gains as much as any other sentence
        best = (coverage / divisors).max()
        bonuses[introduces] += best * divisors[introduces] / documents
    objective = Objective(weights, caps, clusters, rewards, settings.diversity, bonuses)
    return objective, candidates, divisors


def _divisors(text: Collection, candidates: Indices, settings: Summarization) -> Floats:
    usual = 0.3 if settings.words or settings.bytes else 0
    exponent = usual if settings.cost_exponent is None else settings.cost_exponent
    return text.words[candidates].astype(np.float64) ** exponent


def _repeats(text: Collection, candidates: Indices, limit: float) -> Callable[[int], Indices]:
    terms = unit_terms(text.terms)[candidates]

    def repeats(chosen: int) -> Indices:
        own, span = np.zeros(terms.shape[1], np.float32), slice(*terms.indptr[chosen : chosen + 2])
        own[terms.indices[span]] = terms.data[span]
        return np.flatnonzero(terms @ own > limit + 1e-4)  # so that rounding cannot pass 1

    return repeats


def select(text: Collection, settings: Summarization) -> list[int]:
    """The summary's sentences, in their order. `text` must hold the embeddings that it needs."""
    costs, budget = _budget(text, settings)
    chosen = _candidates(text, costs, budget, settings.min_words)
    if costs[chosen].sum() > budget:
        expected = max(budget / costs[chosen].mean(), 1)
        objective, kept, divisors = build_objective(text, chosen, expected, settings)
        rules = divisors, _repeats(text, kept, settings.max_overlap)
        chosen = kept[lazy_greedy(objective, costs[kept], budget, *rules)]
    return sorted(chosen.tolist())
