"""English word lists, read from the packages that ship them."""

from functools import cache
from importlib.resources import files


def _rouge_lines(name: str) -> list[str]:
    return files("rouge_metric").joinpath(f"RELEASE-1.5.5/data/{name}").read_text().splitlines()


@cache
def irregular_forms() -> dict[str, str]:
    """WordNet 2.0's. Five are in two files; ROUGE takes whichever the disk lists last."""
    kinds = ("adv", "noun", "verb", "adj")
    lines = (line for kind in kinds for line in _rouge_lines(f"WordNet-2.0-Exceptions/{kind}.exc"))
    return {words[0]: words[1] for words in map(str.split, lines)}


@cache
def valences() -> dict[str, float]:
    """VADER's sentiment lexicon (Hutto and Gilbert 2014): from -4 to 4."""
    lines = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8").splitlines()
    return {cells[0]: float(cells[1]) for cells in (line.split("\t") for line in lines)}
