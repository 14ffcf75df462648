"""Compiles with Numba, and keeps the result on disk if there is anywhere to keep it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _has_cache_folder(function: Callable[..., Any]) -> bool:
    """Numba tries NUMBA_CACHE_DIR, the source's own folder and the user's cache, and then fails."""
    try:
        numba.njit(cache=True)(function)  # without a signature, nothing is compiled yet
    except RuntimeError:
        return False
    return True


def compiled(function: Function, signature: str | None = None, **options: Any) -> Function:
    cache = _has_cache_folder(function)
    compiler = numba.njit(signature, cache=cache, nogil=True, error_model="numpy", **options)
    return cast(Function, compiler(function))
