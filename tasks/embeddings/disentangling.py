"""L_Σ on word vectors, which the thesis leaves as future work (section 6.1)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.machine import require_memory
from emcomm.experiment.matrices import Data
from emcomm.experiment.runs import CONFIG, fresh_location, require_free
from emcomm.experiment.settings import Tree
from emcomm.populations.penalties import covariance
from emcomm.tasks.disentanglement import examples, measures
from emcomm.tasks.disentanglement.experiment import train
from emcomm.tasks.disentanglement.runs import Models, penalty_name
from emcomm.tasks.disentanglement.settings import resolve
from emcomm.tasks.embeddings import evaluation, word_tests
from emcomm.tasks.embeddings.similarity import Source
from emcomm.tasks.principal_axes import principal_axes
from emcomm.tasks.text.vector_sources import load_vectors
from emcomm.tasks.text.vectors import Matrix, Vectors, save_vectors, unit

DEFAULTS: dict[str, Any] = {
    "standardise": False,
    "seeds": 1,
    "penalty_weight": 3.0,
    "steps": 1000,
    "batch": 1000,  # in a smaller one, chance covariances drown the true ones
    "weight_decay": 1e-4,
    "optimizer": {"learning_rate": 0.02, "half_life": 300},
}
_UNITS = 50
_KIND = "disentangled-vectors"
_VECTORS = "vectors"


class Disentangled(NamedTuple):
    models: Models
    comparison: pd.DataFrame
    dimensions: pd.DataFrame
    """Each live unit's words at both ends."""


def _compare(models: Models, vectors: Vectors, inputs: dict[str, Any]) -> pd.DataFrame:
    """Decorrelation on held-out words, and word similarity, for each way to encode a word."""
    settings, tests = models.resolved, [word_tests.standard_test(n) for n in word_tests.SIMILARITY]
    tested = sorted(
        {w for test in tests for pair in test.items for w in pair if vectors.row(w) >= 0}
    )
    parts = examples.splits(len(inputs["values"]))
    rows = np.concatenate([vectors.rows(tested), inputs["order"][parts["test"]]])
    given, centre = unit(vectors.matrix[rows]), inputs["centre"].astype(np.float32)
    training = torch.from_numpy(inputs["values"][parts["training"]] - centre)
    axes = principal_axes(training, min(settings.units, vectors.dimensions)).axes.numpy()
    codes = {"original": given, "pca": (given - centre) @ axes}
    for number, condition in enumerate(settings.conditions):
        name = penalty_name(condition).replace("none", "no penalty")
        name += f" {condition.penalty_weight:g}" if condition.penalty_weight else ""
        codes[name] = _centred_code(models, given, number * settings.seeds)
    table = []
    for name, code in codes.items():
        figures = measures.measure(torch.from_numpy(code[len(tested) :]), settings.factors)
        encoded = Vectors(tested, code[: len(tested)])
        table.append(
            {"code": name}
            | {key: figures[key].item() for key in ("live_units", "ud90", "mapc", "cvr")}
            | {test.name: evaluation.score(encoded, test).score for test in tests}
        )
    return pd.DataFrame(table)


def _centred_code(models: Models, units: Matrix, model: int | None = None) -> Matrix:
    """A code's offset is arbitrary, but a cosine would see it."""
    return models.encode(units, model) - models.encode(models.inputs["centre"][None], model)


def _top_words(words: list[str], code: Matrix, top: int) -> pd.DataFrame:
    covariances = covariance(torch.from_numpy(code))
    variances = measures.variances(covariances).numpy()
    rows = []
    for column in np.argsort(-variances)[: int(measures.live(covariances).sum())]:
        order = np.argsort(code[:, column])
        ends = {"highest": order[::-1][:top], "lowest": order[:top]}
        rows.append(
            {"unit": int(column), "share": float(variances[column] / variances.sum())}
            | {end: ", ".join(words[row] for row in found) for end, found in ends.items()}
        )
    return pd.DataFrame(rows, columns=["unit", "share", "highest", "lowest"])


def disentangle(
    source: Source,
    layers: Sequence[Tree],
    words: int,
    top: int,
    out: Location | None,
    progress: bool,
) -> Disentangled:
    """Fit autoencoders to the first `words` vectors, and save every word's code in the folder."""
    if words < examples.FEWEST_EXAMPLES or top < 1:
        raise EmcommError(f"words must be at least {examples.FEWEST_EXAMPLES}, and top at least 1")
    vectors = load_vectors(source)
    name = "vectors" if isinstance(source, Vectors) else Path(source).name or "vectors"
    resolved = resolve(
        DEFAULTS | {"units": min(_UNITS, vectors.dimensions)},
        *layers,
        {"experiment": "matrix", "data": name},
    )
    require_memory(12 * len(vectors.words) * (vectors.dimensions + resolved.units), "lower units")
    if resolved.columns or resolved.header is not None:
        raise EmcommError("columns and header are settings of tables, not of word vectors")
    data = Data(unit(vectors.matrix[:words]), labels=pa.table({"word": vectors.words[:words]}))
    inputs = examples.prepare(data.values, resolved)
    folder = Folder(out or fresh_location("embed-disentangle"))
    if not folder.has(CONFIG):
        require_free(folder, [_VECTORS])
    models = train(resolved, folder.location, progress, data, _KIND)
    code = _centred_code(models, unit(vectors.matrix))
    folder.remove(_VECTORS)  # of fewer steps
    encoded = Vectors(vectors.words, code, None, vectors.counts, vectors.aliases)
    save_vectors(Folder(folder.location_of(_VECTORS)), encoded, models.settings)
    dimensions = _top_words(vectors.words, code[:words], top)
    return Disentangled(models, _compare(models, vectors, inputs), dimensions)
