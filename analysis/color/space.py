"""The chips and the needs that languages are measured against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emcomm.analysis.population.folders import RunFolder
from emcomm.experiment.arrays import Floats
from emcomm.experiment.errors import EmcommError
from emcomm.populations.lexicons import Words
from emcomm.tasks.color import annealing, chips, measures
from emcomm.tasks.color.bottleneck import Bound, Needs


def chip_input(source: RunFolder, name: str) -> Floats:
    """`lab`, `srgb` or `prior`, as stored with a run. A prior is the mean over communities."""
    array, count = source.inputs.get(name, np.zeros(0)), len(chips.CELLS)
    fits = array.shape[1:] == (count,) if name == "prior" else array.shape == (count, 3)
    if not (fits and array.dtype.kind == "f" and np.isfinite(array).all()):
        raise EmcommError(f"{source.folder} is damaged: its inputs lack the chips' {name}")
    return np.asarray(array.mean(0) if name == "prior" else array)


@dataclass(frozen=True)
class Space:
    lab: Floats
    prior: Floats

    @cached_property
    def similarities(self) -> Floats:
        return chips.similarities(self.lab)

    @cached_property
    def needs(self) -> Needs:
        return Needs.of(self.lab, self.prior)

    @cached_property
    def bound(self) -> Bound:
        return annealing.bound(self.needs)

    def measure_map(self, words: Words) -> dict[str, float]:
        return {
            "terms": len(np.unique(words)),
            "kl_loss": measures.kl_loss(words, self.similarities),
            "kl_loss_paper2": measures.kl_loss(words, self.similarities, within_category=True),
            "wellformedness": measures.wellformedness(words, self.similarities),
        }

    def measure_encoder(self, encoder: Floats, fit: bool = True) -> dict[str, float]:
        return {
            "surprisal": measures.surprisal(encoder),
            "complexity": self.needs.complexity(encoder),
            "accuracy": self.needs.accuracy(encoder),
            **(self.bound.fit(encoder) if fit else {}),
        }
