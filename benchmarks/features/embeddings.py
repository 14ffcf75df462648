"""`emcomm embed`, on made-up text with English's frequencies, and on random vectors."""

from functools import partial
from pathlib import Path

from features.job import Bench, Job
from rivals import embeddings as rivals

WORDS, LINE = 50_000, 25
TRAININGS = {
    "skipgram": ({"epochs": 2}, "gensim, corpus_file", rivals.gensim_skipgram),
    "glove": ({"epochs": 5}, "glove-python", rivals.glove_python),
    "cw": ({"epochs": 1}, "plain PyTorch", rivals.plain_collobert_weston),
    "ppmi": ({}, "Counter and scikit-learn", rivals.plain_ppmi),
}


def _text(bench: Bench, tokens: int) -> Path:
    """Words drawn by Zipf's law, in the form that gensim needs: tokenised, a sentence per line."""
    import numpy as np

    if not (path := bench.inputs / f"zipf-{tokens}.txt").exists():
        chances = 1 / np.arange(2, WORDS + 2)
        size = tokens // LINE, LINE
        lines = np.random.default_rng(0).choice(WORDS, size, p=chances / chances.sum())
        path.write_text("".join(" ".join(f"w{word}" for word in line) + "\n" for line in lines))
    return path


def _vectors(bench: Bench, count: int) -> Path:
    """Our folder, with gensim's own file beside it. They have every word of the standard tests."""
    if not (folder := bench.inputs / f"vectors-{count}").exists():
        import numpy as np
        from gensim.models import KeyedVectors

        from emcomm.experiment.folder import Folder
        from emcomm.tasks.embeddings.word_tests import standard_tests
        from emcomm.tasks.text.vectors import Vectors, save_vectors

        tested = sorted({w.lower() for test in standard_tests() for i in test.items for w in i})
        words = tested + [f"w{number}" for number in range(count - len(tested))]
        random = np.random.default_rng(0)
        matrix = random.standard_normal((count, 100), np.float32)
        # Most analogies are made true, since a false one is quicker to rule out.
        for pair in sorted({item[:2] for item in standard_tests()[2].items}):
            first, second = (tested.index(word.lower()) for word in pair)
            matrix[second] = matrix[first] + matrix[-1] + 0.3 * matrix[second]
        keyed = KeyedVectors(100)
        keyed.add_vectors(words, matrix)
        keyed.save(f"{folder}.kv", separately=["vectors"])
        save_vectors(Folder(folder), Vectors(words, matrix), {})
    return folder


def train(method: str, bench: Bench) -> Job:
    from emcomm.tasks.embeddings import train_model
    from emcomm.tasks.embeddings.settings import resolve

    tokens = 1_000_000 if bench.large else 100_000
    text, (changed, rival, rival_call) = _text(bench, tokens), TRAININGS[method]
    settings = {"method": method, "threads": 1, "device": "cpu"} | changed
    # The rivals subsample as we do in a short text, where we leave more of it.
    resolved = resolve(settings, {"subsample": 100 / tokens})
    return Job(
        f"{tokens:,} tokens, epochs={resolved.epochs}",
        ["embed", "train", text, *(f"--{k}={v}" for k, v in settings.items()), "--out", "{out}"],
        lambda out: train_model(text, out=out, progress=False, **settings),
        rival,
        lambda out: rival_call(text, resolved),
    )


def evaluate(bench: Bench) -> Job:
    from emcomm.tasks import embeddings

    count = 100_000 if bench.large else 10_000
    folder, share = _vectors(bench, count), 10
    return Job(
        f"{count:,} words",
        ["embed", "evaluate", folder],
        lambda out: embeddings.evaluate(folder),
        "gensim",
        lambda out: rivals.gensim_analogies(f"{folder}.kv", share, out),
        1 / share,
    )


def neighbors(bench: Bench) -> Job:
    from emcomm.tasks import embeddings

    count = 1_000_000 if bench.large else 10_000
    folder = _vectors(bench, count)
    return Job(
        f"{count:,} words",
        ["embed", "neighbors", folder, "king"],
        lambda out: embeddings.neighbors(folder, "king"),
        "gensim, memory-mapped",
        lambda out: rivals.gensim_neighbors(f"{folder}.kv", "king"),
    )


def disentangle(bench: Bench) -> Job:
    from emcomm.analysis.embeddings.disentangled_vectors import disentangle_vectors

    count = 100_000 if bench.large else 10_000
    folder = _vectors(bench, count)
    return Job(
        f"{count:,} words",
        ["embed", "disentangle", folder, "--words", count, "--device", "cpu", "--out", "{out}"],
        lambda out: disentangle_vectors(folder, words=count, device="cpu", out=out, progress=False),
    )


FEATURES = {f"embed-{method}": partial(train, method) for method in TRAININGS} | {
    "embed-evaluate": evaluate,
    "embed-neighbors": neighbors,
    "embed-disentangle": disentangle,
}
