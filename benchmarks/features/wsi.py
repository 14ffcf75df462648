"""`emcomm wsi`, on made-up text in which each sentence keeps to one of a few topics."""

import json
from collections.abc import Iterator
from pathlib import Path

from features.job import Bench, Job

WORDS, TOPICS, PER_LEMMA = 20_000, 5, 100
ENCODER = "google-bert/bert-base-uncased"
ENGLISH = "the of and to in was that for with water money house year people time work book hand"


def _sentences(count: int, length: int = 30) -> Iterator[list[str]]:
    import numpy as np

    random, chances = np.random.default_rng(0), 1 / np.arange(2, WORDS // TOPICS + 2)
    ranks = random.choice(len(chances), (count, length), p=chances / chances.sum())
    topics = np.where(random.random(ranks.shape) < 0.7, np.arange(count)[:, None] % TOPICS, 0)
    return ([f"w{word}" for word in row] for row in (ranks * TOPICS + topics).tolist())


def _vectors(bench: Bench) -> Path:
    if not (folder := bench.inputs / "wsi-vectors").exists():
        import numpy as np

        from emcomm.experiment.folder import Folder
        from emcomm.tasks.text.vectors import Vectors, save_vectors

        matrix, contexts = np.random.default_rng(0).standard_normal((2, WORDS, 100), np.float32)
        matrix += 0.3 * matrix[np.arange(WORDS) % TOPICS]
        words = [f"w{number}" for number in range(WORDS)]
        save_vectors(Folder(folder), Vectors(words, matrix, contexts / 10), {})
    return folder


def _instances(bench: Bench, count: int, english: bool = False) -> Path:
    """An encoder is given real words, since it would cut made-up ones into many pieces."""
    if not (path := bench.inputs / f"wsi-{count}-{english}.jsonl").exists():
        lines, real = [], ENGLISH.split()
        for number, words in enumerate(_sentences(count)):
            words = [f"w{number // PER_LEMMA}", *words[: 15 + number % 16]]
            lemma, *words = [real[int(w[1:]) % len(real)] for w in words] if english else words
            sides = {"left": " ".join(words[:12]), "right": " ".join(words[12:])}
            lines.append(json.dumps({"lemma": lemma, "target": lemma} | sides))
        path.write_text("\n".join(lines))
    return path


def _key(bench: Bench, count: int, seed: int, labels: int) -> Path:
    if not (path := bench.inputs / f"wsi-{count}-{seed}.key").exists():
        import random

        draw, lines = random.Random(seed), []
        for number in range(count):
            senses = draw.sample(range(7), draw.randint(1, labels))
            graded = " ".join(f"{sense}/{draw.randint(1, 4 * labels)}" for sense in senses)
            lines.append(f"w{number // PER_LEMMA} {number} {graded}\n")
        path.write_text("".join(lines))
    return path


def ice(bench: Bench) -> Job:
    from rivals import plain_wsi

    from emcomm.tasks import wsi
    from emcomm.tasks.text.vector_sources import load_vectors

    count, share = (47_000, 0.1) if bench.large else (500, 1.0)
    data, part, vectors = (
        _instances(bench, count),
        _instances(bench, int(count * share)),
        _vectors(bench),
    )
    return Job(
        f"{count:,} instances",
        ["wsi", "induce", data, "--vectors", vectors, "--out", "{out}"],
        lambda out: wsi.induce(data, vectors=vectors, out=out),
        "NumPy and scikit-learn",
        lambda out: plain_wsi.ice(part, load_vectors(vectors)),
        share,
    )


def substitutes(bench: Bench) -> Job:
    """Time is in proportion to the instances, so the large job is kept short."""
    from rivals import plain_wsi

    from emcomm.tasks import wsi

    count = 100 if bench.large else 10
    data = _instances(bench, count, english=True)
    options = ["--encoder", ENCODER, "--device", "cpu", "--set", "cache=false"]
    return Job(
        f"{count:,} instances, BERT-base",
        ["wsi", "induce", data, *options, "--out", "{out}"],
        lambda out: wsi.induce(data, encoder=ENCODER, device="cpu", cache=False, out=out),
        "transformers and scikit-learn",
        lambda out: plain_wsi.substitutes(data, ENCODER),
    )


def score(bench: Bench) -> Job:
    from rivals import plain_wsi

    from emcomm.tasks import wsi

    count, share = (47_000, 0.1) if bench.large else (500, 1.0)
    keys, parts = (
        [_key(bench, n, 0, 2), _key(bench, n, 1, 3)] for n in (count, int(count * share))
    )
    return Job(
        f"{count:,} instances",
        ["wsi", "score", *keys],
        lambda out: wsi.score(*keys),
        "plain Python",
        lambda out: plain_wsi.score(*parts),
        share,
    )


def senses(bench: Bench) -> Job:
    from rivals import plain_wsi

    from emcomm.analysis.senses.inventory import word_senses
    from emcomm.tasks.text.vector_sources import load_vectors

    lines, word, vectors = 500_000 if bench.large else 2000, "w100", _vectors(bench)
    if not (corpus := bench.inputs / f"wsi-corpus-{lines}.txt").exists():
        text = "".join(
            " ".join(words).capitalize() + ".\n" for words in _sentences(min(lines, 50_000))
        )
        corpus.write_text(text * max(lines // 50_000, 1))
    return Job(
        f"{30 * lines:,} tokens",
        ["wsi", "senses", word, corpus, "--vectors", vectors, "--out", "{out}"],
        lambda out: word_senses(word, corpus, vectors=vectors, out=out, progress=False),
        "re and scikit-learn",
        lambda out: plain_wsi.senses(word, corpus, load_vectors(vectors), out),
    )


FEATURES = {
    "wsi-induce": ice,
    "wsi-substitutes": substitutes,
    "wsi-score": score,
    "wsi-senses": senses,
}
