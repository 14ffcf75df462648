"""Sense disambiguation, beside plain scikit-learn, PyTorch and transformers."""

import csv
from pathlib import Path

from features.job import Bench, Job, UnavailableError
from rivals import plain_wsd

_SMALL, _LARGE = 600, 60_000
"""Instances. Senseval's training sets have about 6,000."""
_RIVAL_SHARE = 0.1
_ENCODER = "FacebookAI/roberta-base"


def _instances(bench: Bench, count: int) -> Path:
    """Senseval-3's training set as CSV, repeated under new lemmas."""
    from emcomm.tasks.wsd.senseval import find_samples

    if not (path := bench.inputs / f"senses-{count}.csv").exists():
        if not (bench.data and (samples := find_samples(bench.data / "senseval"))):
            raise UnavailableError("needs Senseval")
        originals = samples["senseval3"].training
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "lemma", "left", "target", "right", "sense"])
            for number in range(count):
                each, copy = originals[number % len(originals)], number // len(originals)
                names = f"i{number}", f"{copy}{each.lemma}"
                writer.writerow([*names, each.left, each.target, each.right, each.labels[0]])
    return path


def _sized(bench: Bench) -> tuple[str, Path, Path, float]:
    """The size in words, the file, the part of it that a rival gets, and that part's share."""
    count, share = (_LARGE, _RIVAL_SHARE) if bench.large else (_SMALL, 1)
    files = _instances(bench, count), _instances(bench, int(count * share))
    return f"{count:,} instances", *files, share


def _model(path: Path) -> Path:
    from emcomm.tasks import wsd

    if not (model := path.with_suffix(".model")).exists():
        wsd.train(path, model)
    return model


def train(bench: Bench) -> Job:
    from emcomm.tasks import wsd

    size, path, part, share = _sized(bench)
    return Job(
        size,
        ["wsd", "train", path, "--out", "{out}"],
        lambda out: wsd.train(path, out),
        "scikit-learn's SVMs",
        lambda _: plain_wsd.train_svms(part),
        share,
    )


def predict(bench: Bench) -> Job:
    from emcomm.tasks import wsd

    size, path, part, share = _sized(bench)
    model, svms = _model(path), plain_wsd.train_svms(part)
    return Job(
        size,
        ["wsd", "predict", model, path, "--out", "{out}"],
        lambda out: wsd.write_predictions(wsd.Model(model).predict(path), out),
        "scikit-learn's SVMs",
        lambda out: plain_wsd.predict_svms(svms, part, out),
        share,
    )


def score(bench: Bench) -> Job:
    from emcomm.tasks import wsd

    count = 30_000 if bench.large else 300
    gold, key = (bench.inputs / f"senses-{count}.{kind}" for kind in ("gold", "key"))
    gold.write_text("".join(f"w{n // 70} i{n} s{n % 3}\n" for n in range(count)))
    key.write_text("".join(f"w{n // 70} i{n} s{n % 2}/0.7 s2/0.3\n" for n in range(count)))
    return Job(f"{count:,} answers", ["wsd", "score", gold, key], lambda _: wsd.score(gold, key))


def lstm(bench: Bench) -> Job:
    """A fixed number of epochs. Random vectors take as long as real ones."""
    import numpy as np

    from emcomm.experiment.folder import Folder
    from emcomm.tasks import wsd
    from emcomm.tasks.text.vectors import Vectors, open_vectors, save_vectors
    from emcomm.tasks.wsd.windows import windows

    count, epochs = (6000, 8) if bench.large else (1000, 2)
    path, stored = _instances(bench, count), bench.inputs / "senses-vectors"
    if not stored.exists():
        words = windows(wsd.read_instances(_instances(bench, 6000)), 50).words[1:]
        matrix = np.random.default_rng(0).standard_normal((len(words), 300), np.float32)
        save_vectors(Folder(stored), Vectors(words, matrix), {})
    changes = [f"vectors={stored}", f"lstm.epochs={epochs}", "lstm.validation=0"]
    return Job(
        f"{count:,} instances, {epochs} epochs",
        ["wsd", "train", path, "--out", "{out}", *(f"--set={each}" for each in changes)],
        lambda out: wsd.train(path, out, set=changes, progress=False),
        "plain PyTorch",
        lambda _: plain_wsd.train_lstm(path, open_vectors(stored), epochs),
    )


def encoder(bench: Bench) -> Job:
    """Without the cache. Its time is in proportion to the instances, so the job is kept short."""
    from emcomm.tasks import wsd

    count, share = (200, 0.32) if bench.large else (20, 1)
    path, part = _instances(bench, count), _instances(bench, round(count * share))
    changes = [f"encoder={_ENCODER}", "encoding.cache=false"]
    return Job(
        f"{count:,} instances",
        ["wsd", "train", path, "--out", "{out}", *(f"--set={each}" for each in changes)],
        lambda out: wsd.train(path, out, set=changes, progress=False),
        "plain transformers",
        lambda _: plain_wsd.train_on_encodings(part, _ENCODER),
        share,
    )


FEATURES = {f"wsd-{job.__name__}": job for job in (train, predict, score, lstm, encoder)}
