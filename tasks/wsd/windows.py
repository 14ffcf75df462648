"""The tokens around each target, as a matrix of numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from emcomm.experiment.arrays import Ints
from emcomm.tasks.text.instances import Instance
from emcomm.tasks.text.tokens import WORD

PADDING = 0
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_TOKEN = re.compile(rf"{WORD.pattern}|[^\w\s]")
_LETTERS_A_TOKEN = 12


class Windows(NamedTuple):
    words: list[str]
    """The token for each number. `PADDING` is the empty text."""
    sides: Ints
    """`[2, instances, width]`, left and right. Each side runs from afar towards the target."""


def context_tokens(text: str, punctuation: bool) -> list[str]:
    """Lower case, with every number as `0`. Punctuation is a strong cue beside a target."""
    # Senseval-3 is tokenised, and users' text is not.
    text = unicodedata.normalize("NFC", text).lower().replace("\u2019", "'").replace(" n't", "n't")
    return (_TOKEN if punctuation else WORD).findall(_NUMBER.sub("0", text))


def windows(instances: Sequence[Instance], width: int, punctuation: bool = True) -> Windows:
    numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": PADDING})
    sides = np.zeros((2, len(instances), width), np.int64)
    reach = (width + 2) * _LETTERS_A_TOKEN
    for row, instance in enumerate(instances):
        left = context_tokens(instance.left[-reach:], punctuation)[-width:]
        right = context_tokens(instance.right[:reach], punctuation)[:width][::-1]
        sides[0, row, width - len(left) :] = list(map(numbers.__getitem__, left))
        sides[1, row, width - len(right) :] = list(map(numbers.__getitem__, right))
    return Windows(list(numbers), sides)
