"""Names for the kinds of NumPy array that every layer passes around."""

from typing import Any

import numpy as np
import numpy.typing as npt

Ints = npt.NDArray[np.int64]
Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]
Arrays = dict[str, npt.NDArray[Any]]
"""Named arrays: a run's inputs, a piece of a checkpoint, or a table's columns."""
