"""What a model learns from, split into training, validation and test examples."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.matrices.columns import Data
from emcomm.tasks.disentanglement.files import read_data
from emcomm.tasks.disentanglement.settings import Disentanglement

Split = Literal["training", "validation", "test"]
FEWEST_EXAMPLES = 30


def splits(count: int) -> dict[Split, range]:
    """The last sixth is for testing, as in CIFAR-10, and a tenth of the rest for validation."""
    test = count - count // 6
    validation = test - test // 10
    return {
        "training": range(validation),
        "validation": range(validation, test),
        "test": range(test, count),
    }


def _images(array: npt.NDArray[Any], source: Path | str) -> Arrays:
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[1] % 4 or array.shape[2] % 4 or array.shape[3] > 4:
        raise EmcommError(
            f"{source}: expected [images, height, width, channels], with sides that are "
            f"multiples of 4; got {list(array.shape)}"
        )
    if array.min() < 0 or array.max() > 255:
        raise EmcommError(f"{source}: pixels should be from 0 to 1, or from 0 to 255")
    values = np.ascontiguousarray(array, np.uint8 if array.dtype == np.uint8 else np.float32)
    centre = values[: len(splits(len(values))["training"])].mean(0, dtype=np.float64)
    return {"values": values, "centre": centre, "scale": np.array(255 if values.max() > 1 else 1)}


def _matrix(array: npt.NDArray[Any], standardise: bool, source: Path | str) -> Arrays:
    order = np.random.default_rng(0).permutation(len(array))  # a file is often sorted
    values = array.reshape(len(array), -1)[order].astype(np.result_type(array, np.float32))
    training = values[: len(splits(len(values))["training"])]
    centre, variance = training.mean(0, dtype=np.float64), training.var(0, dtype=np.float64)
    if not (varies := np.ptp(training, axis=0) > 0).any():
        raise EmcommError(f"{source}: all rows are the same")
    scale = np.where(varies, variance, 1) ** 0.5 if standardise else variance.mean() ** 0.5
    return {"values": values, "centre": centre, "scale": np.asarray(scale), "order": order}


def prepare(array: npt.NDArray[Any], settings: Disentanglement) -> Arrays:
    """The examples, and the `centre` and `scale` that the training ones give."""
    source = settings.data or "the data"
    if len(array) < FEWEST_EXAMPLES:
        raise EmcommError(f"{source}: {len(array)} examples are fewer than {FEWEST_EXAMPLES}")
    if settings.experiment == "images":
        return _images(array, source)
    return _matrix(array, settings.standardise, source)


def read_given(settings: Disentanglement) -> Data | None:
    """None for the experiments that make their own data."""
    if not settings.data:
        return None
    return read_data(settings.data, settings.columns, settings.header, settings.encoding)


def read_inputs(settings: Disentanglement) -> Arrays:
    data = read_given(settings)
    return prepare(data.values, settings) if data else {}


def normalised(values: npt.NDArray[Any], inputs: Arrays) -> Tensor:
    """`[examples, features]`, as a model takes them."""
    exact = np.result_type(values, np.float32)
    centred = (values - inputs["centre"].astype(exact)) / inputs["scale"].astype(exact)
    return torch.from_numpy(centred.astype(np.float32, copy=False)).flatten(1)


def _projected_factors(settings: Disentanglement, seed: int) -> npt.NDArray[np.float64]:
    """x = Ωz, for independent Gaussian factors z of unequal variance (section 5.2)."""
    random = np.random.default_rng(seed)
    deviations = random.uniform(0.5, 1.5, settings.factors)
    projection = random.normal(0, 0.5, (settings.factors, settings.dimensions))
    return random.normal(0, deviations, (settings.examples, settings.factors)) @ projection


class Examples(NamedTuple):
    values: Tensor
    """`[seeds, examples, features]`, or `[1, ...]` if all seeds share them."""
    splits: dict[Split, range]
    shape: tuple[int, ...]
    """Of one example."""

    def of(self, split: Split) -> Tensor:
        return self.values[:, self.splits[split].start : self.splits[split].stop]


def make_examples(settings: Disentanglement, inputs: Arrays, device: torch.device) -> Examples:
    if settings.experiment == "xor":  # there are four cases, and none to hold out
        corners = torch.tensor([[[0.0, 0], [0, 1], [1, 0], [1, 1]]], device=device)
        return Examples(corners, dict.fromkeys(splits(0), range(4)), (2,))
    if settings.experiment == "linear":
        seeds = range(settings.seed, settings.seed + settings.seeds)
        drawn = np.stack([_projected_factors(settings, seed) for seed in seeds], dtype=np.float32)
        values, shape = torch.from_numpy(drawn), drawn.shape[2:]
    else:
        values, shape = normalised(inputs["values"], inputs)[None], inputs["centre"].shape
    return Examples(values.to(device), splits(values.shape[1]), shape)
