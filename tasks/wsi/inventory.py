"""A word's senses in a corpus, each with what a lexicographer needs to recognise it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from emcomm.experiment.arrays import Flags
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.documents import Paths
from emcomm.tasks.text.reading import rereadable
from emcomm.tasks.text.senses import Instance
from emcomm.tasks.text.tokens import has_chinese, tokenise
from emcomm.tasks.text.vectors import Vectors
from emcomm.tasks.wsi.chance import ChanceTest, compare_with_chance
from emcomm.tasks.wsi.concordance import Occurrences, find_occurrences
from emcomm.tasks.wsi.corpus_files import find_instance_files
from emcomm.tasks.wsi.induction import Induced, Senses, find_senses
from emcomm.tasks.wsi.semeval import read_any_instances
from emcomm.tasks.wsi.settings import Induction
from emcomm.tasks.wsi.sources import prepare
from emcomm.tasks.wsi.substitutes import probabilities

_TELLING_WORDS = 8
_EXAMPLE_LENGTHS = range(40, 240)


class Entry(NamedTuple):
    sense: int
    """From 1, the commonest first."""
    share: float
    instances: int
    words: list[str]
    """Context words that set it apart from the other senses."""
    substitutes: list[str]
    """With an encoder."""
    examples: list[Instance]


class Inventory(NamedTuple):
    word: str
    occurrences: int
    """In the whole corpus. `senses` has a sample of them."""
    senses: Senses
    entries: list[Entry]
    notes: list[str]
    chance: ChanceTest | None
    """None if one sense was found."""


def _occurrences(word: str, corpus: Paths, settings: Induction) -> tuple[Occurrences, bool]:
    """And whether the corpus is plain text, not files of instances."""
    if not (tables := find_instance_files(corpus, settings)):
        sampling = settings.sample, settings.language, settings.seed
        return find_occurrences([word], corpus, *sampling, settings)[word], True
    marked = [
        Instance(each.id, word, each.left, each.target, each.right, each.labels)
        for file in tables
        for each in read_any_instances(file, settings.encoding)
        if word.lower() in (each.lemma.lower(), each.word.lower())
    ]
    chosen = np.random.default_rng(settings.seed).permutation(len(marked))[: settings.sample]
    return Occurrences([marked[number] for number in sorted(chosen)], len(marked)), False


def _is_telling(word: str) -> bool:
    """Neither a number nor an initial. One Chinese character can be a word."""
    is_long_enough = len(word) > 1 or has_chinese(word)
    return is_long_enough and not any(map(str.isdigit, word))


def _context_words(instances: Sequence[Instance], window: int) -> tuple[Any, list[str]]:
    """Sparse `[instances, words]`: which of the words that recur are in each window."""
    own = {each.target.lower() for each in instances}
    windows = [{*tokenise(e.left)[-window:], *tokenise(e.right)[:window]} - own for e in instances]
    counts = Counter(word for words in windows for word in words if _is_telling(word))
    columns = {word: n for n, word in enumerate(sorted(w for w in counts if counts[w] > 1))}
    places = [(row, columns[w]) for row, words in enumerate(windows) for w in words if w in columns]
    entries = np.ones(len(places)), np.array(places, int).reshape(-1, 2).T
    return sparse.csr_array(entries, (len(instances), len(columns))), list(columns)


def telling_words(presence: Any, words: Sequence[str], inside: Flags) -> list[str]:
    """By Dunning's log-likelihood ratio against the other instances, if there are any.

    It is weighed by the log of the lift, or the function words of a sense's genre would lead.
    """
    here, everywhere = presence[inside].sum(0), presence.sum(0)
    strength = here
    if not inside.all():
        expected = everywhere * inside.mean()
        ratio = special.kl_div(here, expected)
        ratio += special.kl_div((everywhere - here).clip(0), everywhere - expected)
        elsewhere = (everywhere - here + 1) / (~inside).sum()
        lift = np.log((here / inside.sum() / elsewhere).clip(1.01))
        strength = ratio * lift * (here > expected)
    best = np.argsort(-strength, kind="stable")[:_TELLING_WORDS]
    return [words[column] for column in best if strength[column] > 0]


def _examples(senses: Senses, inside: Flags, count: int) -> list[Instance]:
    """The nearest to the sense's centre, each text once, and those of a readable length first."""
    nearness = senses.points @ senses.points[inside].mean(0)
    ranked = [senses.instances[row] for row in np.argsort(-nearness, kind="stable") if inside[row]]
    distinct: dict[str, Instance] = {}
    for instance in sorted(ranked, key=lambda each: len(each.text) not in _EXAMPLE_LENGTHS):
        distinct.setdefault(instance.text, instance)
    return list(distinct.values())[:count]


def take_inventory(
    word: str, corpus: Paths, settings: Induction, examples: int = 3, progress: bool = False
) -> Inventory:
    """`corpus` is documents, records and folders of them, or files of instances."""
    if not tokenise(word := word.strip()) or not word.isprintable():
        raise EmcommError(f"{word[:40]!r} is not a word")
    if settings.corpus:
        raise EmcommError("name the corpus after the word, not as the setting `corpus`")
    with rereadable(corpus) as paths:
        (instances, total), is_text = _occurrences(word, paths, settings)
        if not instances:
            raise EmcommError(f"{word[:40]!r} does not occur in the corpus")
        source = prepare({word: instances}, settings, paths if is_text else None, progress)
    senses = find_senses(instances, source, settings)
    context = _context_words(instances, max(settings.window, 10))
    proposed = (
        None if isinstance(source, Vectors) else probabilities(source[word], instances, settings)
    )
    if proposed:
        whole = [column for column, each in enumerate(proposed[1]) if each.isalpha()]
        proposed = proposed[0][:, whole], [proposed[1][column] for column in whole]
    entries, nearest = [], senses.weights.argmax(1)
    for sense in range(senses.weights.shape[1]):
        inside = nearest == sense
        words = (
            telling_words(*context, inside),
            telling_words(*proposed, inside) if proposed else [],
        )
        size = float(inside.mean()), int(inside.sum())
        entries.append(Entry(sense + 1, *size, *words, _examples(senses, inside, examples)))
    notes = Induced(settings, {word: senses}).notes
    chance = compare_with_chance(senses, source, settings)
    if chance:
        notes.insert(0, chance.note)
    return Inventory(word, total, senses, entries, notes, chance)
