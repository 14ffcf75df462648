"""Text as word numbers in a temporary file, so that memory does not grow with its length."""

import itertools
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import numpy.typing as npt

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.embeddings.settings import Embedding
from emcomm.tasks.text.documents import Paths
from emcomm.tasks.text.reading import read_texts
from emcomm.tasks.text.tokens import tokenise, tokenise_lines

Ids = npt.NDArray[np.int32]
BREAK = -1
"""Stands between passages. No window reaches across it."""
MAX_DIFFERENT_WORDS = 20_000_000
_PIECE = 1000
_BLOCK = 1000 * _PIECE
_RARE = -2
_NEVER_THINNED = 100


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    """The most frequent first."""
    counts: npt.NDArray[np.int64]
    file: IO[bytes]
    """Of int32. Whoever made the corpus closes it."""

    def read(self, start: int = 0, count: int | None = None) -> Ids:
        self.file.seek(4 * start)
        return np.frombuffer(self.file.read(-1 if count is None else 4 * count), np.int32)

    @property
    def length(self) -> int:
        return self.file.seek(0, 2) // 4

    def blocks(self, size: int = _BLOCK) -> Iterator[Ids]:
        return (self.read(start, size) for start in range(0, self.length, size))

    def shuffled_blocks(self, random: np.random.Generator) -> Iterator[Ids]:
        """Short pieces in a random order, so that the last file does not weigh the most."""
        starts = _PIECE * random.permutation(-(-self.length // _PIECE))
        for some in np.array_split(starts, self.length // _BLOCK + 1):
            yield np.concatenate([np.append(self.read(s, _PIECE), np.int32(BREAK)) for s in some])

    def thinned_above(self, share: float) -> float:
        """The threshold of subsampling, raised where it would leave little of a short text."""
        share = share and max(share, _NEVER_THINNED / float(self.counts.sum()))
        return share if share < 1 else 0

    def survivors(
        self, ids: Ids, share: float, random: np.random.Generator
    ) -> npt.NDArray[np.bool]:
        """Which tokens word2vec's subsampling keeps. It keeps every break."""
        ratio = (self.thinned_above(share) or 1) * self.counts.sum() / self.counts
        return np.asarray(random.random(len(ids)) < np.append(ratio**0.5 + ratio, 1)[ids])


def read_passages(paths: Paths, settings: Embedding) -> Iterator[list[str]]:
    for _, block, _, _ in read_texts(paths, settings):
        if settings.passage == "line":
            yield from tokenise_lines(block)
        else:
            yield from filter(None, map(tokenise, re.split(r"\n\s*\n", block)))


def _number(passages: Iterable[Sequence[str]], file: IO[bytes]) -> list[str]:
    """Write each token's number, in order of first appearance. Number 0 is a break."""
    numbers = defaultdict[str, int](itertools.count(1).__next__, {"": 0})
    tokens = itertools.chain.from_iterable(map(itertools.chain, passages, itertools.repeat([""])))
    stream = map(numbers.__getitem__, tokens)
    while len(block := np.fromiter(itertools.islice(stream, _BLOCK), np.int32)):
        file.write(block.data)
        if len(numbers) > MAX_DIFFERENT_WORDS:
            raise EmcommError(f"the text has more than {MAX_DIFFERENT_WORDS:,} different words")
    return list(numbers)


def encode(passages: Iterable[Sequence[str]], settings: Embedding, file: IO[bytes]) -> Corpus:
    """Count the words, and write the text to `file` without the rare ones."""
    with tempfile.TemporaryFile() as draft:
        words = _number(passages, draft)
        whole = Corpus(words, np.zeros(len(words), np.int64), draft)
        for block in whole.blocks():
            np.add.at(whole.counts, block, 1)
        whole.counts[0] = 0
        if not whole.counts.any():
            raise EmcommError("the text has no words")
        kept = np.argsort(-whole.counts, kind="stable")[: settings.max_words]
        kept = kept[whole.counts[kept] >= settings.min_count]
        if len(kept) < 2:
            raise EmcommError(
                f"the text has {whole.counts.sum():,} words, and fewer than two of them occur "
                f"{settings.min_count} times or more; give more text, or a lower min_count"
            )
        renumbered = np.full(len(words), _RARE, np.int32)
        renumbered[0], renumbered[kept] = BREAK, np.arange(len(kept))
        has_pairs = False
        for block in whole.blocks():
            ids = (ids := renumbered[block])[ids != _RARE]
            has_pairs = has_pairs or bool((np.minimum(ids[1:], ids[:-1]) != BREAK).any())
            file.write(ids.data)
    if not has_pairs:
        raise EmcommError(
            f"no {settings.passage} has two words that are frequent enough to learn; "
            "for text with a word on each line, set passage=paragraph"
        )
    return Corpus([words[number] for number in kept], whole.counts[kept], file)
