"""Principal component analysis in torch, as importing scikit-learn would slow a game's start."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_ROUNDING = 1e-12


class PrincipalAxes(NamedTuple):
    axes: Tensor
    """`[features, components]`, by falling variance. Of length 1, or 0 past the data's rank."""
    variances: Tensor
    """The rows' mean square along each axis."""


def principal_axes(centred: Tensor, components: int) -> PrincipalAxes:
    """Of `[examples, features]`, about the origin, in the same type.

    The smaller of the two scatter matrices is solved, so a few large pictures are cheap too.
    """
    rows = centred.double()
    is_wide = len(rows) <= rows.shape[1]
    squares, vectors = torch.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = (squares > _ROUNDING * squares[-1]).nonzero()[-components:, 0].flip(0)
    axes = rows.T @ (vectors[:, kept] / squares[kept].sqrt()) if is_wide else vectors[:, kept]
    variances, past_rank = squares[kept] / len(rows), (0, components - len(kept))
    return PrincipalAxes(pad(axes, past_rank).to(centred), pad(variances, past_rank).to(centred))
