"""What agents see of a portrait: its pixels, or their principal components."""

from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from emcomm.experiment.errors import EmcommError
from emcomm.tasks.principal_axes import principal_axes

_PORTRAITS_AT_ONCE = 2000
_MOST_WHITENED = 32
_LENGTH = 2.0
"""The root mean square length of unwhitened features. Longer ones let a planner split portraits
by their minor components, and shorter ones cost accuracy."""


def pixels(images: npt.NDArray[Any]) -> Tensor:
    return torch.tensor(images.reshape(len(images), -1)) / 255


def _sampled(trained: int) -> slice:
    return slice(0, trained, -(-trained // _PORTRAITS_AT_ONCE))


def project(new: Tensor, images: npt.NDArray[Any], trained: int, features: Tensor) -> Tensor:
    """`[components, n]` for `[n, pixels]`. A run stores its portraits' `features` and not the
    axes, but each axis is the sum of the centred portraits, weighted by that component."""
    sample, known = pixels(images[_sampled(trained)]), features[:, _sampled(trained)]
    centre = sample.mean(0)
    axes = known @ (sample - centre)
    axes *= (known.square().sum(1) / axes.square().sum(1))[:, None]
    return axes @ (new - centre).T


def principal_components(
    images: npt.NDArray[Any], trained: int, components: int, whitening: bool | None
) -> npt.NDArray[Any]:
    """`[components, portraits]`. The axes come from training portraits alone.

    Whitening makes every split of the portraits as easy to learn as any other. That suits a small
    board, which is learnt by heart, but leaves questions no reason to follow what pictures show.
    """
    sample = pixels(images[_sampled(trained)]).double()
    centre = sample.mean(0)
    axes, variances = principal_axes(sample - centre, components)
    varies = variances > 1e-8 * variances[0].clamp(min=1 / len(sample))
    if not varies.any():
        raise EmcommError("all the training portraits are the same picture")
    if whitening is None:
        whitening = trained <= _MOST_WHITENED
    spread = variances[varies].sqrt() if whitening else variances.sum().sqrt() / _LENGTH
    axes = axes[:, varies] / spread
    parts = np.split(images, range(_PORTRAITS_AT_ONCE, len(images), _PORTRAITS_AT_ONCE))
    features = torch.cat([(pixels(part) - centre) @ axes for part in parts])
    return features.T.float().contiguous().numpy()
