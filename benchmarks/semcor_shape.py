"""Writes made-up all-words data of SemCor's shape, to measure `emcomm wsd` at that size.

    python benchmarks/semcor_shape.py OUT [SCALE]
    /usr/bin/time emcomm wsd train OUT/train.data.xml [--vectors OUT/vectors.bin]

There are 226,000 instances of 22,000 lemmas with Zipf frequencies, in 33,000 senses and 37,000
sentences. Half the instances follow a word that tells their sense. SCALE multiplies the instances.
"""

import sys
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

INSTANCES, LEMMAS, SENSES, WORDS = 226_000, 22_000, 33_000, 45_000
IN_A_SENTENCE, WORDS_BETWEEN, DIMENSIONS = 6, 3, 300
PARTS = ("NOUN", "VERB", "ADJ", "ADV")


def spelt(number):
    return "".join("abcdefghijklmnopqrstuvwxyz"[number // 26**place % 26] for place in range(5))


def zipf(count):
    shares = 1 / np.arange(1, count + 1)
    return shares / shares.sum()


def inventory(random):
    """The lemma and the sense's number of each sense. Common lemmas have more, up to 50."""
    shares = np.arange(1, LEMMAS + 1) ** -0.6
    further = random.multinomial(SENSES - LEMMAS, shares / shares.sum()).clip(max=49)
    return [(lemma, sense) for lemma in range(LEMMAS) for sense in range(1 + further[lemma])]


def write(stem, senses, chosen, random):
    fillers = random.choice(WORDS, (len(chosen), WORDS_BETWEEN), p=zipf(WORDS)).tolist()
    with Path(f"{stem}.data.xml").open("w") as xml, Path(f"{stem}.gold.key.txt").open("w") as key:
        xml.write('<?xml version="1.0" encoding="UTF-8" ?>\n<corpus lang="en">\n<text id="d000">\n')
        for sentence, start in enumerate(range(0, len(chosen), IN_A_SENTENCE)):
            xml.write(f'<sentence id="d000.s{sentence:03}">\n')
            for place, number in enumerate(chosen[start : start + IN_A_SENTENCE]):
                (lemma, sense), words = senses[number], fillers[start + place]
                if random.random() < 0.5:
                    words[-1] = 1000 + number
                xml.writelines(f'<wf lemma="{w}" pos="X">{w}</wf>\n' for w in map(spelt, words))
                name, word = f"d000.s{sentence:03}.t{place:03}", spelt(lemma)
                attributes = f'id="{name}" lemma="{word}" pos="{PARTS[lemma % 4]}"'
                xml.write(f"<instance {attributes}>{word}</instance>\n")
                key.write(f"{name} {word}%{lemma % 4 + 1}:00:{sense:02}::\n")
            xml.write("</sentence>\n")
        xml.write("</text>\n</corpus>\n")


def main(out, scale=1):
    Path(out).mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    senses = inventory(random)
    lemmas, ranks = np.array(senses).T
    shares = 1 / (ranks + 1)
    shares *= zipf(LEMMAS)[lemmas] / np.bincount(lemmas, shares)[lemmas]
    further = random.choice(len(senses), int(INSTANCES * float(scale)) - len(senses), p=shares)
    write(f"{out}/train", senses, random.permutation([*range(len(senses)), *further]), random)
    write(f"{out}/test", senses, random.choice(len(senses), 7253, p=shares), random)
    vectors = KeyedVectors(DIMENSIONS)
    vectors.add_vectors([*map(spelt, range(WORDS))], random.normal(size=(WORDS, DIMENSIONS)))
    vectors.save_word2vec_format(f"{out}/vectors.bin", binary=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
