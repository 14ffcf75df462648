"""Torch's random functions, drawn from the pair's key. In an exam, choices are greedy."""

import math
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional

from emcomm.populations import ops
from emcomm.populations.modules.pair import Pair, Rule

Function = Callable[..., Tensor]


def drop(pair: Pair, x: Tensor, p: float, shape: tuple[int, ...] | None = None) -> Tensor:
    """Dropout, with a mask of the given shape."""
    if not p:
        return x
    purpose, size = pair.next_stream(), shape or x.shape

    def mask(keys: Tensor) -> Tensor:
        kept = ops.uniform(keys, purpose, math.prod(size)).gt_(p)
        return kept.mul_(1 / (1 - p) if p < 1 else 0.0).view(keys.shape[0], *size)

    return cast(Tensor, x * pair.stacked(mask, pair.key))


def _dropout(
    pair: Pair, _: Function, input: Tensor, p: float, training: bool, inplace: bool = False
) -> Tensor:
    if not training:
        return input
    dropped = drop(pair, input, p)
    return input.copy_(dropped) if inplace else dropped


def _feature_dropout(pair: Pair, _: Function, input: Tensor, p: float, train: bool) -> Tensor:
    whole_channels = (*input.shape[:2], *[1] * (input.ndim - 2))
    return drop(pair, input, p, whole_channels) if train else input


def _gumbel(pair: Pair, like: Tensor) -> Tensor:
    return -(-pair.uniform(like.shape).log()).log()


def _multinomial(
    pair: Pair, _: Function, input: Tensor, num_samples: int, replacement: bool = False
) -> Tensor:
    weights = input.detach()
    if num_samples > 1 and not replacement:
        scores = weights.log() + _gumbel(pair, weights) if pair.training else weights
        return scores.topk(num_samples).indices
    shape = (*weights.shape[:-1], num_samples)
    if not pair.training:
        return weights.argmax(-1, keepdim=True).expand(shape)
    purpose = pair.next_stream()

    def sample(keys: Tensor, stack: Tensor) -> Tensor:
        rows = stack.reshape(len(keys), -1, stack.shape[-1])
        columns = (rows if num_samples == 1 else rows.repeat_interleave(num_samples, 1)).mT
        columns = columns.float().contiguous()
        uniform = ops.uniform(keys, purpose, columns.shape[2])
        # Just below the total, so that rounding never picks a last choice of weight zero.
        thresholds = uniform.mul_(columns.sum(1)).mul_(1 - 1e-6)
        return ops.sample(columns, thresholds).view(len(keys), *shape)

    return cast(Tensor, pair.stacked(sample, pair.key, weights))


def _gumbel_softmax(
    pair: Pair, _: Function, logits: Tensor, tau: float, hard: bool, eps: float, dim: int
) -> Tensor:
    noisy = logits + _gumbel(pair, logits) if pair.training else logits
    soft = (noisy / tau).softmax(dim)
    if pair.training and not hard:
        return soft
    one_hot = torch.zeros_like(soft).scatter(dim, soft.argmax(dim, keepdim=True), 1.0)
    return one_hot + (soft - soft.detach())


def _bernoulli(pair: Pair, _: Function, input: Tensor, p: float | None = None) -> Tensor:
    threshold = pair.uniform(input.shape) if pair.training else torch.full_like(input, 0.5)
    return (threshold < (input if p is None else p)).to(input.dtype)


def _shape(size: tuple[Any, ...], options: dict[str, Any]) -> tuple[int, ...]:
    """Of a function that takes `(2, 3)`, `((2, 3))` or `(size=(2, 3))`."""
    if "size" in options:
        return tuple(options["size"])
    return size if isinstance(size[0], int) else tuple(size[0])


def _new(draw: Callable[..., Tensor]) -> Rule:
    def rule(pair: Pair, _: Function, *size: Any, **options: Any) -> Tensor:
        return draw(pair, _shape(size, options)).to(options.get("device"), options.get("dtype"))

    return rule


def _like(draw: Callable[..., Tensor]) -> Rule:
    def rule(pair: Pair, _: Function, input: Tensor, **options: Any) -> Tensor:
        return draw(pair, input.shape).to(options.get("dtype") or input.dtype)

    return rule


def _randint(pair: Pair, _: Function, *arguments: Any, **options: Any) -> Tensor:
    named = [options[name] for name in ("low", "high", "size") if name in options]
    given: list[Any] = [*arguments, *named]
    *bounds, size = given
    low, high = bounds if len(bounds) == 2 else (0, bounds[0])
    integers: Tensor = (pair.uniform(size) * (high - low)).long().clamp(max=high - low - 1) + low
    return integers.to(options.get("device"), options.get("dtype"))


def _normal(
    pair: Pair, _: Function, mean: Any = 0.0, std: Any = 1.0, size: Any = None, **options: Any
) -> Tensor:
    shapes = (value.shape for value in (mean, std) if isinstance(value, Tensor))
    sample: Tensor = mean + std * pair.normal(size or torch.broadcast_shapes(*shapes))
    return sample.detach().to(options.get("device"), options.get("dtype"))


def _fill_normal(pair: Pair, _: Function, x: Tensor, mean: float = 0, std: float = 1) -> Tensor:
    return x.copy_(mean + std * pair.normal(x.shape))


def _fill_uniform(pair: Pair, _: Function, x: Tensor, *bounds: float, **named: float) -> Tensor:
    given = {"from": 0.0, "to": 1.0} | dict(zip(("from", "to"), bounds, strict=False)) | named
    return x.copy_(given["from"] + (given["to"] - given["from"]) * pair.uniform(x.shape))


def _fill_exponential(pair: Pair, _: Function, x: Tensor, lambd: float = 1) -> Tensor:
    return x.copy_(pair.uniform(x.shape).log() / -lambd)


def _fill_bernoulli(pair: Pair, _: Function, x: Tensor, p: Tensor | float = 0.5) -> Tensor:
    return x.copy_(pair.uniform(x.shape) < p)


RULES: dict[Any, Rule] = {
    functional.dropout: _dropout,
    torch.feature_dropout: _feature_dropout,
    functional.gumbel_softmax: _gumbel_softmax,
    torch.multinomial: _multinomial,
    Tensor.multinomial: _multinomial,
    torch.bernoulli: _bernoulli,
    Tensor.bernoulli: _bernoulli,
    torch.rand: _new(Pair.uniform),
    torch.randn: _new(Pair.normal),
    torch.rand_like: _like(Pair.uniform),
    torch.randn_like: _like(Pair.normal),
    torch.randint: _randint,
    torch.normal: _normal,
    Tensor.normal_: _fill_normal,
    Tensor.uniform_: _fill_uniform,
    Tensor.exponential_: _fill_exponential,
    Tensor.bernoulli_: _fill_bernoulli,
}
