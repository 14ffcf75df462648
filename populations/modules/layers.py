"""Torch's layers that `vmap` gets wrong, runs slowly, or rounds otherwise than for one pair.

Rounding matters: the gradient of a bias before a batch norm is nothing else, and Adam follows it.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from emcomm.populations import ops
from emcomm.populations.modules import chance
from emcomm.populations.modules.pair import Pair, Rule

Function = Callable[..., Tensor]
_NORMALISED_ALONE_FROM = 4096  # numbers that a pair gives to batch norm


def _linear(
    pair: Pair, linear: Function, input: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Any:
    fits = weight.ndim == 2 and input.shape[-1:] == weight.shape[1:] and input.dtype == weight.dtype
    if not (fits and input.numel()):
        return pair.alone(linear, input, weight, bias)
    if input.ndim == 2:
        return pair.stacked(ops.dense, input, weight, bias)
    rows = pair.stacked(ops.dense, input.reshape(-1, input.shape[-1]), weight, bias)
    return rows.view(*input.shape[:-1], len(weight))


def _embed(index: Tensor, table: Tensor) -> Tensor:
    pairs, _, width = table.shape
    rows = index.reshape(pairs, -1, 1).expand(-1, -1, width).long()
    return table.gather(1, rows).view(*index.shape, width)


def _embedding(
    pair: Pair, embedding: Function, input: Tensor, weight: Tensor, **options: Any
) -> Any:
    """Under `vmap` alone, an index past the end would read another agent's table."""
    options["sparse"] = False
    is_usual = not (
        options["max_norm"] or options["scale_grad_by_freq"] or input.is_floating_point()
    )
    if not is_usual or not pair.is_batched:
        return pair.alone(lambda *tensors: embedding(*tensors, **options), input, weight)
    rows = pair.stacked(_embed, input, weight)
    if (padding := options["padding_idx"]) is None:
        return rows
    return rows.where((input != padding % len(weight))[..., None], rows.detach())


def _convolution(
    pair: Pair,
    convolve: Function,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *rest: Any,
    **options: Any,
) -> Any:
    if not input.is_cpu:
        return convolve(input, weight, bias, *rest, **options)
    return pair.alone(lambda *tensors: convolve(*tensors, *rest, **options), input, weight, bias)


def _batch_norm(
    pair: Pair,
    normalise: Function,
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    **options: Any,
) -> Any:
    def side_by_side(x: Tensor, *vectors: Tensor | None) -> Tensor:
        """All pairs' channels as those of one layer, each in a row of its own."""
        by_channel = x.transpose(1, 2)
        rows = by_channel.reshape(1, len(x) * x.shape[2], -1).contiguous()
        flat = (None if vector is None else vector.flatten() for vector in vectors)
        y = normalise(rows, *flat, **options).flatten()  # so that its gradient is contiguous too
        return y.view(by_channel.shape).transpose(1, 2).contiguous()

    tensors = input, running_mean, running_var, weight, bias
    if input.is_cpu and input.numel() >= _NORMALISED_ALONE_FROM:
        return pair.alone(functools.partial(normalise, **options), *tensors)
    return pair.stacked(side_by_side, *tensors)


def _group_norm(
    pair: Pair,
    normalise: Function,
    input: Tensor,
    num_groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    y, by_channel = normalise(input, num_groups, eps=eps), (-1, *[1] * (input.ndim - 2))
    y = y if weight is None else y * weight.view(by_channel)
    return y if bias is None else y + bias.view(by_channel)


def _layer_norm(
    pair: Pair,
    normalise: Function,
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    y = normalise(input, normalized_shape, eps=eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def _attention(
    pair: Pair,
    _: Function,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa:
        repeats = query.shape[-3] // key.shape[-3]
        key, value = key.repeat_interleave(repeats, -3), value.repeat_interleave(repeats, -3)
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).tril()
    if attn_mask is None:
        return chance.drop(pair, scores.softmax(-1), dropout_p) @ value
    is_boolean = attn_mask.dtype == torch.bool
    scores = scores.where(attn_mask, -math.inf) if is_boolean else scores + attn_mask
    sees_nothing = scores.detach().amax(-1, keepdim=True) == -math.inf  # torch gives it zeros
    weights = scores.masked_fill(sees_nothing, 0).softmax(-1).masked_fill(sees_nothing, 0)
    return chance.drop(pair, weights, dropout_p) @ value


def _blank(pair: Pair, create: Function, *arguments: Any, **options: Any) -> Tensor:
    """A tensor for each pair, so that the pair's own values can be written into it."""
    blank = create(*arguments, **options)
    if not pair.is_batched or blank.requires_grad:
        return blank
    return pair.key.new_zeros(blank.shape, dtype=blank.dtype, device=blank.device)


_CONVOLUTIONS = [
    getattr(torch, f"conv{kind}{axes}d") for kind in ("", "_transpose") for axes in "123"
]
RULES: dict[Any, Rule] = {
    functional.linear: _linear,
    functional.embedding: _embedding,
    functional.batch_norm: _batch_norm,
    functional.group_norm: _group_norm,
    functional.layer_norm: _layer_norm,
    functional.scaled_dot_product_attention: _attention,
    torch.zeros: _blank,
    torch.empty: _blank,
    **dict.fromkeys(_CONVOLUTIONS, _convolution),
}
