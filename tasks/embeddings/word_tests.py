"""Reads tests of word vectors: pairs with people's ratings, and analogies."""

import zlib
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.user_files import read_rows, read_text

Part = Literal["all", "validation", "test"]
MAX_BYTES = 32 << 20
STANDARD = {
    "wordsim353": "wordsim353.tsv",
    "simlex999": "simlex999.txt",
    "analogies": "questions-words.txt",
}
SIMILARITY = ("wordsim353", "simlex999")
_COLUMNS = {
    "word1": ("word 1", "word_1", "w1"),
    "word2": ("word 2", "word_2", "w2"),
    "rating": ("human (mean)", "simlex999", "similarity", "sim", "score"),
}


class WordTest(NamedTuple):
    name: str
    items: list[tuple[str, ...]]
    """Pairs of words, or analogies: the first is to the second as the third to the fourth."""
    ratings: list[float] | None = None
    """Of the pairs."""

    def part(self, part: Part) -> "WordTest":
        """Half of the items, by a hash of their last two words, whatever their order."""
        if part == "all":
            return self
        kept = [n for n, item in enumerate(self.items) if _half(item[-2:]) == part]
        ratings = None if self.ratings is None else [self.ratings[n] for n in kept]
        return WordTest(self.name, [self.items[n] for n in kept], ratings)


def _half(pair: Sequence[str]) -> Part:
    checksum = zlib.crc32(" ".join(sorted(map(str.lower, pair))).encode())
    return "test" if checksum % 2 else "validation"


def read_pairs(path: Path) -> WordTest:
    rows = list(read_rows(path, _COLUMNS, first_cell=r".+"))
    if not rows:
        raise EmcommError(f"{path}: no pairs of words")
    for row in rows:
        if not (row.cells["word1"] and row.cells["word2"]):
            raise row.fault("a word is missing")
    pairs: list[tuple[str, ...]] = [(row.cells["word1"], row.cells["word2"]) for row in rows]
    return WordTest(path.name, pairs, [row.number("rating") for row in rows])


def read_analogies(path: Path) -> WordTest:
    """word2vec's format: four words on a line. Lines that start with `:` or `#` are headings."""
    questions = []
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        words = line.replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not words or words[0][0] in ":#":
            continue
        if len(words) != 4:
            raise EmcommError(f"{path}, line {number}: expected four words, found {len(words)}")
        questions.append(tuple(words))
    if not questions:
        raise EmcommError(f"{path}: no analogies")
    return WordTest(path.name, questions)


def standard_test(name: str) -> WordTest:
    """From gensim's package, which takes a second to import and so is only looked into."""
    file = metadata.distribution("gensim").locate_file(f"gensim/test/test_data/{STANDARD[name]}")
    read = read_analogies if name == "analogies" else read_pairs
    return read(Path(str(file)))._replace(name=name)


def standard_tests() -> list[WordTest]:
    return list(map(standard_test, STANDARD))
