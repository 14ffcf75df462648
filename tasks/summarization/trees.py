"""Binary trees over a sentence's words, from spaCy's dependency parses."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.text.spacy_models import load_spacy

LONGEST = 100
"""Words. The rest of a longer sentence is left out."""


class Tree(NamedTuple):
    leaves: list[int]
    """Each word's row among the word vectors."""
    merges: list[tuple[int, int]]
    """Left and right. Leaves are numbered from 0, and then each merge takes the next number."""


def binarise(heads: Sequence[int], rows: Sequence[int]) -> Tree:
    """Merge each head with its dependents, nearest first. A root is its own head.

    Words whose row is -1 are dropped, and several roots are merged from left to right.
    """
    kept = [word for word, row in enumerate(rows) if row >= 0]
    leaves = {word: number for number, word in enumerate(kept)}
    merges: list[tuple[int, int]] = []
    dependents: dict[int, list[int]] = {}
    for word, head in enumerate(heads):
        dependents.setdefault(-1 if head == word else head, []).append(word)

    def phrase(head: int) -> int | None:
        node = leaves.get(head)
        for word in sorted(dependents.get(head, ()), key=lambda word: abs(word - head)):
            part = phrase(word)
            if node is None or part is None:
                node = part if node is None else node
            else:
                merges.append((part, node) if word < head else (node, part))
                node = len(kept) + len(merges) - 1
        return node

    phrase(-1)
    return Tree([rows[word] for word in kept], merges)


def parse(sentences: Sequence[str], parser: str, row: Callable[[str], int]) -> Iterator[Tree]:
    """`row` finds a word's vector. Punctuation is dropped."""
    pipeline = load_spacy(parser, ("tagger", "attribute_ruler", "lemmatizer", "ner"))
    if not pipeline.has_pipe("parser"):
        raise EmcommError(f"{parser} has no dependency parser")
    starts = (pipeline.make_doc(each[: 20 * LONGEST])[:LONGEST].text for each in sentences)
    for words in pipeline.pipe(starts, batch_size=64):
        rows = [-1 if word.is_punct else row(word.text) for word in words]
        yield binarise([word.head.i for word in words], rows)
