"""What stimuli mean, for the measures that compare messages with meanings."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from emcomm.experiment.arrays import Floats

MeaningDistance = Literal["hamming", "euclidean", "cosine", "jaccard"]
MessageDistance = Literal["edit", "normalised_edit", "hamming"]


class Meanings(NamedTuple):
    """A row for each of some stimuli, and the distances that topsim compares."""

    values: npt.NDArray[Any]
    """`[stimuli, columns]`: attributes if integers or strings, feature vectors if floats."""
    names: Sequence[str] = ()
    """A name for each column. By default they are numbered."""
    frequencies: Floats | None = None
    """`[stimuli]`: how often each is talked about, in any unit, if not equally often."""
    meaning_distance: MeaningDistance | None = None
    """By default Hamming for attributes, and cosine for feature vectors."""
    message_distance: MessageDistance = "edit"

    @property
    def are_attributes(self) -> bool:
        return not np.issubdtype(self.values.dtype, np.floating)

    @property
    def distance(self) -> MeaningDistance:
        return self.meaning_distance or ("hamming" if self.are_attributes else "cosine")

    @property
    def columns(self) -> dict[str, npt.NDArray[Any]]:
        kind = "attribute" if self.are_attributes else "feature"
        names = self.names or [f"{kind}_{number}" for number in range(self.values.shape[1])]
        return dict(zip(names, self.values.T, strict=True))
