"""Made-up sentences whose sense is known, and word vectors that know their synonyms."""

import csv
import random

import numpy as np

from emcomm.tasks.wsd import Instance

CUES = {
    ("bank.n", "finance"): ["money", "loan", "cash", "credit"],
    ("bank.n", "river"): ["water", "shore", "fish", "stream"],
    ("bat.n", "club"): ["ball", "hit", "pitch", "wicket"],
    ("bat.n", "animal"): ["cave", "wing", "night", "roost"],
}
FILLERS = ["the", "a", "of", "and", "was", "in"]


def examples(count, seed=0, cues=slice(3)):
    """Each has one telling word. Training sets lack the last cue of each sense."""
    draw, made = random.Random(seed), []
    for number in range(count):
        lemma, sense = list(CUES)[number % len(CUES)]
        words = [draw.choice(CUES[lemma, sense][cues]), *draw.choices(FILLERS, k=5)]
        draw.shuffle(words)
        left, right = " ".join(words[:3]) + " ", " " + " ".join(words[3:])
        made.append(Instance(f"i{number}", lemma, left, lemma[:-2], right, (sense,)))
    return made


def write_csv(path, instances):
    rows = [
        (i.id, i.lemma, f"{i.left}[{i.target}]{i.right}", "|".join(i.labels)) for i in instances
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "lemma", "text", "sense"), *rows])
    return path


def write_vectors(path, dimensions=12):
    draw, lines = np.random.default_rng(0), []
    for synonyms in [*CUES.values(), *([word] for word in FILLERS)]:
        centre = draw.normal(size=dimensions)
        for word in synonyms:
            vector = centre + draw.normal(0, 0.1, dimensions)
            lines.append(" ".join([word, *map("{:.3f}".format, vector)]))
    path.write_text("\n".join(lines) + "\n")
    return path
