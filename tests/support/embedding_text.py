"""Made-up text whose structure any method of word vectors should find."""

import numpy as np

TOPICS, WORDS = 6, 8


def passages(count=1500, seed=0):
    """Each line keeps to the words of one topic: `t2w5` is word 5 of topic 2."""
    random = np.random.default_rng(seed)
    topics, words = random.integers(TOPICS, size=count), random.integers(WORDS, size=(count, 8))
    return [[f"t{t}w{w}" for w in line] for t, line in zip(topics, words, strict=True)]


def write_text(path, count=1500):
    path.write_text("".join(" ".join(line).capitalize() + ".\n" for line in passages(count)))
    return path
