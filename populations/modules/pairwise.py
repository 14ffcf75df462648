"""Runs a function that was written for one pair, for many."""

import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn import functional
from torch.overrides import TorchFunctionMode, redispatch_function

from emcomm.experiment.errors import EmcommError
from emcomm.populations.keys import stream
from emcomm.populations.modules import chance, layers, recurrent
from emcomm.populations.modules.nesting import leaves, with_tensors
from emcomm.populations.modules.pair import BatchedPair, LonePair, Pair
from emcomm.populations.modules.seeding import GLOBAL_STATE, seeded_torch

_RULES = chance.RULES | layers.RULES | recurrent.RULES
_COMPOSITES = {
    functional.multi_head_attention_forward,
    functional.dropout1d,
    functional.dropout2d,
    functional.dropout3d,
}
"""Functions whose inner calls the rules must see."""
_LIBRARIES = Path(torch.__file__).parent, Path(__file__).parent

warnings.filterwarnings("ignore", "There is a performance drop because we have not yet implemented")
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


class _Rewriting(TorchFunctionMode):
    """Puts the rules in the place of torch's functions."""

    def __init__(self, pair: Pair) -> None:
        super().__init__()
        self._pair = pair

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _RULES and kwargs.get("generator") is None:
            kwargs.pop("generator", None)
            return _RULES[func](self._pair, func, *args, **kwargs)
        if func in _COMPOSITES:
            with self:
                return redispatch_function(func, types, args, kwargs)
        return func(*args, **kwargs)


@contextmanager
def _unvalidated_distributions() -> Iterator[None]:
    """Their checks would wait for a GPU at every symbol. The engine notices a NaN itself."""
    with GLOBAL_STATE:
        before = Distribution._validate_args
        Distribution.set_default_validate_args(False)
        try:
            yield
        finally:
            Distribution.set_default_validate_args(before)


def require_shape(value: Any, what: str, **axes: int | None) -> Tensor:
    """Refuse in one line what is not `[pairs, *axes]`. An axis of None may have any size."""
    if isinstance(value, Tensor) and value.ndim == 1 + len(axes):
        sizes = zip(axes.values(), value.shape[1:], strict=True)
        if all(wanted in (None, size) for wanted, size in sizes):
            return value
    expected = ", ".join(name if size is None else f"{name}={size}" for name, size in axes.items())
    found = list(value.shape[1:]) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    raise EmcommError(f"{what} must be a tensor of shape [{expected}], not {found}")


class _Call:
    """One call of a function. Its tensors are kept apart from the structure that they are in."""

    def __init__(
        self, function: Callable[..., Any], arguments: Any, purpose: str, training: bool
    ) -> None:
        self._function, self._arguments = function, arguments
        self.purpose, self.training = purpose, training
        self.tensors = [leaf for leaf in leaves(arguments) if isinstance(leaf, Tensor)]

    def run(self, pair: Pair, tensors: Sequence[Tensor]) -> list[Tensor]:
        arguments = with_tensors(self._arguments, iter(tensors))
        with _Rewriting(pair):
            self._returned = self._function(*arguments)
        results = [leaf for leaf in leaves(self._returned) if leaf is not None]
        for leaf in results:
            if not isinstance(leaf, Tensor):
                raise TypeError(f"it must return tensors, not a {type(leaf).__name__}")
        return results

    def result(self, tensors: Sequence[Tensor]) -> Any:
        return with_tensors(self._returned, iter(tensors))


def _at_once(call: _Call, keys: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    def run(key: Tensor, *own: Tensor) -> list[Tensor]:
        return call.run(BatchedPair(key, call.purpose, call.training), own)

    results: list[Tensor] = torch.vmap(run)(keys, *tensors)
    return results


def _alone(call: _Call, keys: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    pair = LonePair(keys, call.purpose, call.training)
    with seeded_torch(int(keys) ^ stream(call.purpose), keys.device):  # for draws without a rule
        results = call.run(pair, [pair.unstacked(tensor) for tensor in tensors])
    return [pair.as_stack(result) for result in results]


def _in_turn(call: _Call, keys: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    if len(keys) == 1:  # then neither the tensors nor their gradients are copied
        return _alone(call, keys, tensors)
    rows = zip(*(tensor.split(1) for tensor in (keys, *tensors)), strict=True)
    results = [_alone(call, key, own) for key, *own in rows]
    return [torch.cat(parts) for parts in zip(*results, strict=True)]


class Pairwise:
    """Calls functions for each pair: all at once under `vmap`, or else one pair after another."""

    def __init__(self) -> None:
        self.vectorises = True
        """Turned off where pairs never play together, so that `vmap` would only cost time."""
        self._looped: set[tuple[str, bool]] = set()

    def __call__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        keys: Tensor,
        *,
        name: str,
        purpose: str,
        training: bool,
    ) -> Any:
        """Each tensor among the arguments has a row for each key, or one row that all are shown.

        `name` stands for the function in errors. Draws depend on the keys and on `purpose`.
        """
        call, pairs = _Call(function, tuple(arguments), purpose, training), len(keys)
        tensors = [_for_each(tensor, pairs, name) for tensor in call.tensors]
        run = self._run if pairs else self._run_for_nobody
        try:
            with _unvalidated_distributions():
                return call.result(run(call, (name, training), keys, tensors))
        except (EmcommError, MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            raise EmcommError(f"{name} fails{_place(error)}: {_first_line(error)}") from error

    def _run(
        self, call: _Call, use: tuple[str, bool], keys: Tensor, tensors: Sequence[Tensor]
    ) -> list[Tensor]:
        if not self.vectorises or use in self._looped:
            return _in_turn(call, keys, tensors)
        try:
            return _at_once(call, keys, tensors)
        except torch.OutOfMemoryError:
            raise
        except Exception:  # `vmap` has many ways to refuse; a true fault comes up again below
            pass
        results = _in_turn(call, keys, tensors)
        self._looped.add(use)
        return results

    def _run_for_nobody(
        self, call: _Call, use: tuple[str, bool], keys: Tensor, tensors: Sequence[Tensor]
    ) -> list[Tensor]:
        """Results without rows, by way of a made-up pair. They still hang on the arguments, so
        that every worker sends gradients back in the same order."""

        def made_up(value: int) -> list[Tensor]:
            rows = [torch.cat([t, t.new_full((1, *t.shape[1:]), value)]) for t in tensors]
            return [result[:0] for result in _alone(call, keys.new_zeros(1), rows)]

        try:
            return made_up(1)  # a length cannot be 0
        except (IndexError, RuntimeError):
            return made_up(0)  # and an index may have to be


def _for_each(tensor: Tensor, pairs: int, name: str) -> Tensor:
    shape = tensor.shape
    if not shape or shape[0] not in (pairs, 1):
        raise EmcommError(f"{name} needs tensors of shape [pairs, ...], not {list(shape)}")
    return tensor if shape[0] == pairs else tensor.expand(pairs, *shape[1:])


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


def _place(error: Exception) -> str:
    """The last line of the user's code that the error passed."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if not any(map(path.is_relative_to, _LIBRARIES)):
            return f" at {path.name}:{frame.lineno}"
    return ""
