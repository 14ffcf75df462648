"""Penalties on a layer's activations: the thesis's L_Σ (section 5.1), and L1 and DeCov beside it.

Each takes `[examples, units]`, or `[models, examples, units]` and gives a value for each model.
"""

from collections.abc import Iterator
from typing import Any, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from emcomm.experiment.settings import Need, OfAgents, Settings

Kind = Literal["lsigma", "l1", "decov"]


def _centred(by_unit: Tensor) -> Tensor:
    return by_unit - by_unit.mean(-1, keepdim=True)


class _Scatter(torch.autograd.Function):
    """Centred rows times their transpose. The gradient is one product, and none through the mean,
    where autograd would take two and several passes over the activations."""

    generate_vmap_rule = True

    @staticmethod
    def forward(by_unit: Tensor) -> Tensor:
        centred = _centred(by_unit)
        return centred @ centred.mT

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        centred = _centred(*ctx.saved_tensors)
        return (grad + grad.mT).to(centred.dtype) @ centred


def covariance(activations: Tensor, correction: int = 1) -> Tensor:
    """`[..., units, units]`, with the divisor `examples - correction`."""
    if activations.dim() < 2 or activations.shape[-2] < 2:
        shape = list(activations.shape)
        raise ValueError(f"expected [examples, units] with 2 or more examples, not {shape}")
    scatter: Tensor = _Scatter.apply(activations.mT)  # type: ignore[no-untyped-call]
    return scatter / (activations.shape[-2] - correction)


def off_diagonal(square: Tensor) -> Tensor:
    return square * (1 - torch.eye(square.shape[-1], dtype=square.dtype, device=square.device))


def l_sigma(activations: Tensor, diagonal: bool = True) -> Tensor:
    """The mean absolute entry of the covariance matrix. Its diagonal switches spare units off."""
    entries = covariance(activations)
    return (entries if diagonal else off_diagonal(entries)).abs().mean((-2, -1))


def l1(activations: Tensor) -> Tensor:
    """The mean absolute activation."""
    return activations.abs().mean((-2, -1))


def decov(activations: Tensor) -> Tensor:
    """Half the sum of squared covariances between different units (Cogswell et al., 2016)."""
    return off_diagonal(covariance(activations, correction=0)).square().sum((-2, -1)) / 2


def penalty(kind: Kind, activations: Tensor, diagonal: bool = True) -> Tensor:
    if kind == "lsigma":
        return l_sigma(activations, diagonal)
    return {"l1": l1, "decov": decov}[kind](activations)


class Penalty(torch.nn.Module):
    """A weighted penalty for any layer: `loss + Penalty("lsigma", 0.1)(hidden)`.

    The first axis counts examples, and all the others units. With `stacked`, an axis of models
    comes first, `weight` may have a value for each, and the result is their sum.
    """

    weight: Tensor

    def __init__(
        self,
        kind: Kind = "lsigma",
        weight: float | Tensor = 1.0,
        *,
        diagonal: bool = True,
        stacked: bool = False,
    ) -> None:
        super().__init__()
        self.kind, self.diagonal, self.stacked = kind, diagonal, stacked
        self.register_buffer("weight", torch.as_tensor(weight), persistent=False)

    def forward(self, activations: Tensor) -> Tensor:
        units = activations.flatten(2 if self.stacked else 1)
        return (self.weight * penalty(self.kind, units, self.diagonal)).sum()

    def extra_repr(self) -> str:
        return f"{self.kind}, weight={self.weight.tolist()}"


class PenaltySettings(Settings):
    penalty: OfAgents[Kind] = "lsigma"
    """On the hidden layer: `lsigma` is the mean absolute covariance of its units, `l1` their mean
    absolute activation, and `decov` half the sum of their squared covariances."""
    penalty_weight: OfAgents[float] = Field(0.0, ge=0)
    """The penalty's factor in the loss, λ. 0 turns it off."""
    penalty_diagonal: OfAgents[bool] = True
    """Whether `lsigma` counts each unit's own variance, as the thesis's formula does."""

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.penalty_weight and self.penalty != "l1" and getattr(self, "batch", 2) < 2:
            raise ValueError(f"the penalty {self.penalty} needs a batch of 2 or more")
        return self

    def needs(self) -> Iterator[Need]:
        yield from super().needs()
        yield Need("penalty penalty_diagonal", "penalty_weight above 0", self.penalty_weight > 0)
        yield Need("penalty_diagonal", "penalty=lsigma", self.penalty == "lsigma")


def activation_penalty(hidden: Tensor, settings: PenaltySettings) -> Tensor:
    """The weighted penalty on a game's `[pairs, units, games]`, summed over the pairs."""
    values = penalty(settings.penalty, hidden.mT, settings.penalty_diagonal)
    return settings.penalty_weight * values.sum()
