"""The longest common subsequences that ROUGE-L counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

Sentences = Sequence[Sequence[str]]


def _places(sentence: Sequence[str]) -> dict[str, int]:
    """For each word, a bit for each place where it stands."""
    places: dict[str, int] = defaultdict(int)
    for place, word in enumerate(sentence):
        places[word] |= 1 << place
    return dict(places)


def _matched(
    reference: Sequence[str], sentence: Sequence[str], places: Mapping[str, int]
) -> Iterator[int]:
    """The reference's places in a longest common subsequence. Ties go as in ROUGE-1.5.5.

    A row of the usual table is one integer, with a 0 bit where the row grows (Hyyrö 2004).
    """
    ones = (1 << len(sentence)) - 1
    rows = [ones]
    for word in reference:
        matches = rows[-1] & places.get(word, 0)
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & ones)

    def length(row: int, column: int) -> int:
        return column - (rows[row] & ((1 << column) - 1)).bit_count()

    row, column = len(reference), len(sentence)
    left = length(row, column)
    while left:
        if reference[row - 1] == sentence[column - 1]:
            row, column, left = row - 1, column - 1, left - 1
            yield row
        elif length(row - 1, column) == left:
            row -= 1
        else:
            column -= 1


def union_hits(reference: Sentences, summary: Sentences) -> int:
    """Words of the reference that lie in a longest common subsequence of their sentence and one
    of the summary's. No word counts more often than the summary has it."""
    hits = Counter[str]()
    indexed = [(sentence, _places(sentence)) for sentence in summary]
    for own in reference:
        union = {place for sentence, places in indexed for place in _matched(own, sentence, places)}
        hits.update(own[place] for place in union)
    return (hits & Counter(word for sentence in summary for word in sentence)).total()
