"""Operations that know no game: fused kernels for float32 on the CPU, plain torch elsewhere."""

import functools
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from emcomm.populations.ops import plain
from emcomm.populations.ops.games_first import plain as games_first
from emcomm.populations.ops.plain import Activation, AdamConstants, AdamStep, Noise
from emcomm.populations.ops.recurrent import plain as recurrent
from emcomm.populations.ops.recurrent.plain import GATES, Cell

__all__ = [
    "GATES",
    "Activation",
    "AdamConstants",
    "AdamStep",
    "Cell",
    "Noise",
    "adam",
    "argmax",
    "choice_terms",
    "dense",
    "linear",
    "linear_sample",
    "look_up",
    "normal",
    "plain_torch",
    "read",
    "sample",
    "search",
    "sequence",
    "softmax",
    "speak",
    "table_product",
    "tanh",
    "uniform",
]

_Operation = TypeVar("_Operation", bound=Callable[..., Any])
_fusable = {torch.float32, torch.int64}


@contextmanager
def plain_torch() -> Iterator[None]:
    """Run every operation as plain torch, to check the kernels or to take second derivatives."""
    before = set(_fusable)
    _fusable.clear()
    try:
        yield
    finally:
        _fusable.update(before)


def _fused_where_possible(meaning: _Operation) -> _Operation:
    @functools.cache
    def fused() -> Any:
        # Loading Numba takes a while, and neither a driver nor a GPU worker needs it.
        package = meaning.__module__.removesuffix(".plain")
        return getattr(importlib.import_module(f"{package}.fused"), meaning.__name__)

    @functools.wraps(meaning)
    def operation(first: Tensor, *rest: Any, **options: Any) -> Any:
        chosen = fused() if first.is_cpu and first.dtype in _fusable else meaning
        return chosen(first, *rest, **options)

    return cast(_Operation, operation)


uniform = _fused_where_possible(plain.uniform)
normal = _fused_where_possible(plain.normal)
search = _fused_where_possible(plain.search)
look_up = _fused_where_possible(plain.look_up)
linear = _fused_where_possible(plain.linear)
tanh = _fused_where_possible(plain.tanh)
softmax = _fused_where_possible(plain.softmax)
sample = _fused_where_possible(plain.sample)
argmax = _fused_where_possible(plain.argmax)
linear_sample = _fused_where_possible(plain.linear_sample)
choice_terms = _fused_where_possible(plain.choice_terms)
table_product = _fused_where_possible(plain.table_product)
adam = _fused_where_possible(plain.adam)
dense = _fused_where_possible(games_first.dense)
sequence = _fused_where_possible(games_first.sequence)
read = _fused_where_possible(recurrent.read)
speak = _fused_where_possible(recurrent.speak)
