"""Says in one line what is wrong with a user's module."""

import traceback
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from emcomm.experiment.errors import EmcommError

_LIBRARIES = Path(torch.__file__).parent, Path(__file__).parent


def require_shape(value: Any, what: str, **axes: int | None) -> Tensor:
    """Refuse in one line what is not `[pairs, *axes]`. An axis of None may have any size."""
    if isinstance(value, Tensor) and value.ndim == 1 + len(axes):
        sizes = zip(axes.values(), value.shape[1:], strict=True)
        if all(wanted in (None, size) for wanted, size in sizes):
            return value
    expected = ", ".join(name if size is None else f"{name}={size}" for name, size in axes.items())
    found = list(value.shape[1:]) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    raise EmcommError(f"{what} must be a tensor of shape [{expected}], not {found}")


def failure(name: str, error: Exception) -> EmcommError:
    cause = str(error).partition("\n")[0] or type(error).__name__
    return EmcommError(f"{name} fails{_place(error)}: {cause}")


def _place(error: Exception) -> str:
    """The last line of the user's code that the error passed."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if not any(map(path.is_relative_to, _LIBRARIES)):
            return f" at {path.name}:{frame.lineno}"
    return ""
