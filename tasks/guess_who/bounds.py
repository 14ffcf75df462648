"""The most that any pair can score with discrete messages."""

from math import comb


def cell_bound(portraits: int, candidates: int, cells: int) -> float:
    """When answers can only tell which of some cells a portrait is in.

    The asker wins once for each cell that holds a candidate, and equal cells are best.
    """
    size, larger = divmod(portraits, cells)
    sets = comb(portraits, candidates)
    missed = (cells - larger) * comb(portraits - size, candidates)
    missed += larger * comb(max(0, portraits - size - 1), candidates)
    return (cells * sets - missed) / (sets * candidates)


def accuracy_bound(
    portraits: int, candidates: int, questions: int, words: int, stateful: bool
) -> float:
    """A portrait's answers form a code: a bit for each word or, if the answerer remembers, for
    each sequence of words. A stateless answerer reaches the bound if there are as many questions
    as words, or one fewer than candidates; otherwise it may be out of reach."""
    bits = sum(words**length for length in range(1, questions + 1)) if stateful else words
    cells = min(portraits, 2 ** min(bits, portraits.bit_length()))
    return min(cell_bound(portraits, candidates, cells), float(2**questions / candidates))
