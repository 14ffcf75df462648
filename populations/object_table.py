"""The objects of a `ModuleGame`, as a user lists them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from emcomm.experiment.errors import EmcommError

_SCORES_AT_ONCE = 1 << 22


class ObjectTable:
    """Rows of attributes if integers, and otherwise anything that a module takes."""

    def __init__(self, objects: Any, device: torch.device) -> None:
        try:
            given = torch.asarray(objects, device="cpu", copy=True).detach()
        except (TypeError, ValueError, RuntimeError) as error:
            raise EmcommError(f"objects must be an array of numbers: {error}") from None
        if given.ndim < 2 or not given.numel():
            found = list(given.shape)
            raise EmcommError(f"objects must be of shape [objects, attributes], not {found}")
        rows = given.flatten(1).float() if given.is_floating_point() else given.flatten(1).long()
        self.rows = rows.numpy()
        self.attributes: Tensor | None = None
        if given.is_floating_point():
            self.names, looks = list(map(str, range(len(rows)))), rows.view(given.shape)
        else:
            self.names = ["-".join(map(str, values)) for values in rows.tolist()]
            if rows.min() < 0 or len(set(self.names)) < len(rows):
                raise EmcommError("objects' attributes must count from 0, and no two may be alike")
            self.attributes, looks = rows.to(device), one_hot(rows).flatten(1).float()
        self.looks = looks.to(device)
        """`[objects, ...]`: what agents see."""
        self.shuffled = np.random.default_rng(0).permutation(len(rows))
        """The objects in an order that is the same in every run, to take samples from."""

    def __len__(self) -> int:
        return len(self.rows)

    def likeliest(self, scores: Tensor) -> Tensor:
        """For `[pairs, games, attributes, values]` scores, the object with the highest sum."""
        parts = scores.detach().flatten(2).flatten(0, 1).split(_SCORES_AT_ONCE // len(self) + 1)
        return torch.cat([(part @ self.looks.T).argmax(1) for part in parts]).view(scores.shape[:2])
