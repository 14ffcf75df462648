"""The stems of a passage's words, found in arrays of characters, which beats a regex."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from emcomm.tasks.text.tokens import WORD

LETTERS = 5
_LETTERS_A_WORD = 6
_AT_ONCE = 256
_MULTIPLIER = np.uint32(0x01000193)


def _stems(texts: Sequence[str], count: int, from_end: bool) -> npt.NDArray[np.uint32]:
    # A blank before and some after each text keep its words from running into the next.
    padded = [f" {unicodedata.normalize('NFC', text).lower()}{' ' * LETTERS}" for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    in_words = np.zeros(int(codes.max()) + 1, np.bool_)
    in_words[codes] = True
    present = np.flatnonzero(in_words).tolist()
    in_words[present] = [bool(WORD.fullmatch(f"a{code:c}")) for code in present]
    is_letter = in_words.take(codes)
    starts = np.flatnonzero(is_letter[1:] > is_letter[:-1]) + 1
    hashes, goes_on = np.zeros(len(starts), np.uint32), np.ones(len(starts), np.bool_)
    for offset in range(LETTERS):
        goes_on &= is_letter[offset:].take(starts)
        hashes = (hashes ^ codes[offset:].take(starts) * goes_on) * _MULTIPLIER
    bounds = starts.searchsorted(np.cumsum([0, *map(len, padded)]))[:, None]
    ranks = np.arange(count)
    places = bounds[1:] - 1 - ranks if from_end else bounds[:-1] + ranks
    is_own = ranks < np.diff(bounds, axis=0)
    return np.asarray(np.append(hashes, np.uint32(0)).take(places, mode="clip") * is_own)


def stems(texts: Sequence[str], count: int, from_end: bool) -> npt.NDArray[np.uint32]:
    """`[texts, count]`: a hash of the first letters of each word, from one end. 0 past the last."""
    reach = count * _LETTERS_A_WORD
    cut = [text[-reach:] if from_end else text[:reach] for text in texts]
    chunks = (cut[first : first + _AT_ONCE] for first in range(0, len(cut), _AT_ONCE))
    return np.concatenate([_stems(chunk, count, from_end) for chunk in chunks])
