"""ROUGE-1, -2, -4 and -SU4 (Lin 2004), as ROUGE-1.5.5 gives them with `-m -f A -p 0.5`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from emcomm.tasks.summarization import porter
from emcomm.tasks.summarization.word_lists import irregular_forms, stop_words

Grams = Iterable[tuple[str, ...]]
_LONGEST_WORD = 100


class Score(NamedTuple):
    recall: float
    precision: float
    f: float


def _ngrams(size: int, tokens: Sequence[str]) -> Grams:
    return zip(*(tokens[start:] for start in range(size)), strict=False)


def _skip_grams(tokens: Sequence[str]) -> Grams:
    yield from zip(tokens[:-1])  # the script leaves out the last unigram
    for distance in range(1, 6):
        yield from zip(tokens, tokens[distance:], strict=False)


VARIANTS: dict[str, Callable[[Sequence[str]], Grams]] = {
    **{f"rouge{size}": partial(_ngrams, size) for size in (1, 2, 4)},
    "rouge_su4": _skip_grams,
}


@lru_cache(1 << 16)
def _stem(token: str) -> str:
    if not 3 < len(token) <= _LONGEST_WORD:
        return token
    return irregular_forms().get(token) or porter.stem(token)


def _cut(text: str, words: int | None, size: int | None) -> bytes:
    lines, left = [], words or size or len(text) * 4
    for line in filter(None, text.encode(errors="replace").split(b"\n")):
        if left <= 0:
            break
        if words:
            # As in the script, a space at the start of a line counts as a word.
            parts = re.split(rb"\s+", line.rstrip()) if line.strip() else []
            lines.append(b" ".join(parts[:left]))
            left -= len(parts)
        else:
            lines.append(line[:left])
            left -= len(line)
    return b" ".join(lines)


class Rouge:
    """Scores summaries against one topic's references. Each text has a sentence per line.

    `drop_stop_words` is the script's `-s`, `words` its `-l` and `size` its `-b`.
    """

    def __init__(
        self,
        references: Sequence[str],
        drop_stop_words: bool = False,
        words: int | None = None,
        size: int | None = None,
    ) -> None:
        self._dropped = stop_words() if drop_stop_words else frozenset()
        self._limits = words, size
        self._references = [self._count(reference) for reference in references]

    def _count(self, text: str) -> dict[str, Counter[tuple[str, ...]]]:
        found = re.findall("[a-z0-9]+", _cut(text, *self._limits).lower().decode("latin-1"))
        tokens = [_stem(token) for token in found if token not in self._dropped]
        return {name: Counter(grams(tokens)) for name, grams in VARIANTS.items()}

    def __call__(self, summary: str) -> dict[str, Score]:
        scores = {}
        for name, grams in self._count(summary).items():
            wanted = [reference[name] for reference in self._references]
            hits = sum((grams & reference).total() for reference in wanted)
            due, given = sum(map(Counter.total, wanted)), grams.total() * len(wanted)
            scores[name] = Score(
                *(hits / (total or 1) for total in (due, given, (due + given) / 2))
            )
        return scores
