"""Word sense disambiguation as one would write it with scikit-learn, PyTorch or transformers."""

import csv
import re
from collections import defaultdict
from pathlib import Path


def read(path: Path) -> dict[str, list[dict[str, str]]]:
    lemmas = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            lemmas[row["lemma"]].append(row)
    return lemmas


def _sides(row: dict[str, str]) -> list[list[str]]:
    return [re.findall(r"\w+|[^\w\s]", row[side].lower()) for side in ("left", "right")]


def _features(row: dict[str, str]) -> dict[str, float]:
    left, right = _sides(row)
    near = [*["", "", *left][-2:], row["target"], *[*right, "", ""][:2]]
    local = {f"{i} {j} {near[i:j]}": 1.0 for i in range(5) for j in range(i + 1, min(i + 3, 6))}
    return local | dict.fromkeys(left[-100:] + right[:100], 0.2)


def _narrowed(matrix):
    """DictVectorizer's 64-bit indices are refused by LinearSVC."""
    matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    return matrix


def train_svms(path: Path) -> dict[str, object]:
    """Collocations and a bag of words into a linear SVM for each lemma."""
    from sklearn.dummy import DummyClassifier
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.svm import LinearSVC

    models = {}
    for lemma, rows in read(path).items():
        senses = [row["sense"] for row in rows]
        classifier = LinearSVC() if len(set(senses)) > 1 else DummyClassifier()
        pipeline = make_pipeline(DictVectorizer(), FunctionTransformer(_narrowed), classifier)
        models[lemma] = pipeline.fit(list(map(_features, rows)), senses)
    return models


def predict_svms(models: dict, path: Path, out: Path) -> None:
    with out.open("w") as key:
        for lemma, rows in read(path).items():
            senses = models[lemma].predict(list(map(_features, rows)))
            key.writelines(f"{lemma} {r['id']} {s}\n" for r, s in zip(rows, senses, strict=True))


def train_lstm(path: Path, vectors, epochs: int, context: int = 12) -> None:
    """The paper's network at emcomm's default sizes, on frozen vectors, without the means."""
    import torch
    from torch import nn
    from torch.nn.functional import cross_entropy, dropout

    rows, words, senses = [r for own in read(path).values() for r in own], {"": 0}, {}
    tokens = [
        [words.setdefault(word, len(words)) for word in ([""] * context + side)[-context:]]
        for left, right in map(_sides, rows)
        for side in (left, right[::-1])
    ]
    tokens = torch.tensor(tokens).view(len(rows), 2, context)
    labels = torch.tensor([senses.setdefault((r["lemma"], r["sense"]), len(senses)) for r in rows])
    owners = torch.tensor([hash(lemma) for lemma, _ in senses])
    embedding = torch.tensor(vectors.matrix[vectors.rows(words)])
    left, right = (nn.LSTM(vectors.dimensions, 74, batch_first=True) for _ in range(2))
    head = nn.Sequential(
        nn.Dropout(), nn.Linear(148, 200), nn.Dropout(), nn.Tanh(), nn.Linear(200, len(senses))
    )
    optimiser = torch.optim.Adam(nn.ModuleList([left, right, head]).parameters(), 0.003)
    spread = embedding.std(0)
    for batch in (b for _ in range(epochs) for b in torch.randperm(len(rows)).split(100)):
        x = embedding[tokens[batch] * (torch.rand(tokens[batch].shape) > 0.1)]
        x = dropout(x + 0.2 * spread * torch.randn_like(x))
        logits = head(torch.cat([left(x[:, 0])[1][0][0], right(x[:, 1])[1][0][0]], 1))
        others = owners != owners[labels[batch], None]
        optimiser.zero_grad()
        cross_entropy(logits.masked_fill(others, -1e4), labels[batch]).backward()
        optimiser.step()


def train_on_encodings(path: Path, name: str, words: int = 18) -> dict[str, object]:
    """Batches of 32 with transformers' defaults, on as much context as emcomm's 24 pieces."""
    import torch
    from sklearn.linear_model import RidgeClassifier
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model, models = (
        AutoTokenizer.from_pretrained(name),
        AutoModel.from_pretrained(name),
        {},
    )
    for lemma, rows in read(path).items():
        vectors = []
        for some in (rows[start : start + 32] for start in range(0, len(rows), 32)):
            lefts = [" ".join(row["left"].split()[-words:]) + " " for row in some]
            rights = [" ".join([row["target"], *row["right"].split()[:words]]) for row in some]
            batch = tokenizer(
                list(map(str.__add__, lefts, rights)), padding=True, return_tensors="pt"
            )
            with torch.inference_mode():
                states = torch.cat(model(**batch, output_hidden_states=True).hidden_states[-4:], 2)
            vectors += [states[n, batch.char_to_token(n, len(s))] for n, s in enumerate(lefts)]
        models[lemma] = RidgeClassifier().fit(torch.stack(vectors), [row["sense"] for row in rows])
    return models
