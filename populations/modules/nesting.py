"""Tensors inside the tuples, lists and dictionaries that a function takes or returns."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor


def leaves(nested: Any) -> list[Any]:
    """Everything but the containers, in order."""
    if isinstance(nested, tuple | list):
        parts = nested
    elif isinstance(nested, dict):
        parts = list(nested.values())
    else:
        return [nested]
    found: list[Any] = []
    for part in parts:
        found += [part] if isinstance(part, Tensor) else leaves(part)
    return found


def with_tensors(nested: Any, tensors: Iterator[Tensor]) -> Any:
    """The same structure, with the next of `tensors` in the place of each tensor."""
    if isinstance(nested, Tensor):
        return next(tensors)
    if isinstance(nested, dict):
        return {key: with_tensors(part, tensors) for key, part in nested.items()}
    if not isinstance(nested, tuple | list):
        return nested
    parts = [with_tensors(part, tensors) for part in nested]
    is_named = hasattr(nested, "_make")
    return type(nested)(*parts) if is_named else type(nested)(parts)
