"""Reads the checkpoints of format 1, in which Paper III's agents were not yet modules."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Arrays
from emcomm.populations.stack import LAGGED

# Each had its bias as a last column.
_LAYERS = {
    "image": "image.1.{}",
    "code": "code.1.{}",
    "message": "message.1.{}",
    "gru0_input": "memory.0.{}_ih",
    "gru0_state": "memory.0.{}_hh",
    "gru1_input": "memory.1.{}_ih",
    "gru1_state": "memory.1.{}_hh",
    "head": "head.{}",
    "output": "output.{}",
}


def _parts(name: str, kind: str, array: npt.NDArray[Any]) -> Iterator[tuple[str, npt.NDArray[Any]]]:
    """Batch norm's gain and variance were stored less 1."""
    layer = name.partition("_")[0]
    if name in _LAYERS:
        yield _LAYERS[name].format("weight"), array[..., :-1]
        yield _LAYERS[name].format("bias"), array[..., -1]
    elif name == "action":
        yield "action.weight", array.swapaxes(1, 2)
    elif name.endswith("_running"):
        yield f"{layer}.0.running_mean", array[..., 0]
        yield f"{layer}.0.running_var", array[..., 1] + 1
    else:
        yield f"{layer}.0.weight", array[..., 0] + 1 if kind == "weight" else array[..., 0]
        yield f"{layer}.0.bias", array[..., 1]


def upgrade(state: Arrays, questions: int) -> Arrays:
    if "speaker.gru0_input.weight" not in state:
        return state
    upgraded = {key: array for key, array in state.items() if key.count(".") < 2}
    for key in state.keys() - upgraded.keys():
        role, stored, kind = key.split(".")
        copy = LAGGED if stored.endswith(LAGGED) else ""
        for name, part in _parts(stored.removesuffix(LAGGED), kind, state[key]):
            upgraded[f"{role}.{name}{copy}.{kind}"] = np.ascontiguousarray(part)
    for role in ("speaker", "listener"):
        for layer, uses in {"image": 1, "code": 1, "message": questions}.items():
            upgraded[f"{role}.{layer}.0.num_batches_tracked.weight"] = state[f"{role}.steps"] * uses
    return upgraded
