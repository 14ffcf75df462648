"""How disentangled a code is. None of these depends on the code's scale, as L_Σ itself does.

Each takes a covariance matrix `[..., units, units]`, as `penalties.covariance` gives it.
"""

import torch
from torch import Tensor

from emcomm.populations.penalties import covariance, off_diagonal

DEAD_BELOW = 1e-3
"""A unit's variance, as a share of the largest."""


def variances(covariances: Tensor) -> Tensor:
    """Of the units, not of the principal axes: eigenvalues would not notice a rotation."""
    return covariances.diagonal(dim1=-2, dim2=-1)


def _cumulative_share(covariances: Tensor) -> Tensor:
    sums = variances(covariances).sort(descending=True).values.cumsum(-1)
    return sums / sums[..., -1:]


def tdv(covariances: Tensor, factors: int) -> Tensor:
    """The share of the variance that the top `factors` units hold."""
    return _cumulative_share(covariances)[..., :factors][..., -1]


def ud90(covariances: Tensor) -> Tensor:
    """The fewest units that hold 90% of the variance; 0 for a constant code."""
    shares = _cumulative_share(covariances)
    return (shares < 0.9 - 1e-9).sum(-1) + shares[..., -1].isfinite()


def live(covariances: Tensor) -> Tensor:
    own = variances(covariances)
    return own > DEAD_BELOW * own.amax(-1, keepdim=True)


def mapc(covariances: Tensor) -> Tensor:
    """The mean absolute Pearson correlation between live units; NaN with fewer than two."""
    is_live = live(covariances)
    inverse = torch.where(is_live, variances(covariances).rsqrt(), 0)
    correlations = off_diagonal(covariances) * inverse[..., None] * inverse[..., None, :]
    count = is_live.sum(-1)
    return correlations.abs().sum((-2, -1)) / (count * (count - 1))


def cvr(covariances: Tensor) -> Tensor:
    """The absolute covariances between different units, over the variances."""
    return off_diagonal(covariances).abs().sum((-2, -1)) / variances(covariances).sum(-1)


def measure(code: Tensor, factors: int) -> dict[str, Tensor]:
    """Every measure of a code `[..., examples, units]`, and its total variance."""
    covariances = covariance(code.detach().double())
    return {
        "tdv": tdv(covariances, factors),
        "ud90": ud90(covariances),
        "cvr": cvr(covariances),
        "mapc": mapc(covariances),
        "live_units": live(covariances).sum(-1),
        "variance": variances(covariances).sum(-1),
    }
